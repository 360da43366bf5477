"""Writes krippendorff_alpha.json with the krippendorff package, which GynRisk does not need."""

import json
from importlib.metadata import version
from pathlib import Path

import krippendorff
import numpy as np

generator = np.random.default_rng(4)
examples = []
for readers, cases, answers, missing in (
    (2, 30, 2, 0),
    (3, 56, 2, 0),
    (5, 40, 2, 0.2),
    (4, 25, 6, 0.4),
):
    shared = generator.integers(answers, size=cases)
    own = generator.integers(answers, size=(readers, cases))
    ratings = np.where(generator.random(own.shape) < 0.7, shared, own).astype(float)
    ratings[generator.random(own.shape) < missing] = np.nan
    examples.append(
        {
            "ratings": [
                "".join("." if np.isnan(r) else str(int(r)) for r in row) for row in ratings
            ],
            "alpha": krippendorff.alpha(ratings, level_of_measurement="nominal"),
        }
    )
result = {"krippendorff": version("krippendorff"), "examples": examples}
Path(__file__).with_suffix(".json").write_text(json.dumps(result, indent=1) + "\n")
