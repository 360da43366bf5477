"""From a source's codes to variables: ICD by prefix, others exactly, and a site's own map."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from ..variables import (
    BIRTH,
    DEATH,
    FEMALE,
    MALE,
    PATIENT_CODES,
    PREFIX_SYSTEMS,
    RECORD_END,
    RECORD_START,
    CodeList,
    Variable,
    Variables,
)

# The first pattern found in a system's name or address says which system it is.
_SYSTEMS = {
    "icd10pcs": "icd10pcs|icd10proc|procedureicd10|cmsgovmedicarecodingicd10",
    "icd9proc": "icd9proc|icd9pcs|procedureicd9",
    "icd10": "icd10|cie10|cim10",
    "icd9": "icd9|cie9",
    "icd": "^icd$|^diagnosis$|^diagnosisicd$",
    "loinc": "loinc",
    "snomed": "snomed|^sct$",
    "omop": "^omop$",
    "nucc": "nucc",
}
# Without a system, only a code whose shape leaves no doubt is read. Three to five bare digits
# could be ICD-9 or a local code, so they need to be named as a diagnosis.
_SHAPES = {
    "loinc": r"\d{1,6}-\d",
    "icd9": r"\d{3}\.\d{1,2}|V\d{2}\.?\d{0,2}",
    "icd10": r"[A-Z]\d[0-9A-Z](\.?[0-9X][0-9A-Z]{0,3})?[-+*†]?",
    "snomed": r"\d{7,18}",
}
# Where a variable's own name counts as a code. MEDICATION//Iron is not a test for iron.
_NAMING_SYSTEMS = {"", "name", "local", "lab", "symptom", "diagnosis", "chronic", "visit"}
_NAMING_SYSTEMS |= {"specialty", "outcome", "stop"}
_PATIENT_WORDS = {
    BIRTH: ("birth", "born", "dob", "date of birth", "birth date"),
    DEATH: ("death", "died", "date of death", "death date"),
    FEMALE: ("female", "sex f", "sex female", "sex w", "sex woman", "gender f", "gender female"),
    MALE: ("male", "sex m", "sex male", "sex man", "gender m", "gender male"),
    RECORD_START: ("registered",),
    RECORD_END: ("deregistered",),
}


@dataclass(frozen=True)
class Match:
    """What a source code means. `worth` converts a lab's units; `unit` is one the code implies."""

    code: str
    variable: Variable | None = None
    worth: Mapping[str, float] | None = None
    unit: str | None = None


def plain(text: str) -> str:
    """Lower case with only letters and digits, for comparing names."""
    return re.sub(r"[\W_]+", "", text.casefold())


class CodeBook:
    """Looks up source codes. `site_map` gives a site's code its meaning and perhaps a unit."""

    def __init__(
        self, variables: Variables, site_map: Mapping[str, tuple[str, str | None]] | None = None
    ) -> None:
        self._site_map = {code.casefold(): entry for code, entry in (site_map or {}).items()}
        self._listed: dict[tuple[str, str], Match] = {}
        for code in PATIENT_CODES:
            for word in (code, *_PATIENT_WORDS.get(code, ())):
                self._listed["names", plain(word)] = Match(code)
        for variable in variables.items:
            own = CodeList({"names": (variable.name, variable.label)}, variable.sources[0].worth)
            for source in (own, *variable.sources):
                match = Match(variable.code, variable, source.worth)
                for system, codes in source.codes.items():
                    for code in codes:
                        key = plain(code) if system == "names" else code
                        self._listed.setdefault((system, key), match)

    def find(self, candidates: Iterable[tuple[str, str]]) -> Match | None:
        """The meaning of the first of a row's (system, code) pairs that has one."""
        return next(filter(None, (self._find(*pair) for pair in candidates)), None)

    def _find(self, system: str, code: str) -> Match | None:
        code = code.strip()
        keys = [f"{system}//{code}", code]
        named_system, inner, unit = _split_meds_code(code)
        if named_system:
            system, code = named_system, inner
            keys += [code] if system == "LAB" else []
        entry = next(filter(None, (self._site_map.get(key.casefold()) for key in keys)), None)
        if entry:
            (system, code, _), unit = _split_meds_code(entry[0]), unit or entry[1]
        match = self._standard(system, code)
        return Match(match.code, match.variable, match.worth, unit) if match else None

    def _standard(self, system_name: str, code: str) -> Match | None:
        name, upper = plain(system_name), code.upper()
        system = next((key for key, words in _SYSTEMS.items() if re.search(words, name)), None)
        if "family" in name:
            return None
        if name in _NAMING_SYSTEMS and (match := self._listed.get(("names", plain(code)))):
            return match
        if system == "icd" and re.fullmatch(r"\d{3,5}", code):
            system = "icd9"
        elif system == "icd" or (system is None and name in ("", "lab")):
            system = next((key for key, form in _SHAPES.items() if re.fullmatch(form, upper)), None)
        if system not in PREFIX_SYSTEMS:
            return self._listed.get((system or "", upper))
        undotted = re.sub(r"[^0-9A-Z]", "", upper)[:8]
        prefixes = (undotted[:length] for length in range(len(undotted), 0, -1))
        return next(filter(None, (self._listed.get((system, start)) for start in prefixes)), None)


def _split_meds_code(text: str) -> tuple[str, str, str | None]:
    """System, code and unit of `LAB//718-7//g/dL`, `DIAGNOSIS//ICD//10//C56`, `LOINC/718-7`..."""
    parts = text.split("//")
    if len(parts) == 1:
        known = re.fullmatch(r"(?i)(LOINC|SNOMED\w*|ICD-?(?:9|10)\w*)[/:](.+)", text)
        return (known[1], known[2], None) if known else ("", text, None)
    if parts[0] in ("LAB", "LOINC"):
        unit = parts[2] if len(parts) > 2 and parts[2] != "UNK" else None
        return parts[0], parts[1], unit
    if parts[0] in ("GENDER", "SEX"):
        return "", text, None
    return " ".join(parts[:-1]), parts[-1], None
