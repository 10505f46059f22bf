# Every target sets up what it needs. PYTHON picks the interpreter, and VENV where it all goes.
PYTHON ?= python3
VENV ?= .venv
BIN := $(abspath $(VENV))/bin
INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check -c constraints.txt
export PATH := $(BIN):$(CURDIR)/.tools/bin:$(PATH)

.PHONY: demo serve test lint format proto pins drill bench clean

demo: $(VENV)/.runtime
	$(BIN)/turnout demo

serve: $(VENV)/.runtime
	$(BIN)/turnout serve

test: $(VENV)/.dev
	$(BIN)/pytest $(ARGS)

lint: $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	proto/generate --check

format: $(VENV)/.dev
	$(BIN)/ruff format .
	$(BIN)/ruff check --fix .

proto: $(VENV)/.dev
	proto/generate

pins: $(VENV)/.dev
	{ echo '# The versions that `make` installs. `make pins` refreshes them.'; \
	  $(BIN)/uv pip compile pyproject.toml --extra dev --extra bench --universal --python-version 3.11 \
	    --quiet --no-header --no-annotate; } >constraints.txt

drill: $(VENV)/.dev
	$(BIN)/python -m benchmarks.drill $(ARGS)

bench: $(VENV)/.dev
	$(INSTALL) -e '.[bench]'
	benchmarks/install-peers
	$(BIN)/python -m benchmarks $(ARGS)

clean:
	rm -rf $(VENV) .tools build dist

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.runtime: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) -e '.[durable,local,verify]'
	@touch $@

$(VENV)/.dev: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) -e '.[dev]'
	@touch $@ $(VENV)/.runtime
