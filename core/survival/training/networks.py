"""Training the two networks in PyTorch.

A model is the average of several members, each stopped by its own held-out ninth of the patients.
All members take their steps together, as one batch of matrix products.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import count

import numpy as np
import torch
from torch import Tensor

from ..hazards import MtlrNetwork, Network, TwoHeadNetwork, squashed
from ..metrics import Floats, kaplan_meier
from .grid import event_intervals, exposure
from .sample import Sample, assign_folds, indicator_columns

MEMBERS = 5
TUNING_FOLDS = 9
MAX_STEPS = 7340
STEPS_PER_CHECK = 25
MAX_TUNING_PATIENTS = 2000

Layers = dict[str, Tensor]
Dropout = Callable[[Tensor], Tensor]


@dataclass(frozen=True)
class Recipe:
    """A network's architecture, loss and optimiser."""

    network: type[Network]
    shapes: Callable[[int, int], dict[str, tuple[int, int]]]
    start: Callable[[Layers, Sample, Floats], None]
    targets: Callable[[Sample, Floats], Floats]
    loss: Callable[[Layers, Tensor, Tensor, Dropout], Tensor]
    dropout: float
    l2: float
    learning_rate: float
    batch: int
    patience: int


@dataclass(frozen=True)
class Losses:
    """Mean loss of the members as training went on, and the step whose weights were kept."""

    steps: list[int]
    training: list[float]
    tuning: list[float]
    kept_step: int


