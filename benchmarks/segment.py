"""How well and how fast a model labels gaze: python benchmarks/segment.py [MODEL]

The truth is CARLA's own masks. They label the driver's bonnet as a vehicle, so it is left out.
"""

import os
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import polars as pl
from PIL import Image
from scipy.ndimage import label

import dualtake
from dualtake.core.channels import GAZE_CLASSES
from dualtake.core.drive import Series
from dualtake.io.masks.lookup import MaskSource, gaze_objects
from dualtake.io.masks.segmenter import Segmenter

DEVICES = Path(os.environ["DUALTAKE_DATA"], "devices")
FOLDERS = {
    "carla_raw_lyft/CameraRGB": "carla_raw_lyft/CameraSeg",
    "carla_095_colour/RGB": "carla_095_colour/Segmentation_Images",
}
POINTS = 100_000  # a frame


def true_classes(masks: Path, frame: int, shape: tuple[int, int]) -> np.ndarray:
    y, x = (np.indices(shape).reshape(2, -1) + 0.5) / np.reshape(shape, (2, 1))
    moment = np.full(len(x), float(frame))
    source = MaskSource(path=".", scheme="carla_0.9.13", rate=1)
    found = gaze_objects(source, masks, Series(moment, x), Series(moment, y), start=0, wrap=False)
    names = np.array(found.names, object)[found.values.astype(int)].reshape(shape)
    regions, _ = label(names == "car")
    return np.where(regions == regions[-1, shape[1] // 2], "ego_vehicle", names)


def agreement(model: str) -> None:
    segmenter, random, points = Segmenter(model), np.random.default_rng(0), []
    for pictures, masks in FOLDERS.items():
        for frame, path in enumerate(sorted((DEVICES / "segmentation" / pictures).iterdir())):
            ours = np.array(GAZE_CLASSES)[
                segmenter.label(np.array(Image.open(path).convert("RGB")))
            ]
            truth = true_classes(DEVICES / "segmentation" / masks, frame, ours.shape)
            at = random.integers(ours.size, size=POINTS)
            points.append(pl.DataFrame({"truth": truth.flat[at].tolist(), "ours": ours.flat[at]}))
    seen = sorted({*segmenter.classes.values()} - {"other"})
    table = pl.concat(points).filter(pl.col("truth") != "ego_vehicle")
    truth, ours = table["truth"], table["ours"]
    truth = truth.replace_strict(seen, seen, default="other")
    print(f"{len(table):,} points, {(truth == ours).mean():.2%} agree")
    print(f"answering 'other' everywhere: {(truth == 'other').mean():.2%}")
    for name in seen:
        both = ((truth == name) & (ours == name)).sum()
        print(f"{name}: {(truth == name).sum()} true, {(ours == name).sum()} labelled, {both} both")


def speed(model: str) -> None:
    stamps = []
    with tempfile.TemporaryDirectory() as folder:
        video = DEVICES / "driving_frames/udacity/solidWhiteRight.mp4"
        dualtake.segment(
            video, folder, model, 1, lambda *_: stamps.append((time.time(), time.process_time()))
        )
    wall, cpu = np.diff(stamps, axis=0).mean(axis=0)
    print(f"{wall:.1f} s a frame, and {cpu:.1f} s of CPU time")


if __name__ == "__main__":
    name = sys.argv[1] if len(sys.argv) > 1 else "facebook/detr-resnet-50"
    agreement(name)
    speed(name)
