title: Label noise
datasets: [iris, wine, glass, ionosphere, dermatology, wdbc]
classifiers: [{name: knn, display: 3-NN}]
protocol: transductive
repeats: 5
noise: {sweep: [0, 0.1, 0.2, 0.3]}
noise_kind: labels
noise_rows: labeled
algorithms:
  - {name: supervised, display: Supervised}
  - {name: st-dp, display: ST-DP}
  - {name: vote, use: "vote.py:Vote", display: ST-DP-Vote}
