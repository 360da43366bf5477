"""Example patients for the BOT calculator. They are made up."""

_COMMON = {"comorbidities": "no", "peritoneal_implants": "no"}
_CONSERVATIVE = {"complete_staging": "no", "omentectomy": "no", "lymphadenectomy": "no"}
_STAGED = {"complete_staging": "yes", "omentectomy": "yes", "lymphadenectomy": "yes"}

EXAMPLES: dict[str, dict[str, str]] = {
    "Age 29, stage I, fertility-sparing surgery": {
        "figo_stage": "I",
        "menopausal": "no",
        "fertility_sparing": "yes",
        "presenting_symptom": "medical examination",
        "histology": "serous",
        "ca19_9": "14",
        "he4": "52",
        "age": "29",
        "parous": "no",
    }
    | _COMMON
    | _CONSERVATIVE,
    "Age 58, stage I, radical surgery": {
        "figo_stage": "I",
        "menopausal": "yes",
        "fertility_sparing": "no",
        "presenting_symptom": "abdominal pain",
        "histology": "mucinous",
        "ca19_9": "22",
        "he4": "75",
        "age": "58",
        "parous": "yes",
    }
    | _COMMON
    | _STAGED,
    "Age 36, stage III, markers unknown": {
        "figo_stage": "III",
        "menopausal": "no",
        "fertility_sparing": "yes",
        "presenting_symptom": "abdominal pain",
        "histology": "serous",
        "age": "36",
        "parous": "yes",
    }
    | _COMMON
    | _STAGED
    | {"peritoneal_implants": "yes"},
}
