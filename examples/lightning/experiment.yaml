# A small network, trained by Lightning. It needs: pip install torch lightning
name: lightning
command: [python3, train.py]
env: {PYTHONPATH: ../../sdk/python}
space:
  lr: {loguniform: [1e-3, 1e-1]}
  width: {choice: [16, 64]}
  epochs: 8
metric: val_loss
mode: min
num_samples: 6
scheduler: {type: asha, max_t: 8, reduction_factor: 2}
checkpoints: {num_to_keep: 1}
