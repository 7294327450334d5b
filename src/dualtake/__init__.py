"""Predict takeovers from automated vehicles a few seconds ahead, across mobilities."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from dualtake.api.check import check as check
    from dualtake.api.demo import demo as demo
    from dualtake.api.evaluate import evaluate as evaluate
    from dualtake.api.evaluate import report as report
    from dualtake.api.features import features as features
    from dualtake.api.init import init as init
    from dualtake.api.load import load as load
    from dualtake.api.monitor import monitor as monitor
    from dualtake.api.predict import predict as predict
    from dualtake.api.profile import profile as profile
    from dualtake.api.segment import segment as segment
    from dualtake.api.simulate import simulate as simulate
    from dualtake.api.takeovers import takeovers as takeovers
    from dualtake.api.train import train as train
    from dualtake.core.errors import InputError as InputError
    from dualtake.core.settings import Settings as Settings
    from dualtake.exploring.drives import Drives as Drives
    from dualtake.exploring.epochs import Epochs as Epochs
    from dualtake.extraction.custom import Feature as Feature
    from dualtake.extraction.profile import Profile as Profile
    from dualtake.live.monitor import Monitor as Monitor
    from dualtake.live.prediction import Prediction as Prediction
    from dualtake.models.boosted import BoostedTreesClassifier as BoostedTreesClassifier
    from dualtake.models.forest import ForestClassifier as ForestClassifier
    from dualtake.models.networks import AttentionClassifier as AttentionClassifier
    from dualtake.models.networks import DenseClassifier as DenseClassifier
    from dualtake.models.networks import LSTMClassifier as LSTMClassifier
    from dualtake.models.tradaboost import TrAdaBoostClassifier as TrAdaBoostClassifier
    from dualtake.prediction.model_file import load_model as load_model
    from dualtake.prediction.model_file import save_model as save_model
    from dualtake.prediction.predictor import Predictor as Predictor
    from dualtake.support.cache import clear_cache as clear_cache

# Names load on first use, so that a live model or `--help` never waits for JAX.
_HOMES = {
    "features": "api.features",
    "takeovers": "api.takeovers",
    "load": "api.load",
    "Drives": "exploring.drives",
    "Epochs": "exploring.epochs",
    "demo": "api.demo",
    "evaluate": "api.evaluate",
    "report": "api.evaluate",
    "train": "api.train",
    "predict": "api.predict",
    "profile": "api.profile",
    "monitor": "api.monitor",
    "Monitor": "live.monitor",
    "Prediction": "live.prediction",
    "clear_cache": "support.cache",
    "Feature": "extraction.custom",
    "Profile": "extraction.profile",
    "Predictor": "prediction.predictor",
    "load_model": "prediction.model_file",
    "save_model": "prediction.model_file",
    "BoostedTreesClassifier": "models.boosted",
    "ForestClassifier": "models.forest",
    "DenseClassifier": "models.networks",
    "LSTMClassifier": "models.networks",
    "AttentionClassifier": "models.networks",
    "TrAdaBoostClassifier": "models.tradaboost",
    "InputError": "core.errors",
    "Settings": "core.settings",
    "simulate": "api.simulate",
    "segment": "api.segment",
    "init": "api.init",
    "check": "api.check",
}
__all__ = sorted(_HOMES)


def __getattr__(name: str) -> Any:
    if name == "__version__":
        return import_module("importlib.metadata").version("dualtake")
    if name not in _HOMES:
        raise AttributeError(f"module 'dualtake' has no attribute {name!r}")
    return getattr(import_module(f"dualtake.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
