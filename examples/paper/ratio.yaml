title: Share of labeled rows
datasets: [iris, wine, glass, ionosphere, dermatology, wdbc]
classifiers: [{name: knn, display: 3-NN}]
protocol: transductive
repeats: 5
labeled_ratio: {sweep: [0.05, 0.1, 0.2, 0.4]}
algorithms:
  - {name: supervised, display: Supervised}
  - {name: st-dp, display: ST-DP}
  - {name: vote, use: "vote.py:Vote", display: ST-DP-Vote}
