# The steps of `make reproduce`, which runs two at a time, each on half of the cores: a run's
# start, its last task and its figures would otherwise leave all but one core idle.
JOBS := --jobs $(shell $(BIN)/python -c 'import joblib; print((joblib.cpu_count() + 1) // 2)')
RESULTS := $(addprefix build/,$(PAPERS))
# The last to start may end alone, so it takes every core.
$(lastword $(RESULTS)): JOBS :=
# Wu's tables, and one point each of Figures 5 and 6, are the first repeat of wu-claims.
REUSING := $(addprefix build/,table3 table4 table5 table6 fig5 fig6)

# $(call logged,COMMAND) keeps the output of the two running steps apart.
logged = $(1) > $@.log 2>&1 || { cat $@.log; exit 1; }; echo "$@: done"

.PHONY: compare $(RESULTS) build/report.html build/verdicts build/friedman.txt

compare: build/report.html build/verdicts build/friedman.txt
	$(BIN)/python scripts/compare_results.py build $(PAPERS) $(if $(REPEATS),--repeats $(REPEATS))

build/report.html: $(RESULTS)
	@$(call logged,$(BIN)/stsemi report build --out $@)

build/verdicts: $(RESULTS)
	@$(call logged,$(BIN)/stsemi verdicts build --out $@)

build/friedman.txt: $(RESULTS)
	$(BIN)/stsemi friedman $(RESULTS) > $@

$(REUSING): build/wu-claims

$(RESULTS): build/%:
	@mkdir -p $@
	@$(if $(filter $@,$(REUSING)),cp build/wu-claims/store.sqlite $@)
	@echo "$@: running, with its progress in $@.log"
	@$(call logged,$(BIN)/stsemi run configs/$*.yaml --out $@ $(JOBS) \
		$(if $(REPEATS),$(if $(filter $*,$(TABLES)),,--repeats $(REPEATS))))
