PYTHON ?= $(shell command -v python3.11 || echo python3)
BIN := .venv/bin
INSTALLED := .venv/installed
# WITH_UV=1 installs several times faster, but uv does not read pip's settings.
PIP := $(if $(WITH_UV),VIRTUAL_ENV=.venv $(BIN)/uv pip,$(BIN)/pip)
# As pip does. Where Python may not write bytecode, each worker would compile all that it imports.
export UV_COMPILE_BYTECODE ?= 1
# Lints and formats the report's scripts and styles.
BIOME_VERSION := 2.4.10
BIOME := .venv/biome-$(BIOME_VERSION)/bin/biome

.PHONY: install run test test-reference lint

install: $(INSTALLED)

# torch goes first and alone, so that no other package picks a build of it.
$(INSTALLED): pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt torch==2.13.0 $(if $(WITH_UV),uv)
	$(PIP) install --quiet --constraint constraints.txt --editable '.[baselines,dev,documents]'
	touch $@

$(BIOME): | $(INSTALLED)
	$(BIN)/python -m dream.runtime.conda solve $(abspath $(@D)/..) biome==$(BIOME_VERSION)

run: install
	$(BIN)/dream run

test: install
	$(BIN)/pytest --numprocesses 2 --dist loadfile --no-loadscope-reorder

# Compares the `bert` tagger with allennlp-models, in an environment that it creates.
test-reference: install
	$(BIN)/pytest -m reference

lint: install $(BIOME)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIOME) ci --error-on-warnings
