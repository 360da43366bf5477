import csv
import io
import json

import pandas as pd
import pytest

from core.ct.manifest import read_manifest
from core.errors import InputError
from tests.ct_core import studies as s


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("case")
    slices = s.ct_slices()
    structures = s.rtstruct({"=Left": s.ball_contours(slices)})
    (folder / "study.zip").write_bytes(s.zipped(s.uploads(*slices, structures)).data)
    (folder / "nifti").mkdir()
    s.saved(s.itk_image(), folder / "nifti/image.nii.gz")
    s.saved(s.itk_image(values=s.ovary_labels), folder / "nifti/labels.nii.gz")
    return folder


def rows(text):
    return list(csv.DictReader(io.StringIO(text)))


def test_one_study_as_json(cli, folder):
    image, labels = folder / "nifti/image.nii.gz", folder / "nifti/labels.nii.gz"
    result = cli("ct", "measure", image, "--outline", labels, "--roi", "1", "--json")
    found = json.loads(result.out)
    assert (result.status, result.err) == (0, "")
    assert found["volume_ml"] == pytest.approx(s.LEFT_ML, rel=0.03)
    assert found["longest_axial_mm"] == pytest.approx(20, abs=1)
    assert found["mean_hu"] == s.LEFT_HU and len(found["radiomics"]) == 129


def test_csv_keeps_a_structures_name_as_text(cli, folder):
    (row,) = rows(cli("ct", "measure", folder / "study.zip", "--no-radiomics").out)
    assert row["roi"] == "'=Left" and "log_mean" not in row


def test_bad_input_gives_one_line_and_no_result(cli, folder):
    result = cli("ct", "measure", folder / "nifti")
    assert (result.status, result.out, result.err.count("\n")) == (1, "", 1)
    assert "several outlines" in result.err


def test_a_manifest_keeps_the_place_of_each_bad_row(cli, folder):
    (folder / "cases.csv").write_text(
        "Patient ID;Image;Mask;ROI\n"
        "001;absent.nii;nifti/labels.nii.gz;1\n"
        "002;nifti\\image.nii.gz;nifti/labels.nii.gz;2.0\n"
        "003;;nifti/labels.nii.gz;1\n"
        "004;study.zip;study.zip;\n"
    )
    result = cli("ct", "measure", folder / "cases.csv")
    table = rows(result.out)
    assert result.status == 1 and "2 of 4 cases" in result.err
    assert [row["patient_id"] for row in table] == ["001", "002", "003", "004"]
    assert [row["median_hu"] for row in table] == ["", "-100.0", "", "300.0"]
    assert "no file" in table[0]["problem"] and table[2]["problem"] == "Row 4 has no image."
    listed = json.loads(cli("ct", "measure", folder / "cases.csv", "--json").out)
    assert [bool(case["problem"]) for case in listed] == [True, False, True, False]


def test_manifest_columns(tmp_path):
    frame = pd.DataFrame(
        {"id": [7], "image": ["a"], "outline": ["b"], "Label": [1], "CA 125": [35.5]}
    )
    frame.to_excel(tmp_path / "cases.xlsx", index=False)
    (case,) = read_manifest(tmp_path / "cases.xlsx", required=["label"])
    assert (case.patient_id, case.image) == ("7", tmp_path / "a")
    assert case.cells == {"label": "1", "ca_125": "35.5"}
    with pytest.raises(InputError, match="no column age"):
        read_manifest(tmp_path / "cases.xlsx", required=["age"])
    (tmp_path / "twice.csv").write_text("patient_id,image,outline,outline\n1,a,b,c\n")
    with pytest.raises(InputError, match="more than one column outline"):
        read_manifest(tmp_path / "twice.csv")


def test_list(cli, folder):
    assert (
        cli("ct", "list", folder / "study.zip").out
        == "series\tSeries 2, 25 slices\noutline\t=Left\n"
    )
    assert cli("ct", "list", folder / "nifti/labels.nii.gz").out.count("outline\t") == 2


@pytest.mark.parametrize("name", ["out.dcm", "out.nii.gz"])
def test_an_export_measures_the_same_and_overwrites_nothing(cli, folder, tmp_path, name):
    study, out = folder / "study.zip", tmp_path / name
    assert cli("ct", "export", study, "--out", out).status == 0
    assert cli("ct", "measure", study, "--outline", out).out == cli("ct", "measure", study).out
    assert "already exists" in cli("ct", "export", study, "--out", out).err
