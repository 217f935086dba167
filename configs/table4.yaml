title: "Wu et al. 2018, Table 4"
published: wu2018
# The paper's formula 7 can be read in two ways: see docs/reference/files.md.
datasets: [gauss50x, gauss50x-mixture]
classifiers: [svm, knn, cart]
algorithms: [supervised, tri-training, st-fcm, st-dp]
folds: 10
labeled_ratio: 0.1
scale: none
blocks: folds
