"""Laboratory units: UCUM and the usual typed spellings, and exact factors between them."""

import re
import unicodedata
from collections.abc import Mapping

_PREFIXES = {"": 1.0, "k": 1e3, "d": 1e-1, "m": 1e-3, "u": 1e-6, "mc": 1e-6, "n": 1e-9, "p": 1e-12}
_PREFIXES["f"] = 1e-15
_BASES = {"g": ("mass", 1.0), "mol": ("moles", 1.0), "eq": ("charge", 1.0), "l": ("volume", 1.0)}
_BASES |= {"u": ("activity", 1.0), "iu": ("activity", 1.0), "ui": ("activity", 1.0)}
_BASES["kat"] = ("activity", 6e7)

_Reading = tuple[str, float]  # The kind of quantity, and its size in that kind's base unit.
_ATOMS: dict[str, _Reading] = {
    prefix + base: (kind, scale * size)
    for prefix, scale in _PREFIXES.items()
    for base, (kind, size) in _BASES.items()
}
_ATOMS |= {"mm3": ("volume", 1e-6), "cumm": ("volume", 1e-6), "um3": ("volume", 1e-15)}
_ATOMS["%"] = ("volume/volume", 0.01)
_COUNTS = {"": 1.0, "cells": 1.0, "k": 1e3, "thou": 1e3, "m": 1e6, "mil": 1e6, "g": 1e9, "t": 1e12}


def _spelling(unit: str) -> str:
    """One spelling for the many ways in which a unit is typed."""
    text = re.sub(r"10(?=[³⁶⁹¹])", "10*", unit)
    text = unicodedata.normalize("NFKC", text).lower().replace("μ", "u")
    text = re.sub(r"[\s\[\]_]", "", text).replace("{1.73m2}", "1.73m2")
    text = re.sub(r"\{.*?\}", "", text).replace("1.73.m2", "1.73m2")
    text = text.replace("(173.10*-2.m2)", "1.73m2")
    return re.sub(r"^[x×]?10(?:\*\*|[\^e*])", "10*", text)


def _readings(unit: str) -> list[_Reading]:
    """What a unit can mean. G/L is grams or 10^9 cells a litre; the test it belongs to decides."""
    text = _spelling(unit)
    if text in _ATOMS:
        return [_ATOMS[text]]
    found = [(text, 1.0)]
    top, slash, bottom = text.partition("/")
    if slash and bottom in _ATOMS:
        per_kind, per_size = _ATOMS[bottom]
        if top in _ATOMS:
            found.append((f"{_ATOMS[top][0]}/{per_kind}", _ATOMS[top][1] / per_size))
        power = re.fullmatch(r"10\*(\d{1,2})", top)
        if count := (10.0 ** int(power[1]) if power else _COUNTS.get(top)):
            found.append((f"count/{per_kind}", count / per_size))
    return found


def conversion_factor(unit: str, worth: Mapping[str, float]) -> float | None:
    """The factor that takes a result in `unit` to a test's own unit, or None if there is none.

    `worth` says what one of each known unit is worth in the test's own unit. A missing unit
    converts only for a test that is declared without one.
    """
    sizes = dict(_readings(unit))
    for known, factor in worth.items():
        for kind, size in _readings(known)[:2]:
            if kind in sizes:
                return factor * sizes[kind] / size
    return None
