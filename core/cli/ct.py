"""gynrisk ct: measure one study or a manifest of them. The model commands are in ct_models."""

import argparse
from pathlib import Path
from typing import Any

from ..errors import InputError
from ..storage import write_atomically
from . import ct_models, ct_reader_study
from .console import emit, emit_json, progress_lines, say

MANIFEST_SUFFIXES = (".csv", ".tsv", ".txt", ".xlsx", ".xls")
IMAGE_HELP = "a DICOM folder, file or zip, or a NIfTI or NRRD file"
OUTLINE_HELP = "an RTSTRUCT, DICOM SEG, .seg.nrrd or label map"


def configure(parser: argparse.ArgumentParser) -> None:
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    measure = commands.add_parser("measure", help="size, density and radiomics of an outline")
    measure.add_argument("image", type=Path, help=f"{IMAGE_HELP}; or a manifest of cases")
    _add_outline_options(measure)
    measure.add_argument("--json", action="store_true", help="JSON instead of CSV")
    measure.add_argument("--no-radiomics", action="store_true", help="leave out the 129 features")
    measure.set_defaults(action=_measure)

    listing = commands.add_parser("list", help="the series and outlines in a study")
    listing.add_argument("files", type=Path, nargs="+", help=f"{IMAGE_HELP}, and any outlines")
    listing.set_defaults(action=_list)

    export = commands.add_parser("export", help="an outline as DICOM SEG or NIfTI")
    export.add_argument("image", type=Path, help=IMAGE_HELP)
    _add_outline_options(export)
    export.add_argument("--out", type=Path, required=True, help="a new .dcm or .nii.gz file")
    export.set_defaults(action=_export)

    ct_models.add_commands(commands)
    ct_reader_study.add_commands(commands)


def run(args: argparse.Namespace) -> int:
    return args.action(args)


def _add_outline_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--outline", type=Path, help=f"{OUTLINE_HELP} (default: among the images)")
    parser.add_argument("--roi", help="the outline's name or number, where there are several")
    parser.add_argument(
        "--series", help="the series' number or description, where there are several"
    )


def _measure(args: argparse.Namespace) -> int:
    if args.image.suffix.lower() in MANIFEST_SUFFIXES and not args.image.is_dir():
        return _measure_manifest(args)
    from ..ct.measure import measure
    from ..ct.reading.case import load_case

    case = load_case(args.image, args.outline, args.roi, args.series)
    measured = measure(*case, radiomics=not args.no_radiomics)
    for note in measured.notes:
        say(note)
    if args.json:
        emit_json(measured.as_json())
    else:
        _emit_rows([measured.as_row()])
    return 0


def _measure_manifest(args: argparse.Namespace) -> int:
    from dataclasses import replace

    from ..ct.manifest import read_manifest
    from ..ct.measure_many import measure_cases

    if args.outline:
        raise InputError("A manifest names its own outlines. Leave out --outline.")
    cases = [
        replace(case, roi=case.roi or args.roi, series=case.series or args.series)
        for case in read_manifest(args.image)
    ]
    results = measure_cases(cases, not args.no_radiomics, progress_lines())
    if args.json:
        emit_json([result.as_json() for result in results])
    else:
        _emit_rows([result.as_row() for result in results])
    if failed := [result for result in results if result.problem]:
        raise InputError(
            f"{len(failed):,} of {len(results):,} cases could not be measured; see the problem "
            f"column. The first, in row {failed[0].case.row}: {failed[0].problem}"
        )
    return 0


def _emit_rows(rows: list[dict[str, Any]]) -> None:
    import pandas as pd

    from ..spreadsheets import to_csv

    table = pd.DataFrame(rows)
    emit(to_csv(table.astype({name: "Int64" for name in table if name == "voxel_count"})))


def _list(args: argparse.Namespace) -> int:
    from ..ct.reading.study import scan

    study = scan(args.files, progress_lines(), need_image=False)
    lines = [f"series\t{series.label}" for series in study.series]
    lines += [f"outline\t{outline.name}" for outline in study.outlines]
    for line in lines:
        emit("".join(c if c.isprintable() or c == "\t" else " " for c in line).encode() + b"\n")
    for sentence in study.set_aside:
        say(sentence)
    return 0


def _export(args: argparse.Namespace) -> int:
    from ..ct.export import to_dicom_seg, to_nifti
    from ..ct.reading.case import load_case

    name = args.out.name.lower()
    if not name.endswith((".dcm", ".nii.gz")):
        raise InputError("--out must end in .dcm (DICOM SEG) or .nii.gz (NIfTI).")
    if args.out.exists():
        raise InputError(f"{args.out} already exists. Choose a new name.")
    volume, outline = load_case(args.image, args.outline, args.roi, args.series)
    content = to_dicom_seg(volume, [outline]) if name.endswith(".dcm") else to_nifti([outline])
    write_atomically(args.out, content)
    say(f"Wrote {args.out}.")
    return 0
