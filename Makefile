PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: install demo test lint reproduce bench clean

install: $(VENV)/.use
	@echo 'To put svmlab on your PATH:  . $(BIN)/activate'

demo: $(VENV)/.use
	$(BIN)/svmlab run config.yaml
	@$(MAKE) --no-print-directory install

test: $(VENV)/.dev
	$(BIN)/pytest -q -n auto

lint: $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

reproduce: $(VENV)/.use
	$(BIN)/svmlab reproduce

bench: $(VENV)/.bench
	$(BIN)/python -m benchmarks $(SUITES)

clean:
	rm -rf $(VENV) build dist *.egg-info
	find svmlab -name __pycache__ -prune -exec rm -r {} +

# Numba's cache does not notice a change in simd.py, so it is dropped when that file changes.
$(VENV)/.use: pyproject.toml svmlab/kernels/simd.py
	test -x $(BIN)/python || $(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet --editable '.[diabetis]'
	find svmlab -name '*.nb[ic]' -delete
	@touch $@

$(VENV)/.dev: $(VENV)/.use
	$(BIN)/python -m pip install --quiet --editable '.[dask,dev]'
	@touch $@

$(VENV)/.bench: $(VENV)/.use
	$(BIN)/python -m pip install --quiet --editable '.[bench]'
	@touch $@
