"""Running DETR and its relatives without timm, which would also need torchvision.

Their ResNet is the one that transformers has itself, with other names for the weights.
"""

from itertools import product
from typing import Any

_DEPTHS = {"resnet50": [3, 4, 6, 3], "resnet101": [3, 4, 23, 3]}
_LAYERS = {"conv": "convolution", "bn": "normalization"}


def replace_timm_resnet(config: Any, transformers: Any) -> dict[str, str] | None:
    """Change `config` in place, and return the `key_mapping` for its weights, if it needs one."""
    backbone = getattr(config, "backbone_config", None)
    if backbone is None or backbone.model_type != "timm_backbone":
        return None
    # With another output stride the weights would load, but into a different network.
    if backbone.backbone not in _DEPTHS or backbone.output_stride not in (None, 32):
        return None
    config.backbone_config = transformers.ResNetConfig(
        depths=_DEPTHS[backbone.backbone], out_indices=list(backbone.out_indices)
    )
    names = {}
    for position, (short, layer) in enumerate(_LAYERS.items()):
        names[rf"\.model\.{short}1\."] = f".model.embedder.embedder.{layer}."
        for stage, step in product(range(4), range(3)):
            old = rf"\.model\.layer{stage + 1}\.(\d+)\."
            new = rf".model.encoder.stages.{stage}.layers.\1."
            names[rf"{old}{short}{step + 1}\."] = f"{new}layer.{step}.{layer}."
            names[rf"{old}downsample\.{position}\."] = f"{new}shortcut.{layer}."
    return names
