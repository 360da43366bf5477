"""The inputs of the published cervical models, and the patients they refuse."""

from dataclasses import replace

from ..fields import Choice, Number, Unit
from ..staging import stage_spellings
from ..survival.model import Outcome
from ..survival.rules import Rule

HORIZONS_MONTHS = (12, 36, 60)
OUTCOMES = {
    "pfs": Outcome(
        "progression or death from cervical cancer",
        "Progression-free survival",
        "free of progression",
        "diagnosis",
        shown_as_risk=False,
    ),
    "os": Outcome("death from any cause", "Overall survival", "alive", "diagnosis", False),
}
POPULATION = (
    "For women with newly diagnosed invasive cervical cancer, stage I to IV. Not for preinvasive "
    "disease, sarcoma, a metastasis to the cervix or recurrent cancer."
)

_NODE_POSITIVE = stage_spellings("III", "C C1 C2 Cr Cp C1r C1p C2r C2p", bare=False)
_STAGE = Choice(
    name="figo_stage",
    label="FIGO stage",
    levels=("I", "II", "III", "IV"),
    filler=("stage", "figo", "nos"),
    spellings={
        "I": stage_spellings("I", "A A1 A2 B B1 B2 B3"),
        "II": stage_spellings("II", "A A1 A2 B"),
        "III": stage_spellings("III", "A B"),
        "IV": stage_spellings("IV", "A B"),
    },
)
LOCAL_STAGE = replace(
    _STAGE,
    name="local_stage",
    label="Stage by local extent",
    levels=("I", "II", "III"),
    aliases=("local_extent",),
    help="Stage IIIC is scored by its local extent. Nodes are not in the model, so the estimate "
    "is likely to be too favourable.",
)
FIGO_STAGE = replace(
    _STAGE,
    required=True,
    aliases=("stage", "figo", "clinical_stage", "figo_2014", "figo_2009", "figo_2018"),
    help="FIGO 2014 or 2018. For IIIC, give the stage by local extent too.",
    refusals={
        "is set by nodes, which are not in the model: give the stage by local extent too "
        "(in a table, in a column local_stage)": _NODE_POSITIVE,
        "is preinvasive disease, which the model does not cover": ("0", "CIS", "in situ", "Tis"),
    },
    instead=LOCAL_STAGE,
    instead_for=_NODE_POSITIVE,
)
HISTOLOGY = Choice(
    name="histology",
    label="Histology",
    levels=("squamous", "adenocarcinoma", "adenosquamous", "other"),
    aliases=("histological_type", "histologic_type", "histologic_diagnosis", "histotype"),
    filler=(
        *("cervical", "cervix", "endocervical", "endocervix", "cell", "carcinoma", "invasive"),
        *("type", "of", "the", "usual", "mucinous", "endometrioid", "nos"),
    ),
    spellings={
        "squamous": ("scc", "keratinizing squamous", "non-keratinizing squamous"),
        "adenocarcinoma": ("adeno", "adc"),
        "other": ("others", "small cell", "neuroendocrine", "undifferentiated"),
    },
    refusals={
        "is not covered: the study left out sarcomas and preinvasive disease": (
            *("sarcoma", "leiomyosarcoma", "adenosarcoma", "rhabdomyosarcoma"),
            *("in situ", "adenocarcinoma in situ", "squamous in situ", "ais", "cin3", "hsil"),
        )
    },
)
PRIMARY_TREATMENT = Choice(
    name="primary_treatment",
    label="Primary treatment",
    levels=("hysterectomy", "radiotherapy", "chemotherapy", "none"),
    aliases=("treatment", "initial_treatment"),
    is_treatment=True,
    filler=("primary", "radical", "simple", "total", "definitive", "concurrent", "systemic"),
    spellings={
        "radiotherapy": (
            *("radiation", "radiation therapy", "rt", "crt", "ccrt"),
            *("chemoradiation", "chemoradiotherapy"),
        ),
        "chemotherapy": ("chemo", "chemotherapy alone"),
        "none": ("no treatment", "untreated", "supportive care", "best supportive care"),
    },
    refusals={
        "is not covered: the model knows no surgery but hysterectomy": (
            "cone",
            "cone biopsy",
            "conisation",
            "conization",
            "leep",
            "lletz",
            "trachelectomy",
        )
    },
    given=("figo_stage",),
    help="The first treatment, given or planned; chemoradiation counts as radiotherapy. Treatment "
    "follows how ill a woman is, so changing this entry does not show a treatment's effect.",
)
HEART_RATE = Number(
    name="heart_rate",
    label="Heart rate",
    units=(Unit("beats/min", spellings=("bpm", "/min", "1/min")),),
    low=30,
    high=200,
    decimals=0,
    aliases=("pulse", "pulse_rate"),
    help="At rest, at diagnosis.",
)
BUN = Number(
    name="bun",
    label="Blood urea nitrogen",
    units=(
        Unit("mg/dL"),
        Unit("mmol/L", 2.8014, columns=("urea mmol/L",)),
        Unit("mg/dL urea", 0.46646, columns=("urea mg/dL",)),
    ),
    low=1,
    high=150,
    aliases=("urea_nitrogen",),
    help='BUN is not urea. For urea in mg/dL choose "mg/dL urea"; in mmol/L the two are equal.',
)
CREATININE = Number(
    name="creatinine",
    label="Creatinine",
    units=(Unit("mg/dL"), Unit("µmol/L", 1 / 88.4, spellings=("umol/L", "micromol/L"))),
    low=0.1,
    high=15,
    decimals=2,
    aliases=("serum_creatinine", "creat"),
)
ALBUMIN = Number(
    name="albumin",
    label="Albumin",
    units=(Unit("g/dL"), Unit("g/L", 0.1)),
    low=1,
    high=6.5,
    aliases=("serum_albumin", "alb"),
)
PLATELETS = Number(
    name="platelets",
    label="Platelets",
    units=(
        Unit(
            "10^9/L", spellings=("x10^9/L", "10e9/L", "10^3/µL", "10^3/uL", "K/uL", "K/µL", "/nL")
        ),
        Unit("/µL", 0.001, spellings=("/uL", "/mm3")),
    ),
    low=10,
    high=2000,
    decimals=0,
    aliases=("platelet", "platelet_count", "plt"),
)

