name: all
command: [python3, train.py, '--lr={optim.lr}', '{args}', '{overrides}']
env: {DATA: '{trial_dir}/x'}
seed: 0x10
space:
  optim: &base {lr: {loguniform: [1e-5, 1e-1]}, name: {grid: [sgd, adam]}}
  other: {<<: *base, n: {qrandint: [1, 1_000, 5]}}
  momentum: {quniform: [0, 0.99, 0.01], when: {optim.name: sgd}}
  width: {choice: [64, no, "1"]}
  noise: {randn: [0, 1]}
metric: loss
mode: MIN
num_samples: 5
search: {type: tpe, startup_trials: 3}
points_to_evaluate: [{width: 64}]
scheduler: {type: asha, max_t: 10, grace_period: 1, reduction_factor: 3}
stop: {training_iteration: 10, trial_time: 1h30m, time_budget: 90s, target: 0.05, plateau: {patience: 2}}
resources: {cpus: 0.5, memory: 8 GB, gpus: 1, gpu_memory: 25%, num_workers: 2}
failure: {max_failures: 3, hang_timeout: 30m}
checkpoints: {every: 5m, num_to_keep: 2, keep_trials: 5, disk_budget: 50GiB}
warm_start: auto
