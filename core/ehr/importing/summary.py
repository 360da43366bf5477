"""A dataset's import report."""

import pandas as pd

from ...reports import Block, Bullets, Grid, Heading, Report, Text
from ..dataset import Dataset
from ..model import population_rule
from ..records import to_dates
from ..variables import BIRTH, FEMALE, GROUP_LABELS, MALE

FATES = ("used", "unmapped", "invalid", "duplicate")


def row_totals(dataset: Dataset) -> dict[str, int]:
    tables = (dataset.import_report or {}).get("tables", [])
    return {name: sum(table[name] for table in tables) for name in ("rows", *FATES)}


def rows_sentence(dataset: Dataset) -> str:
    totals = row_totals(dataset)
    fates = ", ".join(f"{totals[fate]:,} {fate}" for fate in FATES)
    return f"Read {totals['rows']:,} rows as {dataset.source}: {fates}."


def import_report(dataset: Dataset) -> Report:
    variables, having = dataset.variables, dataset.patients_by_code
    blocks: list[Block] = [
        Text(
            f"{dataset.patients:,} patients, of whom {dataset.scorable:,} can be scored, from "
            f"{to_dates(dataset.first_day)} to {to_dates(dataset.last_day)}. "
            f"{variables.outcome.label}: {having[variables.outcome.code]:,}.",
            "lead",
        ),
        Text(population_rule(variables), "small"),
    ]
    if dataset.simulated:
        blocks.append(Text("These records are simulated: they can train only a teaching model."))
    if unborn := dataset.patients - having[BIRTH]:
        blocks.append(Text(f"{unborn:,} patients have no usable date of birth.", "warning"))
    if variables.sex != "any" and (unsexed := dataset.patients - having[FEMALE] - having[MALE]) > 0:
        advice = "Add it, or state that all are female (--all-female)."
        blocks.append(Text(f"{unsexed:,} patients have no recorded sex. {advice}", "warning"))
    if account := dataset.import_report:
        blocks += [Heading("Rows"), Text(rows_sentence(dataset)), _grid(account["tables"])]
        blocks += [Bullets(account["notes"])] if account["notes"] else []
        if account["invalid"]:
            blocks += [Heading("Invalid rows"), _grid(account["invalid"])]
        if account["unmapped"]:
            blocks += [
                Heading("Unmapped codes"),
                Text("The commonest. If one is an input under a local code, add it to a code map."),
                _grid(account["unmapped"]),
            ]
    found = [
        {
            "variable": variable.label,
            "group": GROUP_LABELS.get(variable.group, "Ends scoring"),
            "patients": having[variable.code],
            "events": dataset.events_by_code[variable.code],
        }
        for variable in variables.items
    ]
    return Report("Import report", None, [*blocks, Heading("Variables found"), _grid(found)])


def _grid(rows: list[dict[str, object]]) -> Grid:
    frame = pd.DataFrame(rows).map(lambda cell: f"{cell:,}" if isinstance(cell, int) else cell)
    return Grid(frame.rename(columns=str.capitalize))
