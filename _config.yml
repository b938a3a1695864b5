# Jupyter Book's configuration. The pages and their order are in book/.
title: FastAPI Under Load
project: FastAPI Under Load
author: ""
copyright: ""
exclude_patterns: [_ext, _templates, _widgets, "**.ipynb", "**/my-*/**"]  # the last: learners' workspaces

execute:
  execute_notebooks: cache  # book/_ext/rerun.py decides when a page's outputs are stale
  timeout: 300
  stderr_output: error
  show_tb: true

html:
  favicon: _static/favicon.svg

latex:
  use_jupyterbook_latex: false

sphinx:
  local_extensions:
    rerun: book/_ext
  config:
    # Jupyter Book's own list less sphinx_thebe, whose script throws on every page.
    extensions:
      - sphinx_togglebutton
      - sphinx_copybutton
      - myst_nb
      - jupyter_book
      - sphinx_comments
      - sphinx_external_toc
      - sphinx_design
      - sphinx_book_theme
      - best_answers
      - colours
      - description
      - line_breaks
      - parts
      - slugs
      - mathml
      - notebook_download
      - rerun
      - widgets
      - calculator
    templates_path: [_templates]
    html_math_renderer: mathml
    html_show_copyright: false
    html_context:
      default_mode: auto
    html_theme_options:
      home_page_in_toc: true
      navbar_persistent: []  # with anything here, the phone's menu does not open
      footer_content_items: []
      search_bar_text: Search the book
      toc_title: On this page
      use_fullscreen_button: false
      pygments_light_style: github-light-high-contrast
      pygments_dark_style: github-dark
    copybutton_selector: "div:not(.output) > div.highlight > pre"
    copybutton_exclude: .linenos, .gp, .go  # prompts and their output
    myst_heading_anchors: 3
    nb_code_prompt_show: Show the {type}
    nb_code_prompt_hide: Hide the {type}
    nb_merge_streams: true
    togglebutton_hint: Show
    togglebutton_hint_hide: Hide
