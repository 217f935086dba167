title: "Classes that occur only in the unlabeled rows"
# Each has at least four classes, none of them tiny.
datasets: [dermatology, movement_libras, segment, vehicle, vowel]
classifiers: [svm]
algorithms: [supervised, self-training, st-dp, st-dp-cew, st-dp-seg]
unseen_classes: {sweep: [0, 1, 2]}
folds: 3
repeats: 5
