"""The CT second read: each backbone beside PyTorch and stock OpenVINO, a whole read, and the AUC.

The slow checks that the docs quote run apart: python -m benchmarks.ct_models precision, shuffled
or cohort, with an optional folder of cached features after the last two.
"""

import os
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from unittest.mock import patch

import numpy as np
import psutil
import timm
import torch
from safetensors.torch import save_file
from scipy import ndimage
from sklearn.metrics import roc_auc_score

from benchmarks.harness import GYNRISK, Timing, command_seconds, median_seconds, test_data
from core.ct.export import image_to_nifti, to_nifti
from core.ct.models.backbones import BACKBONES
from core.ct.models.cases import manifest_cases
from core.ct.models.model import load_model
from core.ct.models.reading import read
from core.ct.models.settings import TrainingSettings
from core.ct.models.slices.networks import load_network
from core.ct.models.slices.runtime import convert, openvino, runtime
from core.ct.models.teaching import PATIENTS, phantom_cases
from core.ct.models.training import train
from core.ct.models.voi import SOFT_TISSUE_WINDOW, Voi
from core.ct.models.weights import FOLDER_VARIABLE, has_weights, require_weights
from core.ct.reading.case import load_case
from core.ct.volume import Grid, Outline, Volume
from core.metrics import auc

Study = tuple[Volume, Outline]


def run() -> list[Timing]:
    small, large = _sarcoma("003"), _sarcoma("029")
    studies = {
        "real VOI, 20 slices": small,
        "real VOI, 34 slices": large,
        "that VOI resliced to 60": _resliced(*large, 60),
        "that VOI resliced to 128": _resliced(*large, 128),
    }
    timings, eager_seconds = [], {}
    with tempfile.TemporaryDirectory() as folder:
        for name in BACKBONES:
            seeded = {} if has_weights(name) else {FOLDER_VARIABLE: _seeded_weights(name, folder)}
            with patch.dict(os.environ, seeded):
                eager_seconds[name], rows = _backbone(name, studies, bool(seeded))
            timings += rows
        return [*timings, *_whole_read(studies, eager_seconds), _command(Path(folder)), *_auc()]


def _sarcoma(number: str) -> Study:
    folder = test_data() / "ct" / "sts-mim-rtstruct" / "nifti" / f"STS_{number}"
    return load_case(folder / "CT_image.nii.gz", folder / "CT_mask.nii.gz")


def _resliced(volume: Volume, outline: Outline, count: int) -> Study:
    hu, mask = volume.hu[outline.box[0]], outline.mask[outline.box[0]]
    factor, (step_mm, *pixel_mm) = count / len(hu), volume.grid.spacing_mm
    grid = Grid((count, *hu.shape[1:]), (step_mm / factor, *pixel_mm))
    hu, mask = (
        ndimage.zoom(one, (factor, 1, 1), order=order) for one, order in ((hu, 1), (mask, 0))
    )
    return Volume(hu, grid), Outline(outline.name, mask, grid)


def _seeded_weights(name: str, folder: str) -> str:
    """Speed does not depend on the weights' values."""
    torch.manual_seed(0)
    options = {"mlp_ratio": 0.01} if name == "vgg19" else {}  # its dense layers are never run
    model = timm.create_model(BACKBONES[name].timm_name, **options)
    save_file(model.state_dict(), Path(folder) / f"{name}.safetensors")
    return folder


def _backbone(name: str, studies: dict[str, Study], seeded: bool) -> tuple[float, list[Timing]]:
    """The peers run all 128 positions, as the paper does, so their time is the same for any VOI."""
    side = BACKBONES[name].side
    frames = Voi.cut(*studies["that VOI resliced to 128"]).frames(SOFT_TISSUE_WINDOW, side)
    eager, stock = (
        load_network(name, require_weights(name)),
        openvino.compile_model(convert(name), "CPU"),
    )
    eager.pooled(frames[:2]), stock(frames[:1]), runtime(name).maps(frames[:4])
    once = partial(median_seconds, repeats=1, warm_up=False)
    eager_seconds = once(lambda: [eager.pooled(batch) for batch in np.split(frames, 16)])
    stock_seconds = once(lambda: [stock(frame[None])[1] for frame in frames])

    def ours(study: Study) -> np.ndarray:
        return runtime(name).maps(Voi.cut(*study).frames(SOFT_TISSUE_WINDOW, side))

    timings = []
    for size, study in studies.items():
        seconds = once(partial(ours, study))
        note = f"{eager_seconds / seconds:.1f}× PyTorch eager ({eager_seconds:.1f} s)"
        timings.append(
            Timing(
                f"CT slices, {BACKBONES[name].label}",
                "Python",
                size,
                seconds,
                "stock OpenVINO, 128 slices",
                stock_seconds,
                note + ("; seeded weights" if seeded else ""),
            )
        )
    return eager_seconds, timings


