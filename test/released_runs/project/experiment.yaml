command: [python3, train.py]
seed: 3
space:
  x: {uniform: [0, 1]}
  optimizer: {grid: [sgd, adam]}
  momentum: {loguniform: [0.1, 0.9], when: {optimizer: sgd}}
metric: loss
mode: min
num_samples: 4
search: tpe
scheduler: {type: asha, max_t: 4, grace_period: 3, reduction_factor: 2}
failure: {max_failures: 0}
checkpoints: {num_to_keep: 2}
shared: {offset: ./offset.txt}
