"""Predict takeovers from automated vehicles a few seconds ahead, across mobilities."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from dualtake.api.check import check as check
    from dualtake.api.segment import segment as segment
    from dualtake.api.simulate import simulate as simulate
    from dualtake.errors import InputError as InputError
    from dualtake.settings import Settings as Settings

# Names load on first use, so that a live model or `--help` never waits for JAX.
_HOMES = {
    "InputError": "errors",
    "Settings": "settings",
    "simulate": "api.simulate",
    "segment": "api.segment",
    "check": "api.check",
}
__all__ = sorted(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'dualtake' has no attribute {name!r}")
    return getattr(import_module(f"dualtake.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