def _whole_read(studies: dict[str, Study], eager_seconds: dict[str, float]) -> list[Timing]:
    """With its ranges lifted, the teaching model does all its work on a sarcoma too."""
    bundle = load_model("ct-teaching").bundle
    model = load_model(replace(bundle, settings=bundle.settings | {"ranges": {}}))
    return [
        Timing(
            "CT second read, two backbones and the ensemble",
            "Python",
            size,
            median_seconds(partial(read, model, *studies[size], teaching=True), 3, warm_up=False),
            "the backbones alone in PyTorch eager",
            sum(eager_seconds[name] for name in model.backbones),
        )
        for size in ("real VOI, 34 slices", "that VOI resliced to 60")
    ]


def _command(folder: Path) -> Timing:
    volume, outline = phantom_cases(2, seed=7)[-1].load()
    (folder / "image.nii.gz").write_bytes(image_to_nifti(volume))
    (folder / "outline.nii.gz").write_bytes(to_nifti([outline]))
    words = [
        "ct",
        "read",
        "ct-teaching",
        folder / "image.nii.gz",
        "--outline",
        folder / "outline.nii.gz",
    ]
    peak = 0
    with psutil.Popen([*GYNRISK, *map(str, words)], stdout=subprocess.DEVNULL) as process:
        while process.poll() is None:
            with suppress(psutil.Error):
                peak = max(peak, process.memory_info().rss)
            time.sleep(0.01)
    return Timing(
        "CT second read, two backbones and the ensemble",
        "command line",
        f"phantom, {len(Voi.cut(volume, outline).hu)} slices",
        command_seconds(*words, repeats=2),
        note=f"peak memory {peak / 1e9:.1f} GB",
    )


def _auc() -> list[Timing]:
    random, timings = np.random.default_rng(0), []
    for count in (500_000, 5_000_000):
        outcome = random.random(count) < 0.02
        score = random.normal(outcome)
        ours, theirs = (
            median_seconds(partial(f, outcome, score), 3, warm_up=False)
            for f in (auc, roc_auc_score)
        )
        peer = "scikit-learn, without an interval"
        timings.append(
            Timing("AUC with DeLong's interval", "Python", f"{count:,} rows", ours, peer, theirs)
        )
    return timings


def precision() -> None:
    """How far any classifier's probability moves between reduced and full precision."""
    model, gaps = load_model("ct-teaching"), []
    for case in phantom_cases(14, seed=9):
        volume, outline = case.load()
        reads = [
            read(model, volume, outline, known_tumour=True, full_precision=full)
            for full in (False, True)
        ]
        reduced, full = (
            [
                vote.probability
                for one in result.networks
                for answer in one.answers.values()
                for vote in answer.votes
            ]
            for result in reads
        )
        gaps += np.abs(np.subtract(reduced, full)).tolist()
    print(f"{len(gaps)} probabilities: median gap {np.median(gaps):.4f}, largest {max(gaps):.4f}")


def shuffled(cache: Path | None = None) -> None:
    """Train on the lung nodules with their labels shuffled."""
    cases, _ = manifest_cases(test_data() / "ct" / "lidc-nodules" / "manifest.csv")
    diagnoses = np.random.default_rng(0).permutation([case.diagnosis for case in cases]).tolist()
    cases = [replace(case, diagnosis=one) for case, one in zip(cases, diagnoses, strict=True)]
    for result in train(cases, cache=cache).bundle.validation:
        print(f"{result['title']}: {result['text']}")


def cohort(cache: Path | None = None) -> None:
    """Train one backbone, for both endpoints, on a cohort of the slice paper's size."""
    cases, start = phantom_cases(PATIENTS), time.perf_counter()
    train(cases, TrainingSettings(ensemble=False), cache=cache)
    seconds = time.perf_counter() - start
    print(f"{len(cases)} VOIs: {seconds:.0f} s, {time.process_time():.0f} s of CPU")


if __name__ == "__main__":
    checks = {check.__name__: check for check in (precision, shuffled, cohort)}
    checks[sys.argv[1]](*map(Path, sys.argv[2:]))
