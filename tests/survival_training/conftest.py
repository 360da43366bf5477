import json
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest


@pytest.fixture(scope="session")
def r():
    """What R gave: see tests/reference/survival_training.R."""
    path = Path(__file__).parents[1] / "reference" / "survival_training.json"
    return json.loads(path.read_text())


@pytest.fixture(scope="session")
def gbsg():
    """The breast cancer trial that the R script used, as the same matrix."""
    from lifelines.datasets import load_gbsg2

    raw = load_gbsg2()
    columns = [
        raw.horTh == "yes", raw.age, raw.menostat == "Post", raw.tsize,
        raw.tgrade == "II", raw.tgrade == "III", raw.pnodes, raw.progrec, raw.estrec,
    ]  # fmt: skip
    return SimpleNamespace(
        x=np.column_stack(columns).astype(float),
        time=np.ceil(raw.time.to_numpy() / 30.4375),
        event=raw.cens.to_numpy() == 1,
        nodes=raw.pnodes.to_numpy(),
        grade=raw.tgrade.to_numpy(),
        names=["therapy", "age", "post", "tsize", "grade", "pnodes", "progrec", "estrec"],
        groups=[np.array(group) for group in ([0], [1], [2], [3], [4, 5], [6], [7], [8])],
    )


@pytest.fixture(scope="session")
def sample(gbsg):
    from core.survival.training.sample import Sample

    order = np.argsort(gbsg.time, kind="stable")
    return Sample(gbsg.x[order], gbsg.time[order], gbsg.event[order], tuple(gbsg.groups))
