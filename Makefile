PYTHON ?= python3
WARNINGS = -Wall -Wextra -Wpedantic -Werror

# The tests start hundreds of interpreters, and each would compile our modules again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: run test lint lint-kits

run: .venv/.run
	.venv/bin/simplerace-server --port 9000

# Three workers fill two cores, as many tests wait on sockets and processes. Each takes whole files,
# in the order of tests/conftest.py, so that a file's servers, builds and kernels are made once.
test: .venv/.test
	.venv/bin/pytest --numprocesses=3 --dist=loadfile --no-loadscope-reorder

lint: .venv/.test
	.venv/bin/ruff check
	.venv/bin/ruff format --check
	.venv/bin/mypy
	.venv/bin/lint-imports

lint-kits: clients/javascript/node_modules
	npm --prefix clients/javascript run --silent check
	javac -Xlint:all,-path -Werror -cp /usr/share/java/msgpack-core.jar -d .venv/classes \
		clients/java/sdk/simplerace/*.java clients/java/starter/*.java
	cc -std=c11 -O2 $(WARNINGS) -fanalyzer -c -o /dev/null clients/c/sdk/simplerace.c
	cc -std=c11 $(WARNINGS) -fsyntax-only -Iclients/c/sdk clients/c/starter/bot.c
	c++ -x c++ $(WARNINGS) -fsyntax-only -Iclients/c/sdk clients/c/starter/bot.c

clients/javascript/node_modules: clients/javascript/package.json
	npm --prefix clients/javascript install --no-audit --no-fund
	touch $@

.venv/bin/python:
	$(PYTHON) -m venv .venv

.venv/.run: pyproject.toml | .venv/bin/python
	.venv/bin/python -m pip install --quiet --editable '.[fast,web,sheets]'
	touch $@

.venv/.test: pyproject.toml | .venv/bin/python
	.venv/bin/python -m pip install --quiet --editable '.[dev]'
	touch $@
