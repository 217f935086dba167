title: "Every algorithm on the papers' data sets and the wider suite"
datasets: [gauss50, gauss50x, banknote, waveform, bupa, cleveland, dermatology, glass, haberman,
  ionosphere, pima, yeast, australian, balance, contraceptive, crx, ecoli, mammographic,
  movement_libras, newthyroid, segment, spectfheart, vehicle, vowel, wdbc, wisconsin,
  appendicitis, flare, german, hayes-roth, heart, hepatitis, housevotes, led7digit, lymphography,
  saheart, sonar, tae, tic-tac-toe, zoo]
classifiers: [svm, knn, cart]
algorithms: [supervised, self-training, tri-training, st-fcm, st-dp, st-dp-cew, st-de, st-dp-seg,
  setred, snnrce, st-dp-nf, st-opf, ebsa, sttsc, co-bagging, co-forest, democratic, label-spreading,
  auto, all-labels,
  {name: st-dp-auto, use: st-dp, display: ST-DP (auto), params: {percent: auto}},
  # The control of st-dp-seg: the same synthetic examples of the given rows, and no unlabeled row.
  {name: supervised-seg, use: st-dp-seg, display: Supervised SEG, params: {semi_supervised: false}},
  distill,
  # The control of distill: its teacher leaves out the members that learn from unlabeled rows.
  {name: distill-supervised, use: distill, display: Distillation (supervised),
    params: {teacher_params: {semi_supervised: false}}}]
labeled_ratio: 0.1
repeats: 3
scale: standard
