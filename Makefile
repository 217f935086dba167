PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
INSTALL := $(BIN)/python -m pip install --quiet --constraint constraints.txt
STSEMI := $(BIN)/stsemi

TABLES := table3 table4 table5 table6 liu-table1 liu-table2
# In `make reproduce`, the last one must outlast the one beside it, to take over its core.
PAPERS := wu-claims liu-table2 liu-standard liu-table1 liu-minmax liu-readings liu-trace fig7-labels \
	fig5 fig6 table4 table6 table3 table5 fig7
AUTO := $(basename $(notdir $(wildcard configs/auto-*.yaml)))
SCENARIOS := unlabeled-ratio unseen-classes biased-labels

# $(call run,CONFIGS)
run = set -e; for name in $(1); do $(STSEMI) run configs/$$name.yaml --out results/$$name; done

.PHONY: table3 install test lint docs figures wheel-check reproduce results league auto scenarios bench
.NOTPARALLEL:

# The committed results use OpenBLAS's AVX2 routines. Its AVX-512 routines round differently, which
# can pick the other of two equally distant neighbors.
ifneq ($(shell grep -s -m 1 avx512f /proc/cpuinfo),)
table3 figures reproduce results league auto scenarios: export OPENBLAS_CORETYPE ?= Haswell
endif

table3: install  ## Compute Wu et al.'s Table 3
	$(STSEMI) run configs/table3.yaml

install: $(VENV)/installed  ## Make .venv, with the stsemi command in it

$(VENV)/installed: pyproject.toml constraints.txt
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "stsemi needs Python 3.11 or later: make PYTHON=python3.11")'
	$(PYTHON) -m venv $(VENV)
	$(INSTALL) --editable .
	touch $@

$(VENV)/installed-dev: $(VENV)/installed
	$(INSTALL) --editable '.[dask,dev,docs,text]'
	touch $@

test: $(VENV)/installed-dev  ## Run the tests, and the examples in the docs
	OMP_NUM_THREADS=1 $(BIN)/pytest --quiet --numprocesses auto --maxprocesses 4

lint: $(VENV)/installed-dev  ## Check style, types and the direction of imports
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: $(VENV)/installed-dev  ## Build the manual into build/site
	NO_MKDOCS_2_WARNING=1 $(BIN)/mkdocs build

figures: install  ## Redraw the manual's figures
	set -e; cd docs/figures; for script in ../../examples/gallery/*.py; do \
		"$(abspath $(BIN))/python" $$script; done

wheel-check: install  ## Run Table 3 and the notebook from a built wheel, outside the checkout
	scripts/check_wheel.sh $(abspath $(BIN))/python

# With REPEATS=1, only the tables are recomputed in full, and the first repeat of the rest.
reproduce: install  ## Recompute the papers into build/ and compare with results/
	rm -rf $(addprefix build/,$(PAPERS) verdicts report.html report-figures)
	$(MAKE) --no-print-directory --jobs 2 --file scripts/reproduce.mk \
		BIN=$(BIN) PAPERS="$(PAPERS)" TABLES="$(TABLES)" REPEATS=$(REPEATS)

results: install  ## Refresh the papers' committed results
	$(call run,$(PAPERS))
	$(STSEMI) verdicts results --out results/verdicts --force

league: install  ## Run every algorithm on every benchmark data set
	$(call run,league)

auto: install  ## Measure AutoSelfTraining
	$(call run,$(AUTO))

scenarios: install  ## Vary the unlabeled data, its classes and the sampling of labels
	$(call run,$(SCENARIOS))

bench: install  ## Measure speed and memory
	$(INSTALL) --requirement benchmarks/requirements.txt
	$(BIN)/python -m benchmarks
	$(BIN)/python -m benchmarks.peer_speed
	$(BIN)/python -m benchmarks.commands
