"""Teaches a tiny BERT to tell whether most tokens of a sequence are in the vocabulary's upper half."""

from typing import Any

import torch
from transformers import BertConfig, BertForSequenceClassification, Trainer, TrainingArguments

import perdure
from perdure.huggingface import PerdureCallback

VOCABULARY = 16
LENGTH = 9


def make_examples(count: int, seed: int) -> list[dict[str, Any]]:
    tokens = torch.randint(VOCABULARY, (count, LENGTH), generator=torch.Generator().manual_seed(seed))
    labels = (tokens >= VOCABULARY // 2).sum(dim=1) > LENGTH // 2
    return [{"input_ids": row, "labels": int(label)} for row, label in zip(tokens, labels)]


def make_trainer(trial: perdure.Trial, callback: PerdureCallback) -> Trainer:
    config = BertConfig(
        vocab_size=VOCABULARY,
        hidden_size=16,
        num_hidden_layers=1,
        num_attention_heads=2,
        intermediate_size=32,
    )
    arguments = TrainingArguments(
        output_dir=str(trial.dir),
        learning_rate=trial.params["lr"],
        weight_decay=trial.params["weight_decay"],
        num_train_epochs=trial.params["epochs"],
        per_device_train_batch_size=32,
        eval_strategy="epoch",
        seed=trial.seed,
        report_to="none",
        disable_tqdm=True,
    )
    return Trainer(
        BertForSequenceClassification(config),
        arguments,
        train_dataset=make_examples(256, seed=1),
        eval_dataset=make_examples(64, seed=2),
        callbacks=[callback],
    )


def train(trial: perdure.Trial) -> None:
    callback = PerdureCallback()
    make_trainer(trial, callback).train(resume_from_checkpoint=callback.checkpoint)


if __name__ == "__main__":
    perdure.main(train, defaults={"lr": 3e-3, "weight_decay": 0.0, "epochs": 2})
