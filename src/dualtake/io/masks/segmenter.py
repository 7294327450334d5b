"""A Hugging Face segmentation model or detector that labels pictures with our gaze classes."""

from importlib import import_module
from typing import Any

import numpy as np

from dualtake.core.arrays import Array
from dualtake.core.channels import GAZE_CLASSES
from dualtake.core.errors import InputError, missing_extra
from dualtake.io.masks.backbones import replace_timm_resnet
from dualtake.io.masks.schemes import gaze_class

# Scores take memory for each class at each pixel, and gaze is far coarser than this.
LONGEST_SIDE = 1024

_OTHER = GAZE_CLASSES.index("other")


class Segmenter:
    """`model` is a name on the Hugging Face Hub, or a folder. No code in it is ever run."""

    def __init__(self, model: str) -> None:
        try:
            self._torch, transformers = import_module("torch"), import_module("transformers")
        except ImportError:
            raise missing_extra("segment", "vision") from None
        try:
            config = transformers.AutoConfig.from_pretrained(model, trust_remote_code=False)
            self._detects = any(n.endswith("ObjectDetection") for n in config.architectures or ())
            loader = transformers.AutoModelForSemanticSegmentation
            if self._detects:
                loader = transformers.AutoModelForObjectDetection
            elif type(config) in transformers.MODEL_FOR_UNIVERSAL_SEGMENTATION_MAPPING:
                loader = transformers.AutoModelForUniversalSegmentation
            network, loading = loader.from_pretrained(
                model,
                key_mapping=replace_timm_resnet(config, transformers),
                config=config,
                trust_remote_code=False,
                use_safetensors=True,
                output_loading_info=True,
            )
            self._processor = transformers.AutoImageProcessor.from_pretrained(
                model, trust_remote_code=False
            )
        except Exception as error:  # The Hub, the weights and each architecture have their own.
            raise InputError(
                model,
                f"cannot be loaded ({_first_line(error)})",
                "Name a segmentation model or an object detector that has safetensors weights "
                "and needs no code of its own.",
            ) from error
        # Normalising layers start neutral, and some backbones carry one that is never used.
        if any("norm" not in key for key in loading["missing_keys"]):
            raise InputError(
                model,
                "lacks some weights, so its labels would be random",
                "Choose a model that was trained for segmentation or for object detection.",
            )
        self.classes = {label: gaze_class(label) for label in config.id2label.values()}
        if set(self.classes.values()) == {"other"}:
            raise InputError(
                model,
                "names no class of a street scene",
                "Choose another model, or name its classes under id2label in its config.json.",
            )
        self._ours = np.full(max(config.id2label) + 1, _OTHER, np.uint8)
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
        height, width = (max(1, round(side * shrink)) for side in rgb.shape[:2])
        # A crop would shift the mask against the gaze.
        whole = {"do_center_crop": False} if getattr(self._processor, "do_center_crop", 0) else {}
        try:
            inputs = self._processor(images=Image.fromarray(rgb), return_tensors="pt", **whole)
            with self._torch.inference_mode():
                outputs = self._network(**inputs.to(self._network.device))
            draw = self._draw_boxes if self._detects else self._draw_regions
            return draw(outputs, (height, width))
        except (AttributeError, RuntimeError, TypeError, ValueError) as error:
            raise InputError(
                self._name, f"cannot label a frame ({_first_line(error)})", "Choose another model."
            ) from error

    def _draw_regions(self, outputs: Any, size: tuple[int, int]) -> Array:
        (labels,) = self._processor.post_process_semantic_segmentation(outputs, target_sizes=[size])
        return np.asarray(self._ours[labels.cpu().numpy()])

    def _draw_boxes(self, outputs: Any, size: tuple[int, int]) -> Array:
        # A detector with a class for "no object", as DETR has, scores even false boxes high.
        least_score = 0.9 if outputs.logits.shape[-1] > len(self._ours) else 0.5
        (found,) = self._processor.post_process_object_detection(
            outputs, threshold=least_score, target_sizes=[size]
        )
        classes = self._ours[found["labels"].cpu().numpy()]
        return mask_of_boxes(found["boxes"].cpu().numpy(), classes, size)


def mask_of_boxes(boxes: Array, classes: Array, size: tuple[int, int]) -> Array:
    """Each box is left, top, right and bottom, in pixels. Where they overlap, the smaller wins.

    A box of no class of ours, such as a backpack, hides nothing.
    """
    mask = np.full(size, _OTHER, np.uint8)
    corners = np.rint(boxes).clip(0).astype(int)
    for index in np.argsort(-(corners[:, 2:] - corners[:, :2]).prod(axis=1)):
        left, top, right, bottom = corners[index]
        if classes[index] != _OTHER:
            mask[top:bottom, left:right] = classes[index]
    return mask


def _first_line(error: Exception) -> str:
    return str(error).strip().partition("\n")[0]
