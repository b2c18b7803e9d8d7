PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
PEERS ?= .venv-peers
PORT ?= 8000
INSTALLED := $(VENV)/.installed
# Container images often set this, and then each of the tests' kernels compiles the course anew.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: book pdf serve lab check test test-pages test-colab lint contents notebooks exercises url clean

book: $(INSTALLED)  ## Build the site into _build/html, or your own edition: EDITION=my-course.toml
	$(BIN)/python -m tools.build $(BUILD_OPTIONS) $(if $(EDITION),--edition "$(EDITION)")

pdf: book  ## Print the whole course as one PDF, in the site, and link to it. It needs Chromium
	$(BIN)/python -m tools.site.pdf

serve: book  ## Build the site and serve it on this machine
	$(BIN)/python -m http.server $(PORT) --bind 127.0.0.1 --directory _build/html

lab: $(INSTALLED)  ## Open the course in JupyterLab
	$(BIN)/python -m jupyterlab $(firstword $(sort $(wildcard book/[0-9]*.ipynb))) --ServerApp.root_dir=.

# One BLAS or PyTorch thread for each of the two workers: more only get in each other's way.
# And glibc keeps the memory of a freed array for the next, and does not ask the system each time.
REUSE := GLIBC_TUNABLES=glibc.malloc.mmap_threshold=33554432:glibc.malloc.trim_threshold=268435456
TESTING := OPENBLAS_NUM_THREADS=1 OMP_NUM_THREADS=1 $(REUSE) $(BIN)/python
PYTEST := $(TESTING) -m pytest -n 2

check: $(INSTALLED)  ## Run all the tests of one lesson and its set: LESSON=softmax
	$(TESTING) -m tools.check "$(LESSON)"

test: $(INSTALLED)  ## Check the library, the grader, the notebooks and the numbers in the text
	$(PYTEST) --nbval --nbval-current-env --dist loadscope -m "not pages" $(TEST_OPTIONS)

test-pages: book  ## Build the site, open every page in Chromium, and run its exercises or lesson
	WORKED_SITE=_build/html $(PYTEST) tests/book -m pages

test-colab: $(INSTALLED)  ## Run notebooks with Colab's versions, installed from the last commit
	$(TESTING) -m tools.checks.like_colab $(COLAB_PYTHON)

lint: $(INSTALLED)  ## Style and types, in Python and TypeScript, and the direction of imports
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache
	$(BIN)/python -m tools.site.runtime
	npm run --silent --prefix web lint

contents: $(INSTALLED)  ## Number the lessons as course.toml lists them, and write every list and link
	$(BIN)/python -m tools.contents

notebooks: $(INSTALLED)  ## Run the notebooks, or just NB=path, and store their outputs
	$(BIN)/python -m tools.store $(NB)

exercises: $(INSTALLED)  ## Run the master notebooks, and write the students' copies from them
	$(BIN)/python -m tools.store exercises/solutions/*.ipynb
	$(BIN)/python -m tools.contents

url: $(INSTALLED)  ## Set URL=https://github.com/OWNER/NAME and stamp it into the notebooks
	$(BIN)/python -m tools.repository $(URL) $(if $(BRANCH),--branch $(BRANCH))

# The book is built without PyTorch, so the benchmark has a venv of its own.
.PHONY: bench reference
bench: $(INSTALLED) $(PEERS)/.installed  ## Measure speed and memory, beside Transformers
	$(PEERS)/bin/python -m benchmarks.generation
	$(PEERS)/bin/python -m benchmarks.pretraining
	$(BIN)/python -m benchmarks.steps
	$(BIN)/python -m benchmarks.grading
	$(BIN)/python -m benchmarks.diagnosis
	$(BIN)/python -m benchmarks.withheld
	$(BIN)/python -m benchmarks.page
	$(BIN)/python -m benchmarks.gradients
	$(BIN)/python -m benchmarks.commands
	$(BIN)/python -m benchmarks.sudoku

reference: $(PEERS)/.installed  ## Record PyTorch's and Transformers' values in tests/reference
	$(PEERS)/bin/python -m tests.reference.record
	$(PEERS)/bin/python -m tests.reference.record_olmo2
	$(PEERS)/bin/python -m tests.models.saved
	$(PEERS)/bin/python -m tests.models.tiny_llama
	$(PEERS)/bin/python -m tests.models.tiny_lora

$(PEERS)/.installed: pyproject.toml
	test -x $(PEERS)/bin/python || $(PYTHON) -m venv $(PEERS)
	$(PEERS)/bin/python -m pip install --quiet -e ".[pretrained,peers,train]"
	touch $@

clean:
	rm -rf _build

$(INSTALLED): requirements.txt pyproject.toml
	@$(PYTHON) -c 'import sys; sys.exit(None if sys.version_info >= (3, 11) else "The course needs Python 3.11 or later. Try: make PYTHON=python3.13")'
	test -x $(BIN)/python || $(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet -r requirements.txt
	touch $@
