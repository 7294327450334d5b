import json

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from pydantic import ValidationError

import dualtake
from dualtake.core.channels import GAZE_CLASSES
from dualtake.core.drive import Series
from dualtake.core.errors import InputError
from dualtake.io.masks.lookup import MaskSource, gaze_objects
from dualtake.io.masks.schemes import gaze_class
from dualtake.io.masks.segmenter import mask_of_boxes

ROAD, SKY, PERSON, CAR = 7, 23, 24, 26
QUARTERS = np.array([[SKY, PERSON], [ROAD, CAR]], np.uint8).repeat(16, 0).repeat(16, 1)
CORNERS = [(0, 0, 0), (0, 1, 0), (0, 0.49, 0.5), (0, 1, 1)]


def look(folder, samples, start=0.0, wrap=False, **keys):
    time, x, y = np.array(samples, float).T
    source = MaskSource(**{"path": ".", "scheme": "cityscapes", "rate": 10} | keys)
    found = gaze_objects(source, folder, Series(time, x), Series(time, y), start=start, wrap=wrap)
    return [None if np.isnan(value) else found.names[int(value)] for value in found.values]


def save(folder, frames):
    for name, ids in frames.items():
        Image.fromarray(np.broadcast_to(np.uint8(ids), (32, 32))).save(folder / f"{name}.png")


def paint(ids):
    palette = np.zeros((256, 3), np.uint8)
    palette[[ROAD, SKY]] = (128, 64, 128), (70, 130, 180)
    palette[[PERSON, CAR]] = (220, 20, 60), (0, 0, 142)
    return palette[ids]


def with_palette(ids):
    image = Image.fromarray(ids)
    image.putpalette(paint(np.arange(256)).tobytes())
    return image


def film(path, frames, codec, layout):
    av = pytest.importorskip("av")
    with av.open(path, "w") as container:
        stream = container.add_stream(codec, rate=10, width=32, height=32, pix_fmt=layout)
        for pixels in frames:
            frame = av.VideoFrame.from_ndarray(pixels, "gray" if pixels.ndim == 2 else "rgb24")
            container.mux(stream.encode(frame))
        container.mux(stream.encode())


@pytest.mark.parametrize(
    "image",
    [
        Image.fromarray(QUARTERS),
        Image.fromarray(QUARTERS.astype(np.uint16)),
        Image.fromarray(QUARTERS).convert("RGB"),
        Image.fromarray(np.dstack([QUARTERS, 0 * QUARTERS, 0 * QUARTERS])),
        Image.fromarray(paint(QUARTERS)).convert("RGBA"),
        with_palette(QUARTERS),
    ],
)
def test_every_encoding_gives_the_same_classes(tmp_path, image):
    image.save(tmp_path / "0.png")
    assert look(tmp_path, CORNERS) == ["sky", "person", "road", "car"]


def test_a_frame_full_of_a_grey_colour_is_no_id(tmp_path):
    Image.new("RGB", (8, 8), (70, 70, 70)).save(tmp_path / "0.png")
    assert look(tmp_path, CORNERS[:1]) == ["building"]


def test_a_palette_that_contradicts_its_ids_needs_a_decision(tmp_path):
    Image.fromarray(paint(QUARTERS)).quantize(4).save(tmp_path / "0.png")
    with pytest.raises(InputError, match="encoding"):
        look(tmp_path, CORNERS)
    assert look(tmp_path, CORNERS, encoding="colours") == ["sky", "person", "road", "car"]


def test_the_latest_frame_not_after_the_sample(tmp_path):
    save(tmp_path, {"f8": ROAD, "f9": SKY, "f10": PERSON, "f30": CAR})
    times = [4.99, 5.0, 5.099, 5.1, 5.2, 5.6, 6.0, 7.2, 9.0]
    assert look(tmp_path, [(t, 0.5, 0.5) for t in times], start=5.0) == [
        *(None, "road", "road", "sky", "person", "person", None, "car", None)
    ]


@given(st.lists(st.floats(0, 0.4), min_size=1, max_size=20).map(sorted), st.integers(1, 3))
def test_later_frames_change_nothing(tmp_path_factory, times, kept):
    whole, cut = tmp_path_factory.mktemp("whole"), tmp_path_factory.mktemp("cut")
    frames = list(enumerate([ROAD, SKY, PERSON, CAR]))
    save(whole, dict(frames))
    save(cut, dict(frames[:kept]))
    samples = [(t, 0.5, 0.5) for t in [0, *times] if t < kept / 10 - 1e-5]
    assert look(whole, samples) == look(cut, samples)


def test_times_from_a_file(tmp_path):
    save(tmp_path, {0: ROAD, 1: SKY})
    (tmp_path / "t.csv").write_text("ms\n7000\n7300\n")
    keys = {"rate": None, "times": "t.csv", "time_column": "ms", "time_unit": "ms"}
    assert look(tmp_path, [(7.2, 0, 0), (7.3, 0, 0)], **keys) == ["road", "sky"]
    with pytest.raises(InputError, match="do not overlap"):
        look(tmp_path, [(0, 0, 0)], **keys)
    save(tmp_path, {2: CAR})
    with pytest.raises(InputError, match="3 frames, but 2 times"):
        look(tmp_path, [(7.2, 0, 0)], **keys)


def test_the_seam_and_gaze_off_the_frame(tmp_path):
    save(tmp_path, {0: QUARTERS})
    samples = [(0, -0.1, 0), (0, 1.1, 0), (0, 0.1, 1.1), (0, np.nan, 0)]
    assert look(tmp_path, samples) == [None] * 4
    assert look(tmp_path, samples, wrap=True) == ["person", "sky", None, None]


