PYTHON ?= python3
BIN := .venv/bin
UV := $(BIN)/uv --quiet
EXAMPLE := example_dbt_project
SLOW := tests/warehouses tests/browser tests/install tests/peers
DBT_GUIDE := 'tests/docs/test_docs.py::test_examples_run_and_print_what_is_shown[guide-dbt.md]'
WITHOUT_DBT := $(addprefix --ignore=,$(SLOW) tests/export/dbt) --deselect $(DBT_GUIDE)
# These try our own logic on many cases, and ask nothing more of a library than the other tests do.
OWN_LOGIC := tests/export tests/engines tests/docs tests/sql tests/workflow/test_crossings.py \
	tests/workflow/test_holdouts.py $(patsubst %,tests/fitting/test_%.py,classics exact_searches groups limits strength)
IN_PARALLEL := -q -n auto --dist loadfile --no-loadscope-reorder
export DO_NOT_TRACK := 1
# Without cached bytecode every process compiles its imports, which skews timings.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo example test test-variants lint test-dbt test-engines test-install test-peers test-oldest bench clean

demo: .venv/demo.done  ## Fit the flights, score them, print Hive SQL, check parity, build in dbt
	rm -rf build/demo && mkdir -p build/demo
	$(BIN)/bin2sql fit $(EXAMPLE)/seeds/flights.csv --target late -f distance -f hour:jenks -f carrier -f month --holdout 0.3 --spec build/demo/bins.yml
	$(BIN)/bin2sql show --spec build/demo/bins.yml
	$(BIN)/bin2sql generate --dialect hive --spec build/demo/bins.yml
	$(BIN)/bin2sql scorecard --bands 5 --spec build/demo/bins.yml
	$(BIN)/bin2sql apply $(EXAMPLE)/seeds/flights.csv --value score --value probability --value reasons -o build/demo/scored.csv --spec build/demo/bins.yml
	head -n 4 build/demo/scored.csv
	$(BIN)/bin2sql check --data $(EXAMPLE)/seeds/flights.csv --spec build/demo/bins.yml
	cd $(EXAMPLE) && ../$(BIN)/dbt deps && ../$(BIN)/dbt build --warn-error

example: .venv/demo.done  ## Regenerate the example's dbt files from its specs
	cd $(EXAMPLE) && ../$(BIN)/bin2sql generate --spec bins.yml --spec lateness.yml

test: .venv/test.done  ## The quick tests, which need no server
	$(BIN)/pytest $(IN_PARALLEL) $(WITHOUT_DBT) -m 'not variant'

test-variants: .venv/test.done  ## The quick tests again, on their further dialects, sources and options
	$(BIN)/pytest $(IN_PARALLEL) $(WITHOUT_DBT) -m variant

test-dbt: .venv/test.done  ## The tests of everything for dbt, on DuckDB
	$(BIN)/pytest $(IN_PARALLEL) $(DBT_GUIDE) tests/export/dbt

lint: .venv/test.done  ## Style, types and one-way imports
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

test-engines: .venv/engines.done .venv-dbt/done  ## Real engines and browsers; needs a JDK, micromamba, Chromium, Firefox and pdftotext
	.venv-dbt/bin/pytest -q tests/export/dbt/test_engine.py
	$(BIN)/pytest -q -n 2 --dist loadgroup --durations=30 tests/warehouses tests/browser

test-install: .venv/test.done  ## Install from a wheel and from git, outside the checkout
	$(BIN)/pytest -q tests/install

test-peers: .venv-peers/done  ## Imported bins against their own libraries
	.venv-peers/bin/pytest -q tests/peers

test-oldest: .venv-oldest/done  ## The oldest versions that pyproject.toml allows
	.venv-oldest/bin/pytest $(IN_PARALLEL) $(addprefix --ignore=,$(SLOW) $(OWN_LOGIC)) -k 'not every_dialect'

bench: .venv/engines.done .venv-peers/done  ## Print the figures of docs/performance.md
	$(BIN)/python -m benchmarks

clean:
	rm -rf .venv .venv-dbt .venv-peers .venv-oldest build

$(BIN)/uv:
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet uv

.venv/%.done: pyproject.toml | $(BIN)/uv
	$(UV) pip install --python $(BIN)/python --editable . --group $*
	touch $@

# dbt-core 1.12, and with it the wheel that holds dbt v2's command line.
.venv-dbt/done: pyproject.toml | $(BIN)/uv
	$(UV) venv --clear --python $(BIN)/python .venv-dbt
	$(UV) pip install --python .venv-dbt/bin/python --compile-bytecode --editable . --group runner \
		--only-binary dbt-core-experimental-parser 'dbt-core>=1.12,<1.13' dbt-duckdb
	touch $@

.venv-peers/done: pyproject.toml | $(BIN)/uv
	$(UV) venv --clear --python $(BIN)/python .venv-peers
	$(UV) pip install --python .venv-peers/bin/python --editable . --group peers
	touch $@

.venv-oldest/done: pyproject.toml | $(BIN)/uv
	$(UV) venv --clear --python $(BIN)/python .venv-oldest
	$(UV) pip compile --python .venv-oldest/bin/python --resolution lowest-direct --no-deps pyproject.toml --output-file .venv-oldest/pins.txt
	$(UV) pip install --python .venv-oldest/bin/python --editable . --group unit --constraint .venv-oldest/pins.txt
	touch $@