def train(
    recipe: Recipe, sample: Sample, cuts: Floats, resamples: list[Sample], check: Callable[[], None]
) -> tuple[Network, Losses]:
    """The network and, as its further versions, one member for each of `resamples`.

    `check` is called every few steps, so that a job can be cancelled.
    """
    centre, scale = _input_scaling(sample.x)
    folds = assign_folds(sample.event, TUNING_FOLDS, sample.seed)

    def table(parts: list[Sample]) -> _Table:
        return _Table(
            [(squashed(part.x, centre, scale), recipe.targets(part, cuts)) for part in parts]
        )

    learning = [sample.take(folds != member).fitted_on for member in range(MEMBERS)]
    tuning = table([sample.take(folds == member) for member in range(MEMBERS)]).everyone()
    history: list[tuple[int, float, float]] = []
    kept_step, lowest, kept = 0, np.inf, {}
    for step, layers, training_loss in _descend(recipe, table(learning), learning[0], cuts):
        check()
        with torch.no_grad():
            tuning_loss = float(recipe.loss(layers, *tuning, lambda values: values).mean())
        history.append((step, training_loss, tuning_loss))
        if tuning_loss < lowest:
            kept_step, lowest, kept = step, tuning_loss, _rounded(layers)
        if step >= min(MAX_STEPS, kept_step + max(recipe.patience, kept_step // 4)):
            break
    if resamples:
        replicates = table([one.fitted_on for one in resamples])
        for step, layers, _ in _descend(recipe, replicates, learning[0], cuts):
            check()
            if step >= kept_step:
                kept = {
                    name: np.concatenate([kept[name], one])
                    for name, one in _rounded(layers).items()
                }
                break
    version = np.append(np.zeros(MEMBERS), np.arange(1, len(resamples) + 1)).astype(np.int32)
    steps, training, tuned = (list(column) for column in zip(*history, strict=True))
    return recipe.network(centre, scale, version, kept), Losses(steps, training, tuned, kept_step)


class _Table:
    """Each member's inputs and targets, in order of time."""

    def __init__(self, parts: list[tuple[np.ndarray, Floats]]) -> None:
        self.sizes = np.array([len(inputs) for inputs, _ in parts])[:, None]
        self._starts = np.cumsum(self.sizes, axis=0) - self.sizes
        self._columns = [
            torch.from_numpy(np.concatenate(column, dtype=np.float32))
            for column in zip(*parts, strict=True)
        ]

    def rows(self, positions: Floats) -> tuple[Tensor, Tensor]:
        """The patients found at these rising shares (0 to 1) of the way down each member's table."""
        index = torch.from_numpy(self._starts + (positions * self.sizes).astype(np.int64))
        inputs, targets = (torch.nn.functional.embedding(index, one) for one in self._columns)
        return inputs, targets

    def everyone(self) -> tuple[Tensor, Tensor]:
        """All patients, or an even spread of them in a large cohort."""
        size = min(int(self.sizes.max()), MAX_TUNING_PATIENTS)
        return self.rows((np.arange(size) + 0.5) / size)


def _descend(
    recipe: Recipe, table: _Table, sample: Sample, cuts: Floats
) -> Iterator[tuple[int, Layers, float]]:
    """Adam on mini-batches for ever, yielding the step, weights and recent loss now and then."""
    random, members = np.random.default_rng(sample.seed), len(table.sizes)
    layers: Layers = {}
    for name, (inputs, outputs) in recipe.shapes(sample.x.shape[1], len(cuts) - 1).items():
        glorot = np.sqrt(6 / (inputs + outputs))
        weight = random.uniform(-glorot, glorot, (members, inputs, outputs))
        layers[f"{name}.weight"] = torch.tensor(weight, dtype=torch.float32)
        layers[f"{name}.bias"] = torch.zeros(members, 1, outputs)
    recipe.start(layers, sample, cuts)
    weights = [one.requires_grad_() for name, one in layers.items() if name.endswith("weight")]
    biases = [one.requires_grad_() for name, one in layers.items() if name.endswith("bias")]
    groups = [{"params": weights, "weight_decay": recipe.l2}, {"params": biases}]
    optimiser = torch.optim.Adam(groups, lr=recipe.learning_rate, fused=True)
    # Drawing masks costs more than the products do, so each is a random slice of one long draw.
    masks = random.random(members * recipe.batch * 1024, dtype=np.float32) >= recipe.dropout
    scaled_masks = torch.from_numpy(masks.astype(np.float32) / np.float32(1 - recipe.dropout))

    def dropout(values: Tensor) -> Tensor:
        start = int(random.integers(len(masks) - values.numel()))
        return values * scaled_masks[start : start + values.numel()].view(values.shape)

    recent = 0.0
    for step in count(1):
        positions = (
            np.arange(recipe.batch) + random.random((members, recipe.batch))
        ) / recipe.batch
        loss = recipe.loss(layers, *table.rows(positions), dropout).sum()
        optimiser.zero_grad()
        loss.backward()  # type: ignore[no-untyped-call]
        optimiser.step()
        recent += loss.item()
        if step % STEPS_PER_CHECK == 0:
            yield step, layers, recent / STEPS_PER_CHECK / members
            recent = 0.0


def _rounded(layers: Layers) -> dict[str, np.ndarray]:
    return {name: one.detach().half().float().numpy() for name, one in layers.items()}


def _input_scaling(x: Floats) -> tuple[Floats, Floats]:
    indicator = indicator_columns(x)
    low, median, high = np.percentile(x, [25, 50, 75], axis=0)
    spread = np.where(high > low, high - low, 1.35 * x.std(axis=0))
    return np.where(indicator, x.mean(axis=0), median), np.where(
        indicator | (spread == 0), 1, spread
    )


def _linear(layers: Layers, name: str, values: Tensor) -> Tensor:
    return torch.baddbmm(layers[f"{name}.bias"], values, layers[f"{name}.weight"])


def _hidden(layers: Layers, values: Tensor, dropout: Dropout, *names: str) -> Tensor:
    for name in names:
        values = dropout(torch.relu_(_linear(layers, name, values)))
    return values


def possible_intervals(sample: Sample, cuts: Floats) -> Floats:
    """How much of each interval, and lastly of the time after them, may hold a patient's event.

    A censored patient keeps the part of her last interval that she was not followed through.
    Rounding her time to a cut would bias every risk.
    """
    seen = event_intervals(sample.time, sample.event, cuts)
    unseen = ~seen.any(axis=1, keepdims=True)
    return np.hstack([np.where(unseen, 1 - exposure(sample.time, cuts), seen), unseen])


def mtlr_loss(outputs: Tensor, possible: Tensor) -> Tensor:
    """Each patient's negative log-likelihood."""
    intervals = outputs.shape[-1]
    chances = torch.softmax(outputs @ torch.ones(intervals, intervals + 1).tril(), dim=-1)
    return -torch.log((chances * possible).sum(dim=-1) + 1e-12)


def _mtlr_loss(layers: Layers, inputs: Tensor, possible: Tensor, dropout: Dropout) -> Tensor:
    hidden = _hidden(layers, inputs, dropout, "first", "second", "third")
    return mtlr_loss(_linear(layers, "out", hidden), possible).mean(dim=-1)


def _start_at_kaplan_meier(layers: Layers, sample: Sample, cuts: Floats) -> None:
    """Everyone starts with the cohort's curve: random outputs would outweigh a weak signal."""
    layers["out.weight"].zero_()
    curve = kaplan_meier(sample.time, sample.event)
    survival = np.append(1, curve.survival_at(np.minimum(cuts[1:], curve.times[-1])))
    logits = np.log(-np.diff(survival, append=0) + 0.5 / len(sample))
    layers["out.bias"] += torch.tensor(-np.diff(logits), dtype=torch.float32)


def _two_head_targets(sample: Sample, cuts: Floats) -> Floats:
    """The event, the time as a share of the grid, and the weight of that time's error.

    A patient censored before the grid's end has no known error. Those like her who were followed
    for longer stand in for her, by the inverse of their chance of being followed that long.
    """
    time = np.minimum(sample.time, cuts[-1])
    censoring = kaplan_meier(sample.time, ~sample.event)
    followed = censoring.survival_at(np.nextafter(time, -1))
    known = sample.event | (sample.time >= cuts[-1])
    return np.column_stack([sample.event, time / cuts[-1], known / np.maximum(followed, 0.05)])


def _two_head_loss(layers: Layers, inputs: Tensor, targets: Tensor, dropout: Dropout) -> Tensor:
    event, time, weight = targets.unbind(dim=-1)
    trunk = _hidden(layers, inputs, dropout, "first", "second")
    score, predicted = (
        _linear(layers, f"{head}_out", _hidden(layers, trunk, dropout, head))[..., 0]
        + _linear(layers, f"{head}_direct", inputs)[..., 0]
        for head in ("risk", "time")
    )
    hazard = torch.exp(score - score.detach().amax(dim=-1, keepdim=True)) + 1e-12
    at_risk = hazard.flip(-1).cumsum(dim=-1).flip(-1)
    partial_likelihood = (event * torch.log(hazard / at_risk)).mean(dim=-1)
    # Past the grid's end, a later prediction is no further from the truth.
    error = torch.where(time < 1, (predicted - time).abs(), torch.relu(1 - predicted))
    return TIME_WEIGHT * (weight * error).mean(dim=-1) - partial_likelihood


def _start_flat(layers: Layers, sample: Sample, cuts: Floats) -> None:
    for name in ("risk_out", "risk_direct", "time_out", "time_direct"):
        layers[f"{name}.weight"].zero_()
    curve = kaplan_meier(sample.time, sample.event)
    layers["time_out.bias"] += float(
        np.append(curve.times[curve.survival <= 0.5], cuts[-1]).min() / cuts[-1]
    )


TIME_WEIGHT = 0.5
N_MTLR = Recipe(
    MtlrNetwork,
    lambda inputs, intervals: {
        "first": (inputs, 128),
        "second": (128, 64),
        "third": (64, 32),
        "out": (32, intervals),
    },
    _start_at_kaplan_meier,
    possible_intervals,
    _mtlr_loss,
    dropout=0.3,
    l2=0.01,
    learning_rate=1e-4,
    batch=64,
    patience=300,
)
TWO_HEAD = Recipe(
    TwoHeadNetwork,
    lambda inputs, _: {
        "first": (inputs, 64),
        "second": (64, 32),
        "risk": (32, 16),
        "time": (32, 16),
        "risk_out": (16, 1),
        "time_out": (16, 1),
        "risk_direct": (inputs, 1),
        "time_direct": (inputs, 1),
    },
    _start_flat,
    _two_head_targets,
    _two_head_loss,
    dropout=0.2,
    l2=0.007,
    learning_rate=2e-3,
    batch=128,
    patience=100,
)
