name: ddp_libtorch
command: [../../build/bin/ddp_trial]
seed: 0

space:
  lr: {loguniform: [3e-4, 1e-1]}
  width: {choice: [16, 32, 64]}
  epochs: 9

metric: loss
mode: min
num_samples: 8
scheduler: {type: asha, max_t: 9, grace_period: 1, reduction_factor: 3}
resources: {num_workers: 2, cpus: 1}
checkpoints: {num_to_keep: 2}
