"""gynrisk recalibrate: fit a model's level of risk to a cohort, giving a site model."""

import argparse
from pathlib import Path

from ..bundles import save_bundle
from ..reports import to_html
from ..storage import atomic_folder, require_vacant
from ..survival.evaluation.recalibration import recalibrate
from .cohorts import emit_report
from .console import emit_json, progress_lines, say
from .validate import add_model_and_cohort, model_and_cohort


def configure(parser: argparse.ArgumentParser) -> None:
    add_model_and_cohort(parser)
    parser.add_argument(
        "--out", required=True, type=Path, metavar="DIR", help="a new folder for the bundle"
    )


def run(args: argparse.Namespace) -> int:
    require_vacant(args.out)
    result = recalibrate(*model_and_cohort(args), progress_lines())
    with atomic_folder(args.out) as staged:
        save_bundle(result.bundle, staged)
        (staged / "report.html").write_bytes(to_html(result.report))
    say(f"Wrote the bundle, with report.html, to {args.out}.")
    if args.json:
        emit_json(result.results)
    else:
        emit_report(result.report, whole=False)
    return 0