def test_own_classes_and_own_vehicle(tmp_path):
    (tmp_path / "masks").mkdir()
    save(tmp_path, {"masks/0": QUARTERS})
    Image.fromarray(np.array([[False, False], [False, True]])).save(tmp_path / "bonnet.png")
    keys = {"path": "masks", "scheme": None, "ego_mask": "bonnet.png"}
    found = look(tmp_path, CORNERS, classes={"23": "up", "*": "rest"}, **keys)
    assert found == ["up", "rest", "rest", "ego_vehicle"]
    with pytest.raises(InputError, match=r"0\.png: holds the id 7"):
        look(tmp_path, CORNERS, classes={"23": "up"}, **keys)


@pytest.mark.parametrize(
    ("codec", "layout", "encode"), [("ffv1", "gray", np.copy), ("ffv1", "bgr0", paint)]
)
def test_lossless_video(tmp_path, codec, layout, encode):
    film(tmp_path / "m.mkv", [encode(QUARTERS), encode(QUARTERS[::-1])], codec, layout)
    samples = [(3.05, 0, 0), (3.1, 0, 0), (9, 0, 0)]
    assert look(tmp_path, samples, start=3, path="m.mkv", rate=None) == ["sky", "road", None]


def test_lossy_video_is_refused(tmp_path):
    film(tmp_path / "m.mp4", [QUARTERS], "mpeg4", "yuv420p")
    with pytest.raises(InputError, match="alters labels"):
        look(tmp_path, CORNERS, path="m.mp4")


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda f: Image.new("1", (9000, 9000)).save(f / "0.png"), "pixels a frame"),
        (lambda f: Image.new("1", (10_000, 10_000)).save(f / "0.png"), "pixels a frame"),
        (lambda f: (f / "0.png").write_text("text"), "cannot be read"),
        (lambda f: Image.new("L", (8, 8)).save(f / "0.jpg"), "JPEG"),
        (lambda f: save(f, {"0_color": 0, "0_ids": 0}), "same frame"),
        (lambda f: save(f, {0: 0, 33: 0, 67: 0}), "unevenly"),
    ],
)
def test_unusable_folders(tmp_path, make, message):
    make(tmp_path)
    with pytest.raises(InputError, match=message):
        look(tmp_path, CORNERS)


def test_the_scheme_is_never_guessed():
    with pytest.raises(ValidationError, match="scheme"):
        MaskSource(path="masks", rate=30)


@pytest.mark.parametrize(
    ("path", "scheme", "pixels"),
    [
        ("bdd100k", "cityscapes_train", {"road": 443623, "traffic_sign": 133, "car": 374387}),
        ("carla_raw_lyft/CameraSeg", "carla_0.9.13", {"road": 93520, "person": 17, "car": 73672}),
        ("carla_095_colour/Segmentation_Images", "carla_0.9.13", {"road": 8783, "pole": 45}),
    ],
)
def test_every_pixel_of_real_masks(data, path, scheme, pixels):
    folder = data / "devices/segmentation" / path
    with Image.open(min(folder.iterdir())) as image:
        y, x = np.indices((image.height, image.width)).reshape(2, -1) + 0.5
        samples = np.column_stack([0 * x, x / image.width, y / image.height])
    found = look(folder, samples, scheme=scheme)
    assert {name: found.count(name) for name in pixels} == pixels


def test_coco_panoptic_names():
    expected = {
        "sky-other-merged": "sky",
        "building-other-merged": "building",
        "roof": "building",
        "wall-other-merged": "barrier",
        "wall-brick": "barrier",
        "fence-merged": "barrier",
        "pavement-merged": "sidewalk",
        "tree-merged": "vegetation",
        "grass-merged": "vegetation",
        "traffic light": "traffic_light",
        "floor-other-merged": "other",
        "railroad": "other",
        "stop sign": "other",
    }
    assert {name: gaze_class(name) for name in expected} == expected


def test_the_smaller_box_wins_unless_it_is_no_class_of_ours():
    car, person, other = map(GAZE_CLASSES.index, ("car", "person", "other"))
    boxes = np.array([[1, 0, 3, 1], [-2.4, 0, 4, 9], [2, 0, 3, 1]])
    mask = mask_of_boxes(boxes, np.array([person, car, other]), (1, 5))
    assert mask.tolist() == [[car, person, person, car, other]]


def test_classes_that_the_model_cannot_see_are_missing_for_its_drive_alone(tmp_path):
    (tmp_path / "study.toml").write_text(
        '[masks]\npath = "{participant}/car/masks"\nscheme = "dualtake"\nrate = 0.1\n'
    )
    for person, seen in {"P1": ["car", "person"], "P2": ["car", "road"]}.items():
        masks = tmp_path / person / "car/masks"
        masks.mkdir(parents=True)
        save(masks, {0: GAZE_CLASSES.index("car")})
        record = {"video": "", "model": "", "rate": None, "classes": {c: c for c in seen}}
        (masks / "segment.json").write_text(json.dumps(record))
        gaze = pl.DataFrame({"time": np.arange(101) / 10, "gaze_x": 0.5, "gaze_y": 0.5})
        gaze.write_csv(masks.parent / "a.csv")
    rows = dualtake.features(tmp_path, all_windows=True)
    shares = rows.select("gaze_on_car", "gaze_on_person", "gaze_on_road", "gaze_on_sky")
    assert shares.rows() == [(1, 0, None, None), (1, None, 0, None)]
