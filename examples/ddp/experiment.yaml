name: ddp
command: [python3, train.py]
env: {PYTHONPATH: ../../sdk/python}
seed: 0

space:
  lr: {loguniform: [3e-4, 1e-1]}
  width: {choice: [16, 32, 64]}
  epochs: 9

metric: loss
mode: min
num_samples: 8
scheduler: {type: asha, max_t: 9, grace_period: 1, reduction_factor: 3}

# Two ranks a trial, each with one CPU. For a GPU each, add `gpus: 1`.
resources: {num_workers: 2, cpus: 1}

# Each trial keeps its two most accurate checkpoints, and its latest to resume from.
checkpoints: {num_to_keep: 2, score_attribute: accuracy, score_order: max}
