title: The Worked Transformer
author: The Worked Transformer contributors
copyright: "2026"
only_build_toc_files: true
# Without this, Sphinx walks through all of .venv.
exclude_patterns: [".*", _build, web]

# The one place that says where the course lives. Set it with: make url URL=https://github.com/...
repository:
  url: https://github.com/YOUR_ACCOUNT/worked-transformer
  branch: main

# The site shows stored outputs. `make test` checks them, and `make notebooks` stores them again.
execute:
  execute_notebooks: "off"

launch_buttons:
  colab_url: https://colab.research.google.com
  binderhub_url: ""

html:
  use_repository_button: true
  favicon: book/_static/favicon.svg

parse:
  myst_enable_extensions: [dollarmath]
  myst_url_schemes: [http, https]

sphinx:
  config:
    # Listed in full to leave out sphinx_thebe, which throws a script error on every page.
    extensions:
      - sphinx_togglebutton
      - sphinx_copybutton
      - myst_nb
      - jupyter_book
      - sphinx_comments
      - sphinx_external_toc
      - sphinx.ext.autodoc
      - sphinx_design
      - sphinx_book_theme
      - sphinx-mathjax-offline
      - tools.site.sphinx_extension
      - tools.site.section_ids
      - tools.site.practice_pages
      - tools.site.slide_pages
      - tools.site.quiz_pages
      - tools.site.source_pages
      - tools.site.glossary
      - tools.site.search_index
    include_patterns: ["book/*.md", "book/*.ipynb", "exercises/*.ipynb", docs/own-model.md]
    html_static_path: [book/_static]
    html_css_files: [course.css, page.css, lesson.css, progress.css, playground.css, paper.css]
    html_scaled_image_link: false
    myst_heading_anchors: 3
    nb_merge_streams: true
    nb_code_prompt_show: Show the code
    nb_code_prompt_hide: Hide the code
    language: en
    # JAX and Numba have no wheel for some computers, and the site needs only the docstrings.
    autodoc_mock_imports: [jax, optax, numba, llvmlite]
    autodoc_typehints: none
    autodoc_preserve_defaults: true
    autodoc_inherit_docstrings: false
    add_module_names: false
    toc_object_entries: false
    default_role: code
