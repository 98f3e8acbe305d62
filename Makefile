PYTHON ?= python3
INPUT ?= out/sample
STORE ?= $(if $(filter out/sample,$(INPUT)),out/sample-store,out/store)
QUERY ?= awsl
S3 ?= moto
AIRFLOW_VENV ?= build/airflow

VENV := .venv
BENCH_STORE := out/bench-store
BIN := $(VENV)/bin
LAYERS := app conf formats jobs model store udfs
export PATH := $(CURDIR)/$(BIN):$(PATH)
# Spark would prefer JAVA_HOME to the Java that `setup` has checked.
unexport JAVA_HOME

.PHONY: run test bench drill cluster airflow dist setup clean

run: setup $(filter out/sample,$(INPUT))
	$(BIN)/danvec run "$(INPUT)" --store "$(STORE)"
	@echo; echo "danvec explain $(QUERY)"
	@$(BIN)/danvec explain "$(QUERY)" --store "$(STORE)"

test: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	MYPYPATH=$$(echo build/__editable__.danvec-*) $(BIN)/mypy -p danvec
	$(BIN)/lint-imports
	$(BIN)/pytest --numprocesses 2 --dist loadfile

# INPUT is a folder of Parquet comments. Run nothing else meanwhile.
bench: setup
	@test "$(INPUT)" != out/sample || { echo "Give it a real corpus: make bench INPUT=comments/"; exit 1; }
	$(BIN)/pip install --quiet --editable ".[bench]" --config-settings editable_mode=strict
	rm -rf $(BENCH_STORE)
	$(BIN)/python benchmarks/pipeline.py run "$(INPUT)" --store $(BENCH_STORE)
	$(BIN)/python benchmarks/prepare.py "$(INPUT)"
	for stage in gru ranks embed index; do $(BIN)/python benchmarks/$$stage.py $(BENCH_STORE) || exit; done
	$(BIN)/python benchmarks/query.py "$(INPUT)" --store $(BENCH_STORE)
	$(BIN)/python benchmarks/answers.py "$(INPUT)" $(BENCH_STORE)

# With S3=minio it runs against a real MinIO, which must be on PATH.
drill: setup
	DANVEC_TEST_S3=$(S3) $(BIN)/pytest tests/operations -m "not cluster"

cluster: dist
	DANVEC_TEST_S3=$(S3) $(BIN)/pytest tests/operations -m cluster

airflow: setup $(AIRFLOW_VENV)/bin/airflow
	scripts/test_airflow.sh $(AIRFLOW_VENV)/bin/airflow

$(AIRFLOW_VENV)/bin/airflow:
	$(PYTHON) -m venv $(AIRFLOW_VENV)
	$(AIRFLOW_VENV)/bin/pip install --quiet "apache-airflow>=3.4,<4" "apache-airflow-providers-apache-spark>=6.3,<7"

# The environment links to this machine's Python, which every node must have at the same path.
dist: setup
	rm -rf dist build/lib build/environment
	$(BIN)/pip wheel --quiet --no-deps --wheel-dir dist .
	mkdir dist/jobs && cp $$(grep -l '"__main__"' jobs/*.py) dist/jobs && cp conf/airflow_dag.py dist
	$(PYTHON) -m venv build/environment
	build/environment/bin/pip install --quiet --no-compile dist/*.whl
	tar --create --use-compress-program "gzip -1" --file dist/environment.tar.gz --directory build/environment .

setup: $(VENV)/installed $(VENV)/java-checked

$(BIN)/pip:
	$(PYTHON) -m venv $(VENV)

# A strict editable install links each file, which lets mypy and import-linter see the package whole.
# It depends on the folders, so that it is repeated when a file is added.
$(VENV)/installed: pyproject.toml $(shell find $(LAYERS) -type d -not -name __pycache__) | $(BIN)/pip
	$(BIN)/pip install --quiet --editable ".[dev,genre]" --config-settings editable_mode=strict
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
	rm -rf $(VENV) build dist *.egg-info out/sample out/sample-store $(BENCH_STORE)
