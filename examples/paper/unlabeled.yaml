# The labeled rows and the scored rows are the same at every point.
title: Amount of unlabeled data
datasets: [iris, wine, glass, ionosphere, dermatology, wdbc]
classifiers: [{name: knn, display: 3-NN}]
protocol: transductive
repeats: 5
unlabeled_ratio: {sweep: [0, 0.25, 0.5, 1]}
algorithms:
  - {name: supervised, display: Supervised}
  - {name: st-dp, display: ST-DP}
  - {name: vote, use: "vote.py:Vote", display: ST-DP-Vote}
