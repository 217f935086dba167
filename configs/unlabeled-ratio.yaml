title: "The amount of unlabeled data"
datasets: [australian, banknote, dermatology, ionosphere, pima, segment, vehicle, wdbc]
classifiers: [svm, knn]
algorithms: [supervised, self-training, st-dp, st-dp-cew, st-dp-seg]
unlabeled_ratio: {sweep: [0, 0.25, 0.5, 1]}
folds: 5
repeats: 2
