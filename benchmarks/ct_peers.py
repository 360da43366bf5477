"""The radiomics peers, each run by a Python that has it: ct_peers.py mirp|pictologics IMAGE MASK.

Both are given GynRisk's settings and the smallest feature families that hold its 129 features.
"""

import json
import os
import statistics
import sys
import time
from itertools import product

BANDS = ["".join(letters) for letters in product("LH", repeat=3)]


def mirp(image: str, mask: str) -> dict[str, float]:
    from mirp import extract_features

    (table,) = extract_features(
        image=image,
        mask=mask,
        image_modality="ct",
        new_spacing=1.0,
        spline_order=1,
        anti_aliasing=False,
        base_feature_families=["statistical", "intensity_histogram", "glcm"],
        glcm_spatial_method="3d_average",
        base_discretisation_method="fixed_bin_size",
        base_discretisation_bin_width=25.0,
        filter_kernels=["separable_wavelet", "laplacian_of_gaussian"],
        separable_wavelet_families="coif1",
        separable_wavelet_set=BANDS,
        separable_wavelet_rotation_invariance=False,
        laplacian_of_gaussian_sigma=1.5,
        response_map_feature_families=["statistical", "intensity_histogram"],
        response_map_discretisation_n_bins=32,
    )
    return table.select_dtypes("number").iloc[0].to_dict()


def pictologics(image: str, mask: str) -> dict[str, float]:
    # Compiling every kernel takes minutes. Those that are used compile in the untimed first lap.
    os.environ["PICTOLOGICS_DISABLE_WARMUP"] = "1"
    from pictologics import RadiomicsPipeline, load_image

    def step(name: str, **params: object) -> dict[str, object]:
        return {"step": name, "params": params}

    resample = step("resample", new_spacing=(1.0, 1.0, 1.0), round_intensities=True)
    plain = [
        step("discretise", method="FBS", bin_width=25, min_val=-1000),
        step("extract_features", families=["intensity", "histogram", "glcm"]),
    ]
    filtered = [
        step("discretise", method="FBN", n_bins=32),
        step("extract_features", families=["intensity", "histogram"]),
    ]
    configurations = {"plain": plain, "log": [step("filter", type="log", sigma_mm=1.5), *filtered]}
    for band in BANDS:
        wavelet = step("filter", type="wavelet", wavelet="coif1", decomposition=band)
        configurations[band] = [wavelet, *filtered]
    pipeline = RadiomicsPipeline()
    for name, steps in configurations.items():
        pipeline.add_config(name, [resample, *steps])
    loaded, laps = (load_image(image), load_image(mask)), []
    for _ in range(6):
        start = time.perf_counter()
        results = pipeline.run(*loaded, config_names=list(configurations))
        laps.append(time.perf_counter() - start)
    assert all(features.notna().sum() >= 12 for features in results.values())
    return {"warm_seconds": statistics.median(laps[1:])}


if __name__ == "__main__":
    print(json.dumps({"mirp": mirp, "pictologics": pictologics}[sys.argv[1]](*sys.argv[2:])))
