PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --constraint constraints.txt
FOLDERS := builders cli crawlers train workflows

.PHONY: demo install test lint types other-systems layers links manual reference gpu-check

demo: .venv/core-installed
	$(BIN)/kpcorpus demo

install: .venv/all-installed

test: lint types layers
	$(BIN)/pytest --numprocesses 2 --dist loadfile

manual: reference
	$(BIN)/zensical build
	@echo "Open build/manual/index.html"

reference: .venv/all-installed
	$(BIN)/python -m harness.reference

# Needs no installation and no network. Without a GPU: make gpu-check FLAGS=--small
gpu-check:
	$(or $(wildcard $(BIN)/python),$(PYTHON)) -m benchmarks.fine_tuning $(FLAGS)

lint: .venv/all-installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .

types: links
	cd .typecheck && ../$(BIN)/mypy --config-file ../pyproject.toml -p kpcorpus

other-systems: links
	cd .typecheck && for system in win32 darwin; do \
		../$(BIN)/mypy --config-file ../pyproject.toml -p kpcorpus \
			--platform $$system --cache-dir .mypy-$$system || exit; \
	done

layers: links
	cd .typecheck && ../$(BIN)/lint-imports ../pyproject.toml --no-cache --no-logo

# Those two cannot follow setuptools' package-dir, so they get the installed layout, made of links.
links: .venv/all-installed
	mkdir -p .typecheck/kpcorpus
	find .typecheck/kpcorpus -maxdepth 1 -type l ! -exec test -e {} \; -delete
	for path in kpcorpus/* $(FOLDERS); do \
		link=.typecheck/kpcorpus/$${path##*/}; test -L $$link || ln -s ../../$$path $$link; \
	done

.venv/core-installed: pyproject.toml constraints.txt
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	$(INSTALL) --editable .
	touch $@

.venv/all-installed: .venv/core-installed
	$(INSTALL) --upgrade pip
	$(INSTALL) --editable ".[all]" --group dev
	touch $@
