# A tiny BERT, trained by Hugging Face's Trainer. It needs: pip install torch transformers accelerate
name: huggingface
command: [python3, train.py]
env: {PYTHONPATH: ../../sdk/python}
space:
  lr: {loguniform: [3e-4, 1e-2]}
  weight_decay: {choice: [0, 0.01]}
  epochs: 4
metric: eval_loss
mode: min
num_samples: 6
scheduler: {type: asha, max_t: 4, reduction_factor: 2}
checkpoints: {num_to_keep: 1}
