PYTHON ?= python3
# Any torch from 2.6 on will do: make install TORCH=torch==2.9.1
TORCH ?= torch==2.13.0
BIN := .venv/bin

.PHONY: install demo test

install: .venv/.installed

demo: install
	$(BIN)/scrubtrack demo

test: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/pytest

# mmpose requires chumpy, which no longer builds and which it never imports.
.venv/.installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet '$(TORCH)'
	$(BIN)/pip install --quiet --editable '.[dev]'
	$(BIN)/pip install --quiet --no-deps mmpose==1.3.2
	touch $@
