# The main table, and the rounds and times of the same fits.
title: Comparison
datasets: [iris, wine, glass, ionosphere, dermatology, wdbc]
classifiers: [{name: knn, display: 3-NN}]
protocol: transductive
repeats: 10
trace: true
algorithms:
  - {name: supervised, display: Supervised}
  - {name: self-training, display: Self-training}
  - {name: st-fcm, display: ST-FCM}
  - {name: st-dp, display: ST-DP}
  - {name: st-dp-cew, display: ST-DP-CEW}
  - name: vote
    use: "vote.py:Vote"
    display: ST-DP-Vote
    params: {share: {tune: [0.6, 1.0]}}
