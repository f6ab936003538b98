PYTHON ?= python3
RELEASED := 596b1c5
BIN := .venv/bin
INSTALL := $(BIN)/uv pip install --quiet --compile-bytecode --python $(BIN)/python -c constraints.txt

.PHONY: demo test lint bench constraints

demo: .venv/installed
	$(BIN)/whoknows demo

test: .venv/installed-dev
	$(BIN)/pytest -q -n 2 --dist loadfile

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/installed-dev .venv/released/.venv/installed
	$(BIN)/python -m benchmarks $(ONLY)

# Resolved for the oldest supported Python: newer ones would pick versions that it cannot install.
constraints: $(BIN)/uv
	$(BIN)/uv pip compile --quiet pyproject.toml --extra dev --extra dask --extra embeddings --python-version 3.11 \
		--no-header --no-annotate -o constraints.txt

# The released version, which the benchmarks time beside this one.
.venv/released/.venv/installed: | $(BIN)/uv
	mkdir -p .venv/released
	git archive $(RELEASED) | tar -x -C .venv/released
	$(MAKE) -C .venv/released PYTHON=$(PYTHON) .venv/installed

$(BIN)/uv:
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet uv

.venv/installed: pyproject.toml constraints.txt | $(BIN)/uv
	$(INSTALL) -e .
	touch $@

.venv/installed-dev: pyproject.toml constraints.txt | $(BIN)/uv
	$(INSTALL) -e '.[dev,dask,embeddings]'
	touch $@
