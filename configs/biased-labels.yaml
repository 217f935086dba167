title: "Labels from one side of each class"
# The folds are those of the league, which has the same methods with stratified labels.
datasets: [australian, banknote, dermatology, ionosphere, pima, segment, vehicle, wdbc]
classifiers: [svm]
algorithms: [supervised, self-training, st-dp, st-dp-cew, st-dp-seg]
label_sampling: biased
repeats: 3
