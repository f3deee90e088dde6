name: lol-augmentation
description: "LOL: does training on composed questions help, with the amount of data held equal?"
trainable: lol
metric: val_mean
goal: maximize
test_metric: test_compose
score: best
params:
  data: data/vqa2
variants:
  vqa: {train_on: vqa}
  compose: {train_on: vqa+compose}
  compose+control: {train_on: vqa+compose, stage: 2, fc_weight: 0}
  compose+fc: {train_on: vqa+compose, stage: 2}
  both: {train_on: vqa+compose+supplement}
  both+control: {train_on: vqa+compose+supplement, stage: 2, fc_weight: 0}
  both+fc: {train_on: vqa+compose+supplement, stage: 2}
across:
  variant: [lxmert, qatt, latt, full]
