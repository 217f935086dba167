# Two classes must keep their labels, so each data set has at least four.
title: Unseen classes
datasets: [glass, dermatology, vehicle]
classifiers: [{name: knn, display: 3-NN}]
protocol: transductive
repeats: 5
unseen_classes: {sweep: [0, 1, 2]}
algorithms:
  - {name: supervised, display: Supervised}
  - {name: st-dp, display: ST-DP}
  - {name: vote, use: "vote.py:Vote", display: ST-DP-Vote}
