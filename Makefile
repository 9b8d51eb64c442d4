PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: install demo test lint reproduce reference bench clean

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

reference: $(VENV)/.use
	$(BIN)/svmlab reproduce --timing
	$(BIN)/svmlab export $(patsubst configs/%.yaml,results/%,$(wildcard configs/*.yaml)) \
		--to results/reference
	rm -rf results/reference/figures
	cp -R results/README.md results/figures results/reference/

bench: $(VENV)/.bench
	$(BIN)/python -m benchmarks $(SUITES)

clean:
	rm -rf $(VENV) build dist *.egg-info
	find svmlab -name __pycache__ -prune -exec rm -r {} +

$(VENV)/.use: pyproject.toml
	test -x $(BIN)/python || $(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet --editable '.[diabetis]'
	@touch $@

$(VENV)/.dev: $(VENV)/.use
	$(BIN)/python -m pip install --quiet --editable '.[dask,dev]'
	@touch $@

$(VENV)/.bench: $(VENV)/.use
	$(BIN)/python -m pip install --quiet --editable '.[bench]'
	@touch $@
