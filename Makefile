PYTHON ?= python3

.PHONY: run test lint

run: .venv/.run
	.venv/bin/simplerace-server --port 9000

test: .venv/.test
	.venv/bin/pytest --numprocesses=auto --dist=worksteal

lint: .venv/.test
	.venv/bin/ruff check
	.venv/bin/ruff format --check
	.venv/bin/mypy
	.venv/bin/lint-imports

.venv/bin/python:
	$(PYTHON) -m venv .venv

.venv/.run: pyproject.toml | .venv/bin/python
	.venv/bin/python -m pip install --quiet --editable '.[fast]'
	touch $@

.venv/.test: pyproject.toml | .venv/bin/python
	.venv/bin/python -m pip install --quiet --editable '.[dev]'
	touch $@
