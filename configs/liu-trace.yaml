title: "Liu 2020, the cut-edge test round by round"
datasets: [bupa, cleveland, dermatology, glass, haberman, ionosphere, pima, yeast]
classifiers: [knn, svm]
algorithms: [st-dp, st-dp-cew]
repeats: 2
scale: none
trace: true
