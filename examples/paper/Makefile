# `make` runs the experiments, writes their tables and figures into generated/, and builds paper.pdf.
# Stored fits are reused, so after an edit only what it touches is computed again.
STSEMI ?= stsemi
EXPERIMENTS := comparison ablation ratio unlabeled unseen noise sensitivity
LATEX := pdflatex -interaction=batchmode -halt-on-error paper.tex

.PHONY: paper.pdf generated $(EXPERIMENTS)
.NOTPARALLEL:

paper.pdf: generated
	$(LATEX) && $(LATEX) || { tail -n 20 paper.log; exit 1; }

# From nothing, so that the paper cannot include a table that the configs no longer give.
generated: $(EXPERIMENTS)
	rm -rf generated
	$(STSEMI) report results --control vote --metric accuracy --metric macro_f1 \
		--format paper --out generated
	$(STSEMI) friedman results/comparison --control vote --rope 1 \
		--format latex > generated/tests.tex

# For instance: make OPTIONS="--repeats 30 --jobs 4"
$(EXPERIMENTS):
	$(STSEMI) run $@.yaml --out results/$@ $(OPTIONS)
