"""A Hugging Face semantic-segmentation model that labels pictures with our gaze classes."""

from importlib import import_module

import numpy as np

from dualtake.core.arrays import Array
from dualtake.core.channels import GAZE_CLASSES
from dualtake.core.errors import InputError, missing_extra
from dualtake.io.masks.schemes import gaze_class

# Scores take memory for each class at each pixel, and gaze is far coarser than this.
LONGEST_SIDE = 1024


class Segmenter:
    """`model` is a name on the Hugging Face Hub, or a folder. No code in it is ever run."""

    def __init__(self, model: str) -> None:
        try:
            self._torch, transformers = import_module("torch"), import_module("transformers")
        except ImportError:
            raise missing_extra("segment", "vision") from None
        try:
            config = transformers.AutoConfig.from_pretrained(model, trust_remote_code=False)
            loader = transformers.AutoModelForSemanticSegmentation
            if type(config) in transformers.MODEL_FOR_UNIVERSAL_SEGMENTATION_MAPPING:
                loader = transformers.AutoModelForUniversalSegmentation
            network, loading = loader.from_pretrained(
                model, trust_remote_code=False, use_safetensors=True, output_loading_info=True
            )
            self._processor = transformers.AutoImageProcessor.from_pretrained(
                model, trust_remote_code=False
            )
        except Exception as error:  # The Hub, the weights and each architecture have their own.
            raise InputError(
                model,
                f"cannot be loaded ({_first_line(error)})",
                "Name a semantic-segmentation model that has safetensors weights "
                "and needs no code of its own.",
            ) from error
        # Normalising layers start neutral, and some backbones carry one that is never used.
        if any("norm" not in key for key in loading["missing_keys"]):
            raise InputError(
                model,
                "lacks some weights, so its labels would be random",
                "Choose a model that was trained for semantic segmentation.",
            )
        self.classes = {label: gaze_class(label) for label in config.id2label.values()}
        if set(self.classes.values()) == {"other"}:
            raise InputError(
                model,
                "names no class of a street scene",
                "Choose another model, or name its classes under id2label in its config.json.",
            )
        self._ours = np.full(max(config.id2label) + 1, GAZE_CLASSES.index("other"), np.uint8)
        for index, label in config.id2label.items():
            self._ours[index] = GAZE_CLASSES.index(self.classes[label])
        self._name = model
        self._network = (
            network.float().eval().to("cuda" if self._torch.cuda.is_available() else "cpu")
        )

    def label(self, rgb: Array) -> Array:
        """Indices into the gaze classes, for the whole picture."""
        from PIL import Image

        shrink = min(1.0, LONGEST_SIDE / max(rgb.shape[:2]))
        size = tuple(max(1, round(side * shrink)) for side in rgb.shape[:2])
        # A crop would shift the mask against the gaze.
        whole = {"do_center_crop": False} if getattr(self._processor, "do_center_crop", 0) else {}
        try:
            inputs = self._processor(images=Image.fromarray(rgb), return_tensors="pt", **whole)
            with self._torch.inference_mode():
                outputs = self._network(**inputs.to(self._network.device))
            (labels,) = self._processor.post_process_semantic_segmentation(
                outputs, target_sizes=[size]
            )
        except (AttributeError, RuntimeError, TypeError, ValueError) as error:
            raise InputError(
                self._name, f"cannot label a frame ({_first_line(error)})", "Choose another model."
            ) from error
        return np.asarray(self._ours[labels.cpu().numpy()])


def _first_line(error: Exception) -> str:
    return str(error).strip().partition("\n")[0]
