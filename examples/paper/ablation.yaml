# The rule, and the rule with one part changed.
title: Ablation
datasets: [iris, wine, glass, ionosphere, dermatology, wdbc]
classifiers: [{name: knn, display: 3-NN}]
protocol: transductive
repeats: 5
algorithms:
  - {name: st-dp, display: No vote}
  - {name: one-voter, use: "vote.py:Vote", display: One voter, params: {k: 1}}
  - {name: given-only, use: "vote.py:Vote", display: Given labels vote, params: {given_only: true}}
  - {name: vote, use: "vote.py:Vote", display: ST-DP-Vote}
