"""Trains a head on cached features: undersampling, dropout, L1 penalty, early stopping."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch.nn import functional

from .head import Head
from .networks import training_device

UNITS = 128
BATCH = 128
SLICES_AN_EPOCH = 1024
LEARNING_RATE = 3e-4


@dataclass(frozen=True, eq=False)
class Bags:
    """For each VOI, its features [rotation, slice, channel] (the unrotated first) and its label."""

    features: Sequence[np.ndarray]
    labels: np.ndarray

    def take(self, rows: np.ndarray) -> "Bags":
        return Bags([self.features[row] for row in rows], self.labels[rows])


@dataclass(frozen=True)
class FittedHead:
    head: Head
    dropout: float
    l1: float
    validation_loss: float
    best_epoch: int


def undersample(labels: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """All rows of the rarer class, and as many of the other."""
    classes = [np.flatnonzero(labels == label) for label in (False, True)]
    count = min(len(rows) for rows in classes)
    return np.concatenate([random.choice(rows, count, replace=False) for rows in classes])


def train_head(
    training: Bags, validation: Bags, dropout: float, l1: float, epochs: int, seed: int
) -> FittedHead:
    """Keep the epoch with the least validation loss, and stop `epochs / 2` after it."""
    random, device = np.random.default_rng(seed), training_device()
    generator = torch.Generator(device).manual_seed(seed)
    centre, scale = _standardisation(training)

    def tensor(array: np.ndarray) -> torch.Tensor:
        return torch.from_numpy(array).to(device).float()

    def glorot(inputs: int, outputs: int) -> torch.Tensor:
        return tensor(random.uniform(-1, 1, (inputs, outputs)) * math.sqrt(6 / (inputs + outputs)))

    weights = [
        glorot(centre.size, UNITS),
        tensor(np.zeros(UNITS)),
        glorot(UNITS, 1)[:, 0],
        tensor(np.zeros(1)),
    ]
    hidden, hidden_bias, output, output_bias = (weight.requires_grad_() for weight in weights)
    optimiser = torch.optim.Adam(weights, LEARNING_RATE, fused=True)
    shift, spread = tensor(centre), tensor(scale)

    def loss(
        features: torch.Tensor,
        labels: torch.Tensor,
        dropped: float,
        share: torch.Tensor | None = None,
    ) -> torch.Tensor:
        units = torch.relu(torch.addmm(hidden_bias, features, hidden))
        if dropped:
            units = (
                units
                * (torch.rand(units.shape, generator=generator, device=device) >= dropped)
                / (1 - dropped)
            )
        return functional.binary_cross_entropy_with_logits(
            units @ output + output_bias, labels, share
        )

    held_features, held_labels, held_share = map(tensor, _validation_slices(validation))
    held_features = (held_features - shift) / spread
    best, best_loss, best_epoch = weights, math.inf, 0
    for epoch in range(1, epochs + 1):
        features, labels = map(tensor, _epoch_slices(training, random))
        for batch, batch_labels in zip(
            features.sub_(shift).div_(spread).split(BATCH), labels.split(BATCH), strict=True
        ):
            optimiser.zero_grad()
            loss(batch, batch_labels, dropout).backward()
            if l1 and hidden.grad is not None:
                hidden.grad.add_(hidden.detach().sign(), alpha=l1)
            optimiser.step()
        with torch.no_grad():
            held_loss = float(loss(held_features, held_labels, 0, held_share))
        if held_loss < best_loss:
            best, best_loss, best_epoch = (
                [weight.detach().clone() for weight in weights],
                held_loss,
                epoch,
            )
        elif epoch - best_epoch >= epochs / 2:
            break
    first, *rest = (weight.cpu().numpy() for weight in best)
    return FittedHead(
        Head(centre, scale, first.astype(np.float16), *rest), dropout, l1, best_loss, best_epoch
    )


def _standardisation(training: Bags) -> tuple[np.ndarray, np.ndarray]:
    middles = np.concatenate([bag[:, bag.shape[1] // 2] for bag in training.features]).astype(
        np.float32
    )
    deviation = middles.std(axis=0)
    # The floor keeps a nearly silent channel from turning rounding error into signal.
    return middles.mean(axis=0), deviation + deviation.mean() + np.float32(1e-6)


def _epoch_slices(training: Bags, random: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Slices at random positions and rotations; each VOI weighs the same."""
    rows = undersample(training.labels, random)
    rows = random.permutation(np.resize(rows, len(rows) * math.ceil(SLICES_AN_EPOCH / len(rows))))
    bags = [training.features[row] for row in rows]
    rotations, slices = random.integers([bag.shape[:2] for bag in bags]).T
    features = np.stack(
        [bag[rotation, index] for bag, rotation, index in zip(bags, rotations, slices, strict=True)]
    )
    return features, training.labels[rows]


def _validation_slices(validation: Bags) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The unrotated slices and labels, with weights that make VOIs and classes count equally."""
    counts = np.array([bag.shape[1] for bag in validation.features])
    labels = validation.labels
    share = np.repeat(1 / counts / np.where(labels, labels.sum(), (~labels).sum()), counts)
    return (
        np.concatenate([bag[0] for bag in validation.features]),
        np.repeat(labels, counts),
        share / share.mean(),
    )
