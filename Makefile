# Each target sets up what it needs, in .venv. None needs root.

VENV := .venv
BIN := $(VENV)/bin
INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check -c constraints.txt
PYTEST := $(BIN)/python -m pytest --dist loadgroup --no-loadscope-reorder --durations 10
# Where .ci/install puts the programs that are not Debian's.
TOOLS := $${XDG_CACHE_HOME:-$$HOME/.cache}/inner-speech/ci/bin
WITH_PROGRAMS := PATH="$(TOOLS):$$PATH" $(PYTEST) --numprocesses 2 -m programs

# The tests import a small part of the development tools, so those are compiled on first use.
unexport PYTHONDONTWRITEBYTECODE

# Tried in turn, unless PYTHON names one. Past 3.14, aiokafka and the CEL library have no wheels.
PYTHONS := $(if $(PYTHON),"$(PYTHON)",python3 python3.13 python3.12 python3.11 python3.14 python)

.PHONY: help demo test test-quick test-programs test-changed lint bench faults dashboards docs picture pins java

help: ## List the targets
	@sed -n 's/^\([a-z-]*\):.*## /\1:/p' Makefile | awk -F: '{printf "make %-15s%s\n", $$1, $$2}'

demo: java ## Watch a simulated fleet get its cues, on a real Kafka
	@$(BIN)/inner-speech demo $(ARGS)

test: $(VENV)/.dev java ## Run the tests that need only Python and make
	$(PYTEST) --numprocesses 4 $(ARGS)

test-quick: $(VENV)/.dev ## Run those of them that need no broker and are not slow
	$(PYTEST) --numprocesses 2 -m 'not (kafka or slow or programs)' $(ARGS)
	@echo "Not run: the tests marked kafka or slow. \`make test\` runs them."

test-programs: $(VENV)/.dev java ## Run the tests that need other programs, such as kcat
	$(WITH_PROGRAMS) $(ARGS)

test-changed: $(VENV)/.dev java ## Run those of them whose inputs have changed since they passed
	@due=$$($(BIN)/python -m tests.suite.checks tests) && $(WITH_PROGRAMS) $$due $(ARGS)

lint: $(VENV)/.dev ## Check style, types, the layers and unused names
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/python -m tests.project.unused

bench: $(VENV)/.dev java ## Measure speed and memory against the targets
	$(BIN)/python -m benchmarks.speed $(ARGS)

faults: $(VENV)/.dev java ## Run the fault campaign
	$(BIN)/python -m benchmarks.faults $(ARGS)

dashboards: $(VENV)/.dev ## Generate grafana/dashboards/ from grafana/generator/
	$(BIN)/python -m grafana.generator

docs: $(VENV)/.dev ## Generate the manual's reference from the code
	$(BIN)/python -m docs.generator

picture: $(VENV)/.dev java ## Make the README's pictures, of the demo and (with Chromium) the console
	$(BIN)/python -m docs.generator.picture
	$(BIN)/python -m docs.generator.console_picture

pins: $(VENV)/.made ## Move constraints.txt to the newest versions that pyproject.toml allows
	$(BIN)/python -m venv --clear build/pins
	build/pins/bin/python -m pip install --quiet --disable-pip-version-check --upgrade pip -e '.[dev,java]'
	{ grep '^#' constraints.txt; build/pins/bin/python -m pip freeze --all --exclude setuptools --exclude-editable; } >build/pins/new
	mv build/pins/new constraints.txt

java: $(VENV)/.installed
	@$(BIN)/python -m inner_speech.sandbox.java >/dev/null 2>&1 || { \
	  echo "There is no Java 17 or later here, so installing one in $(VENV)"; \
	  $(INSTALL) -e '.[java]'; }

$(VENV)/.dev: $(VENV)/.installed
	@echo "Installing the development tools in $(VENV)"
	@$(INSTALL) --no-compile -e '.[dev]'
	@touch $@

# The pip that comes with Python 3.11 takes far longer than the pinned one.
$(VENV)/.installed: $(VENV)/.made pyproject.toml constraints.txt
	@echo "Installing inner-speech in $(VENV)"
	@$(INSTALL) pip
	@$(INSTALL) -e .
	@$(BIN)/python -m compileall -q streams
	@touch $@

$(VENV)/.made:
	@problem="This needs Python 3.11 to 3.14, and found none. Install one, or name yours: make PYTHON=/path/to/python"; \
	for python in $(PYTHONS); do \
	  "$$python" -c 'import sys; sys.exit(not (3, 11) <= sys.version_info < (3, 15))' 2>/dev/null || continue; \
	  if "$$python" -c 'import ensurepip, venv' 2>/dev/null; then \
	    "$$python" -m venv $(VENV) && touch $@; exit; \
	  fi; \
	  problem="$$python cannot make a virtual environment. Install its venv module (on Debian and Ubuntu, the package python3-venv), or name another: make PYTHON=/path/to/python"; \
	done; \
	echo "$$problem" >&2; exit 1
