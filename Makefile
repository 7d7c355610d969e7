ifeq ($(OS),Windows_NT)
PYTHON ?= python
BIN := .venv/Scripts
else
PYTHON ?= python3
BIN := .venv/bin
endif

.PHONY: demo test check install

demo: .venv/base
	$(BIN)/farsighted demo

install: .venv/embed

test: .venv/dev
	$(BIN)/pytest -q -n 2 --dist loadfile

check: .venv/dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

.venv/pyvenv.cfg:
	$(PYTHON) -m venv .venv

.venv/base: pyproject.toml | .venv/pyvenv.cfg
	$(BIN)/pip install -q -e .
	touch $@

.venv/embed: pyproject.toml | .venv/pyvenv.cfg
	$(BIN)/pip install -q -e '.[embed]'
	touch $@

# The page's tests use the Chromium or Chrome on PATH; without one, Playwright's is installed.
.venv/dev: pyproject.toml | .venv/pyvenv.cfg
	$(BIN)/pip install -q -e '.[dev]'
	command -v chromium || command -v chromium-browser || command -v google-chrome \
		|| $(BIN)/playwright install --with-deps chromium \
		|| (apt-get update -qq && apt-get install -y -qq chromium)
	touch $@
