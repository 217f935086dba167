# Two swept parameters give a heat map.
title: Sensitivity
datasets: [iris, wine, glass, ionosphere, dermatology, wdbc]
classifiers: [{name: knn, display: 3-NN}]
protocol: transductive
repeats: 3
algorithms:
  - name: vote
    use: "vote.py:Vote"
    display: ST-DP-Vote
    params: {k: {sweep: [3, 5, 9]}, share: {sweep: [0.5, 0.75, 1.0]}}
