PYTHON ?= python3
BIN := .venv/bin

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

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/base: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install -q -e .
	touch $@

.venv/embed: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install -q -e '.[embed]'
	touch $@

# The page's tests use the Chromium or Chrome on PATH; without one, Playwright's is installed.
.venv/dev: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install -q -e '.[dev]'
	command -v chromium || command -v chromium-browser || command -v google-chrome \
		|| $(BIN)/playwright install --with-deps chromium \
		|| (apt-get update -qq && apt-get install -y -qq chromium)
	touch $@
