name: Test and publish

on:
  push:
    branches: [main]
  pull_request:
  workflow_dispatch:

permissions: {}

concurrency:
  group: publish-${{ github.ref }}
  cancel-in-progress: ${{ github.event_name == 'pull_request' }}

jobs:
  # Apart from the build, so that the project's code never runs with a token for Pages.
  address:
    if: github.event_name != 'pull_request' && github.ref == 'refs/heads/main'
    runs-on: ubuntu-24.04
    timeout-minutes: 5
    permissions:
      pages: read
    outputs:
      url: ${{ steps.pages.outputs.base_url }}
    steps:
      - id: pages
        uses: actions/configure-pages@v6

  build:
    needs: address
    # A pull request, or a fork with no Pages, is tested all the same.
    if: ${{ !cancelled() }}
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    permissions:
      contents: read
    env:
      BOOK_URL: ${{ needs.address.outputs.url }}
      BOOK_SOURCE: git+${{ github.server_url }}/${{ github.repository }}@${{ github.sha }}
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - name: Style and types
        run: make lint
      - name: Servers
        run: sh scripts/install-programs.sh
      - name: Book, on Docker
        run: make book RUNTIME=docker
      - name: Tests
        run: |
          # The tests take the first `chromium` on PATH, and Ubuntu's own is a snap.
          mkdir "$RUNNER_TEMP/browser"
          ln -s "$(command -v google-chrome)" "$RUNNER_TEMP/browser/chromium"
          PATH="$RUNNER_TEMP/browser:$PATH" make test-all
      - if: needs.address.result == 'success'
        uses: actions/upload-pages-artifact@v5
        with:
          path: _build/html

  publish:
    needs: [address, build]
    if: needs.address.result == 'success' && needs.build.result == 'success'
    runs-on: ubuntu-24.04
    timeout-minutes: 15
    permissions:
      pages: write
      id-token: write
    environment:
      name: github-pages
      url: ${{ steps.deployment.outputs.page_url }}
    steps:
      - id: deployment
        uses: actions/deploy-pages@v5
