#!/usr/bin/env bash
# Build the wheel, install it in a new environment, and run it where no checkout can help.
set -euo pipefail
python=$1
checkout=$(cd "$(dirname "$0")/.." && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"

"$python" -m pip wheel --quiet --no-deps --wheel-dir . "$checkout"
"$python" -m venv venv
venv/bin/pip install --quiet --constraint "$checkout/constraints.txt" stsemi-*.whl
venv/bin/stsemi list > /dev/null  # reads every shipped data set and config
venv/bin/stsemi run table3
venv/bin/stsemi friedman results
venv/bin/stsemi report results --out report.html
"$python" "$checkout/scripts/compare_results.py" results table3

# Jupyter comes only now, so that the commands above had nothing but the wheel's own dependencies.
venv/bin/pip install --quiet --constraint "$checkout/constraints.txt" ipykernel nbclient
cp "$checkout/examples/new_method.ipynb" .
PATH=$PWD/venv/bin:$PATH jupyter execute new_method.ipynb
test -s cautious.pdf
