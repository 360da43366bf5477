"""Which models stand behind a calculator."""

from dataclasses import dataclass
from functools import lru_cache

from ..registry import active_names, open_model
from .loading import load_model
from .model import SurvivalModel

_NETWORK_KINDS = ("n-mtlr", "deep")


@dataclass(frozen=True)
class Lineup:
    """The models for one outcome."""

    choices: tuple[SurvivalModel, ...]  # the site's active models, then the published one
    teaching_name: str

    def cox(self, main: SurvivalModel) -> SurvivalModel:
        """The model for the nomogram: the one in use, if it is a Cox model."""
        return next(m for m in (main, *self.choices) if m.bundle.kind.startswith("cox"))

    def network(self, main: SurvivalModel) -> SurvivalModel:
        """The network to draw beside it: the site's own, else the teaching one."""
        own = (m for m in (main, *self.choices) if m.bundle.kind in _NETWORK_KINDS)
        return next(own, None) or _model(self.teaching_name)


def lineup(published_name: str, teaching_name: str) -> Lineup:
    published = _model(published_name)
    return Lineup((*map(_model, active_names(published.bundle.tool)), published), teaching_name)


def _model(name: str) -> SurvivalModel:
    return _loaded(name, open_model(name).version)


@lru_cache(maxsize=32)
def _loaded(name: str, _version: str) -> SurvivalModel:
    return load_model(name)
