PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --constraint constraints.txt
FOLDERS := builders cli crawlers train workflows

.PHONY: demo install test lint types

demo: .venv/core-installed
	$(BIN)/kpcorpus demo

install: .venv/all-installed

test: lint types
	$(BIN)/pytest --numprocesses 2 --dist loadfile

lint: .venv/all-installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .

# mypy cannot follow setuptools' package-dir, so it gets the installed layout, made of links.
types: .venv/all-installed
	mkdir -p .typecheck/kpcorpus
	find .typecheck/kpcorpus -maxdepth 1 -type l ! -exec test -e {} \; -delete
	for path in kpcorpus/* $(FOLDERS); do \
		link=.typecheck/kpcorpus/$${path##*/}; test -L $$link || ln -s ../../$$path $$link; \
	done
	cd .typecheck && ../$(BIN)/mypy --config-file ../pyproject.toml -p kpcorpus

.venv/core-installed: pyproject.toml constraints.txt
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	$(INSTALL) --editable .
	touch $@

.venv/all-installed: .venv/core-installed
	$(INSTALL) --upgrade pip
	$(INSTALL) --editable ".[all]" --group dev
	touch $@
