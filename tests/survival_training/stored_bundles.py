"""Writes the stored forest and network bundles, tiny and from simulated patients, with their risks.

Run it only for a new format: python -m tests.survival_training.stored_bundles
"""

import json
from functools import partial
from pathlib import Path
from unittest.mock import patch

from core.bot import simulate as bot
from core.bot.protocol import PROTOCOL
from core.bundles import FORMAT_VERSION, zip_bundle
from core.survival.estimate import estimate
from core.survival.training import fitting, networks
from core.survival.training.protocol import Options
from core.survival.training.reading import training_cohort
from core.survival.training.study import Study
from core.tables import Table

FOLDER = Path(__file__).parents[1] / "fixtures"


def first_risks(model):
    found = estimate(model, model.reference.values[:3], [24, 84])
    return [found.low.tolist(), found.risk.tolist(), found.high.tolist()]


@patch.object(fitting, "RESAMPLES_FOR_RANGES", 2)
@patch.object(fitting, "grow_forest", partial(fitting.grow_forest, size=10))
@patch.object(networks, "MEMBERS", 1)
def main():
    cohort = training_cohort(Table.from_frame(bot.simulate(300)), PROTOCOL, bot.OUTCOME_COLUMNS)
    study, risks = Study(cohort, PROTOCOL, Options()), {}
    for kind in ("rsf", "deep", "n-mtlr"):
        inputs = ["figo_stage", "fertility_sparing", "tumour_size"]
        model = study.train(kind, study.everyone, inputs, ranges=True).model
        (FOLDER / f"{kind}-bundle-{FORMAT_VERSION}.zip").write_bytes(zip_bundle(model.bundle))
        risks[kind] = first_risks(model)
    (FOLDER / f"survival-risks-{FORMAT_VERSION}.json").write_text(json.dumps(risks) + "\n")


if __name__ == "__main__":
    main()
