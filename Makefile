PYTHON ?= python3
WARNINGS = -Wall -Wextra -Wpedantic -Werror
LOWEST_TESTS = \
	tests/protocol \
	tests/cli/test_hosts.py::test_this_matplotlib_draws_a_learning_curve \
	tests/cli/test_hosts.py::test_a_missing_argument_is_named \
	tests/cli/test_hosts.py::test_output_redirected_in_a_windows_code_page_is_utf_8 \
	tests/cli/test_commands.py::test_the_table_json_csv_and_one_trial_agree \
	tests/learning/test_raw_sensors.py::test_the_libraries_checkers_pass \
	tests/league/test_class_lists.py::test_an_export_needs_no_flags \
	tests/league/test_cluster.py::test_a_worker_with_several_threads_is_named_once_and_counts_as_one \
	tests/lti/test_launch.py::test_each_wrong_launch_is_refused \
	tests/lti/test_launch.py::test_a_launch_may_have_long_claims \
	tests/lti/test_services.py::test_a_list_in_pages_keeps_teams_and_leaves_out_staff \
	tests/lti/test_services.py::test_a_teachers_comment_stays_if_it_can_be_read \
	tests/web/test_routes.py::test_an_empty_league_has_all_its_pages_and_a_health_route \
	tests/web/test_routes.py::test_a_bad_upload_is_refused_with_its_cause \
	tests/web/test_routes.py::test_a_spectator_sees_only_what_the_bots_see

# The tests start hundreds of interpreters, and each would compile our modules again.
unexport PYTHONDONTWRITEBYTECODE

# Not for test-lowest, nor for test-sb3, whose moviepy needs an older Pillow.
PINNED = --constraint constraints.txt

# Installing builds the browser's libraries from these.
BROWSER = $(wildcard web/browser/*.*)

.PHONY: pins run test test-slow docs test-sb3 test-lowest lint lint-kits

run: .venv/.run
	.venv/bin/simplerace-server --port 9000

# Three workers fill two cores, as many tests wait on sockets and processes. Each takes whole files,
# in the order of tests/conftest.py, so that a file's servers, builds and kernels are made once.
PYTEST = .venv/bin/pytest --numprocesses=3 --dist=loadfile --no-loadscope-reorder

test: .venv/.test
	$(PYTEST) -m "not slow"

test-slow: .venv/.test
	$(PYTEST) -m slow

# Stable-Baselines3 and torch are large, so only these tests get them.
test-sb3: .venv/.sb3
	OMP_NUM_THREADS=1 .venv/sb3/bin/pytest --quiet tests/learning/sb3_tests.py

# The oldest release of each dependency that pyproject.toml admits, on tests that use each one.
# Its kernels are cached apart, or two versions of numba would overwrite each other's.
test-lowest: .venv/.lowest
	NUMBA_CACHE_DIR=.venv/lowest/kernels .venv/lowest/bin/pytest --quiet $(LOWEST_TESTS)

# Builds the manual into site/, and fails on a broken link.
docs: .venv/.docs
	.venv/bin/mkdocs build --strict

# Pins what pyproject.toml has gained. Add UPGRADE='--upgrade-package NAME' for a newer release.
# A plain --upgrade would give every system the older numba that an Intel Mac needs.
pins: | .venv/bin/uv
	.venv/bin/uv pip compile --quiet --universal --python-version 3.11 --all-extras $(UPGRADE) \
		--no-header --no-annotate --output-file constraints.txt pyproject.toml

lint: .venv/.test
	.venv/bin/ruff check
	.venv/bin/ruff format --check
	.venv/bin/mypy
	.venv/bin/lint-imports

lint-kits: clients/javascript/node_modules .venv/.test
	npm --prefix clients/javascript run --silent check
	javac -Xlint:all,-path -Werror -cp /usr/share/java/msgpack-core.jar -d .venv/classes \
		clients/java/sdk/simplerace/*.java clients/java/starter/*.java
	cc -std=c11 -O2 $(WARNINGS) -fanalyzer -c -o /dev/null clients/c/sdk/simplerace.c
	cc -std=c11 $(WARNINGS) -fsyntax-only -Iclients/c/sdk clients/c/starter/bot.c
	c++ -x c++ $(WARNINGS) -fsyntax-only -Iclients/c/sdk clients/c/starter/bot.c
	rm -rf .venv/starters
	set -e; for game in simplerace hockey circuit; do \
		made=.venv/starters/$$game; \
		for language in rust go c java; do \
			.venv/bin/simplerace new $$language $$made/$$language --game $$game > /dev/null; \
		done; \
		clippy-driver --edition 2021 -D warnings --emit metadata --out-dir $$made $$made/rust/bot.rs; \
		go vet $$made/go/bot.go; \
		cc -std=c11 $(WARNINGS) -fsyntax-only $$made/c/bot.c; \
		javac -encoding UTF-8 -Xlint:all,-path -Werror -cp .venv/classes -d $$made $$made/java/Bot.java; \
	done

clients/javascript/node_modules: clients/javascript/package.json
	npm --prefix clients/javascript install --no-audit --no-fund
	touch $@

# An environment whose Python is too old, or is gone, is made again.
IS_RECENT = import sys; recent = sys.version_info >= (3, 11)
TOO_OLD = simplerace needs Python 3.11 or newer. Name one, as in: make run PYTHON=python3.13
ifneq ($(shell .venv/bin/python -c '$(IS_RECENT); print(recent)' 2> /dev/null),True)
.PHONY: .venv/bin/python
.venv/bin/uv .venv/.run .venv/.test .venv/.docs .venv/.sb3: .venv/bin/python
endif

.venv/bin/python:
	@$(PYTHON) -c '$(IS_RECENT); sys.exit(0 if recent else "$(TOO_OLD)")'
	$(PYTHON) -m venv --clear .venv

.venv/bin/uv: | .venv/bin/python
	.venv/bin/python -m pip install --quiet $(PINNED) uv

.venv/.run: pyproject.toml constraints.txt $(BROWSER) | .venv/bin/python
	.venv/bin/python -m pip install --quiet $(PINNED) --editable '.[fast,web,sheets]'
	touch $@

.venv/.test: pyproject.toml constraints.txt $(BROWSER) | .venv/bin/python
	.venv/bin/python -m pip install --quiet $(PINNED) --editable '.[dev]'
	touch $@

.venv/.docs: pyproject.toml constraints.txt | .venv/bin/python
	.venv/bin/python -m pip install --quiet $(PINNED) --editable '.[docs]'
	touch $@

.venv/.sb3: pyproject.toml | .venv/bin/python
	.venv/bin/python -m venv --clear .venv/sb3
	.venv/sb3/bin/pip install --quiet --no-compile --editable '.[train]' torch==2.13.0 stable-baselines3 moviepy hypothesis pytest pytest-asyncio pytest-timeout
	touch $@

.venv/.lowest: .venv/.test
	.venv/bin/uv venv --quiet --clear --python .venv/bin/python .venv/lowest
	.venv/bin/uv pip install --quiet --python .venv/lowest --resolution lowest-direct --editable '.[all]'
	.venv/bin/uv pip install --quiet --python .venv/lowest hypothesis jsonschema playwright pytest pytest-asyncio pytest-timeout trustme
	touch $@
