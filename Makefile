PYTHON ?= python3
INPUT ?= out/sample
STORE ?= $(if $(filter out/sample,$(INPUT)),out/sample-store,out/store)
QUERY ?= awsl

VENV := .venv
BIN := $(VENV)/bin
LAYERS := app conf formats jobs model store udfs
export PATH := $(CURDIR)/$(BIN):$(PATH)
# Spark would prefer JAVA_HOME to the Java that `setup` has checked.
unexport JAVA_HOME

.PHONY: run test setup clean

run: setup $(filter out/sample,$(INPUT))
	$(BIN)/danvec run "$(INPUT)" --store "$(STORE)"
	@echo; echo "danvec explain $(QUERY)"
	@$(BIN)/danvec explain "$(QUERY)" --store "$(STORE)"

test: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	MYPYPATH=$$(echo build/__editable__.danvec-*) $(BIN)/mypy -p danvec
	$(BIN)/lint-imports
	$(BIN)/pytest

setup: $(VENV)/installed $(VENV)/java-checked

$(BIN)/pip:
	$(PYTHON) -m venv $(VENV)

# A strict editable install links each file, which lets mypy and import-linter see the package whole.
# It depends on the folders, so that it is repeated when a file is added.
$(VENV)/installed: pyproject.toml $(shell find $(LAYERS) -type d -not -name __pycache__) | $(BIN)/pip
	$(BIN)/pip install --quiet --editable ".[dev]" --config-settings editable_mode=strict
	touch $@

$(VENV)/java-checked: | $(BIN)/pip
	java --version 2>/dev/null | grep -Eq '^[a-z]+ (1[7-9]|2[0-5])' || { \
		$(BIN)/pip install --quiet py-rattler && \
		$(BIN)/python scripts/install_java.py $(CURDIR)/$(VENV)/jdk && \
		ln -sf ../jdk/lib/jvm/bin/java $(BIN)/java; }
	touch $@

out/sample: scripts/make_sample.py | $(BIN)/pip
	$(BIN)/python $< $@
	touch $@

clean:
	rm -rf $(VENV) build *.egg-info out/sample out/sample-store
