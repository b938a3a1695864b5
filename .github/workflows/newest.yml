name: Labs on the newest libraries

on:
  schedule:
    - cron: "23 4 * * 1"
  workflow_dispatch:

permissions:
  contents: read

jobs:
  labs:
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - name: Pin the newest versions
        run: |
          # `make pins` keeps any version that is already pinned.
          truncate --size 0 requirements.txt docker/requirements.txt
          make pins
          {
            echo "### Changes from the committed pins"
            echo '```diff'
            git diff --unified=0 requirements.txt | grep '^[-+][a-z]' || echo "None."
            echo '```'
          } >>"$GITHUB_STEP_SUMMARY"
      - name: Install them, here and in the image
        run: |
          make .venv/has-dev image
          sh scripts/install-programs.sh
      - name: Every lab, in both runtimes
        run: .venv/bin/pytest tests/test_labs.py
