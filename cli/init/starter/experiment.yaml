# yaml-language-server: $schema=experiment.schema.json
#
#   perdure run experiment.yaml             starts the search, and continues it after any crash
#   perdure best perdure-runs/experiment    shows the best trial and its checkpoint
#   perdure drill experiment.yaml           tests that train.py resumes correctly

# One trial. It runs in this file's folder, with no shell.
command: [python3, train.py]

# What each trial gets as trial.params.
space:
  lr: {loguniform: [1e-3, 5e-1]}        # Also uniform, randint, lograndint, randn and quniform.
  optimizer: {choice: [sgd, momentum]}  # {grid: [...]} would try each value.
  momentum: {uniform: [0.1, 0.9], when: {optimizer: momentum}}
  epochs: 9                             # A constant.

# The reported key that ranks trials, and whether `min` or `max` is best.
metric: loss
mode: min

# How many trials, and how their parameters are chosen: random, sobol, tpe or gp.
num_samples: 12
search: tpe

# Stops weak trials early. `fifo` lets all of them finish.
scheduler: {type: asha, max_t: 9, grace_period: 1, reduction_factor: 3}

# For each trial. With `gpus: 1`, trials are measured, and as many share a GPU as fit.
resources:
  cpus: 1
  gpus: 0

# Retries for a trial's own failures. A lost machine or a neighbour's OOM does not count.
failure: {max_failures: 3}

# Each trial keeps its best checkpoint and its latest.
checkpoints: {num_to_keep: 1}

# stop: {time_budget: 8h, target: 0.001}
