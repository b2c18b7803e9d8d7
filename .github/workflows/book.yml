name: Test and publish

on:
  push:
    branches: [main]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-latest
    strategy:
      matrix:
        python: ["3.11", "3.12", "3.13"]
    env:
      CHROMIUM: google-chrome
    steps:
      - uses: actions/checkout@v7
        with:
          fetch-depth: 0 # pip cannot install from a shallow clone
      - uses: actions/setup-python@v7
        with:
          python-version: ${{ matrix.python }}
          cache: pip
      - uses: actions/setup-node@v7
        with:
          node-version: 22
          cache: npm
          cache-dependency-path: web/package-lock.json
      - uses: actions/cache@v6
        with:
          path: ~/.cache/huggingface
          key: models
      - name: Install PyTorch's CPU build, since the default one for Linux brings CUDA
        run: |
          make .venv/.installed
          .venv/bin/python -m pip install --quiet torch==2.13.0 --index-url https://download.pytorch.org/whl/cpu
      - run: bash .ci/run

  # The sandbox of macOS cannot be tried on Linux. The book's pins are not needed for it.
  grading-on-macos:
    runs-on: macos-latest
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-python@v7
        with:
          python-version: "3.13"
      - run: python -m pip install -e ".[grade]" pytest hypothesis scipy torch
      - run: >
          python -m pytest tests/grading/test_confinement.py tests/grading/test_class.py
          tests/grading/test_as_written.py tests/grading/test_torch.py

  publish:
    if: github.ref == 'refs/heads/main'
    needs: test
    runs-on: ubuntu-latest
    concurrency: pages
    permissions:
      contents: write
      pages: write
      id-token: write
    environment:
      name: github-pages
      url: ${{ steps.deploy.outputs.page_url }}
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-python@v7
        with:
          python-version: "3.13"
          cache: pip
      - uses: actions/setup-node@v7
        with:
          node-version: 22
          cache: npm
          cache-dependency-path: web/package-lock.json
      # Colab opens committed notebooks. If those on main point elsewhere, as they do in a new
      # fork, copies that point here go to a branch that only this step writes.
      - name: Point the notebooks at this repository
        run: |
          url="https://github.com/$GITHUB_REPOSITORY"
          if ! grep -qxF "  url: $url" _config.yml; then
            make url URL="$url" BRANCH=colab-notebooks
            git -c user.name='github-actions[bot]' \
                -c user.email='github-actions[bot]@users.noreply.github.com' \
                commit -am "Point the notebooks at this repository"
            git push --force origin HEAD:refs/heads/colab-notebooks
          fi
      - run: sudo apt-get update && sudo apt-get install -y fonts-noto-cjk # for the Chinese in the PDF
      - run: make pdf BUILD_OPTIONS=--require-python
        env:
          CHROMIUM: google-chrome
          EDITION: ${{ vars.EDITION }} # an edition's file, or nothing for the full course
      - uses: actions/upload-pages-artifact@v5
        with:
          path: _build/html
      - id: deploy
        uses: actions/deploy-pages@v5