FIELDS = (
    FIGO_STAGE,
    HISTOLOGY,
    PRIMARY_TREATMENT,
    HEART_RATE,
    BUN,
    CREATININE,
    ALBUMIN,
    PLATELETS,
)

_KIDNEY = (
    "With impaired kidney function the model needs both creatinine and blood urea nitrogen, "
    "because their terms offset each other. Give both."
)
# These follow from the published formula, so they stay with it when it is recalibrated.
RULES = (
    Rule(
        "The model has no estimate for stage I or II without hysterectomy or radiotherapy (after "
        "a cone biopsy, say). In the study such women mostly had advanced disease, so the formula "
        "would be far too pessimistic.",
        levels={"figo_stage": ["I", "II"], "primary_treatment": ["chemotherapy", "none"]},
    ),
    Rule(_KIDNEY, above={"creatinine": 1.5}, unknown=["bun"]),
    Rule(_KIDNEY, above={"bun": 40}, unknown=["creatinine"]),
    Rule(
        "Primary hysterectomy is unusual in stage III or IV, so the estimate is likely to be too "
        "favourable.",
        refuses=False,
        levels={"figo_stage": ["III", "IV"], "primary_treatment": ["hysterectomy"]},
    ),
    Rule(
        "The model does not tell untreated women from those on chemotherapy (nor, for overall "
        "survival, radiotherapy), so the estimate is likely to be too favourable.",
        refuses=False,
        levels={"primary_treatment": ["none"]},
    ),
    Rule(
        "The model lowers the risk as creatinine rises, which holds only as an offset to blood "
        "urea nitrogen. With impaired kidney function the estimate is unreliable.",
        refuses=False,
        above={"creatinine": 1.5},
    ),
)
