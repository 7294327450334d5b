import json
import shutil

import numpy as np
import polars as pl
import pytest
from PIL import Image

import dualtake
from dualtake.core.channels import GAZE_CLASSES
from dualtake.core.drive import Series
from dualtake.io.masks.lookup import MaskSource, gaze_objects
from dualtake.io.masks.segmenter import Segmenter

av = pytest.importorskip("av")
torch = pytest.importorskip("torch")
transformers = pytest.importorskip("transformers")

DETECTOR = "facebook/detr-resnet-50"


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    """A real SegFormer, taught that blue is sky and red is a pedestrian."""
    torch.manual_seed(0)
    config = transformers.SegformerConfig(
        num_encoder_blocks=1, depths=[1], sr_ratios=[1], hidden_sizes=[8], patch_sizes=[3],
        strides=[2], num_attention_heads=[1], mlp_ratios=[1], decoder_hidden_size=8,
        id2label={0: "Sky", 1: "pedestrian", 2: "sofa"},
    )  # fmt: skip
    network = transformers.SegformerForSemanticSegmentation(config)
    processor = transformers.AutoImageProcessor
    folder = tmp_path_factory.mktemp("model")
    settings = {"image_processor_type": "SegformerImageProcessor", "size": 16}
    (folder / "preprocessor_config.json").write_text(json.dumps(settings))
    inputs = processor.from_pretrained(folder)([scene(0), scene(1)], return_tensors="pt")
    labels = torch.zeros(2, 16, 16, dtype=torch.long)
    labels[0, :, :8] = labels[1, :, 8:] = 1
    optimiser = torch.optim.Adam(network.parameters(), 0.02)
    for _ in range(60):
        optimiser.zero_grad()
        network(**inputs, labels=labels).loss.backward()
        optimiser.step()
    network.save_pretrained(folder)
    return folder


def scene(red_half):
    pixels = np.zeros((32, 2, 32, 3), np.uint8)
    pixels[:, red_half, :, 0] = pixels[:, 1 - red_half, :, 2] = 255
    return pixels.reshape(32, 64, 3)


@pytest.fixture
def video(tmp_path):
    with av.open(tmp_path / "scene.mp4", "w") as container:
        stream = container.add_stream("mpeg4", rate=10, width=64, height=32)
        for index in range(10):
            container.mux(stream.encode(av.VideoFrame.from_ndarray(scene(index // 5), "rgb24")))
        container.mux(stream.encode())
    return tmp_path / "scene.mp4"


def looked_at(folder):
    time = np.array([100.0, 100.45, 100.65, 100.9])
    x, y = Series(time, np.array([0.2, 0.8, 0.2, 0.8])), Series(time, np.full(4, 0.5))
    source = MaskSource(path=".", scheme="dualtake")
    found = gaze_objects(source, folder, x, y, start=100, wrap=False)
    return [found.names[int(value)] for value in found.values]


@pytest.mark.parametrize(("rate", "masks"), [(None, 10), (5, 5)])
def test_masks_give_the_object_under_the_gaze(model, video, tmp_path, rate, masks):
    classes = dualtake.segment(video, tmp_path / "masks", model, rate)
    assert classes == {"Sky": "sky", "pedestrian": "person", "sofa": "other"}
    assert len(list(tmp_path.glob("masks/*.png"))) == masks
    assert looked_at(tmp_path / "masks") == ["person", "sky", "sky", "person"]


def test_a_stopped_run_is_not_read_and_resumes(model, video, tmp_path):
    def stop(done, _):
        if done > 0.35:
            raise KeyboardInterrupt

    folder = tmp_path / "masks"
    with pytest.raises(KeyboardInterrupt):
        dualtake.segment(video, folder, model, progress=stop)
    early = {path: path.stat().st_mtime_ns for path in folder.glob("*.png")}
    with pytest.raises(dualtake.InputError, match="run it again"):
        looked_at(folder)
    with pytest.raises(dualtake.InputError, match="another video, model or rate"):
        dualtake.segment(video, folder, model, rate=2)
    dualtake.segment(video, folder, model)
    assert len(early) == 4
    assert all(path.stat().st_mtime_ns == written for path, written in early.items())
    assert looked_at(folder) == ["person", "sky", "sky", "person"]


def test_pickled_weights_and_custom_code_are_refused(model, video, tmp_path):
    pickled = shutil.copytree(model, tmp_path / "pickled")
    network = transformers.SegformerForSemanticSegmentation.from_pretrained(model)
    torch.save(network.state_dict(), pickled / "pytorch_model.bin")
    (pickled / "model.safetensors").unlink()
    custom = shutil.copytree(model, tmp_path / "custom")
    (custom / "own.py").write_text("raise SystemExit('it ran')")
    config = {"model_type": "own", "auto_map": {"AutoConfig": "own.Config"}}
    (custom / "config.json").write_text(json.dumps(config))
    for folder in (pickled, custom):
        with pytest.raises(dualtake.InputError, match="cannot be loaded"):
            dualtake.segment(video, tmp_path / "masks", folder)
    assert not (tmp_path / "masks").exists()


def test_a_model_without_a_trained_head_is_refused(model, video, tmp_path):
    headless = shutil.copytree(model, tmp_path / "headless")
    transformers.SegformerModel.from_pretrained(model).save_pretrained(headless)
    with pytest.raises(dualtake.InputError, match="random"):
        dualtake.segment(video, tmp_path / "masks", headless)


@pytest.fixture(scope="module")
def detector():
    try:
        transformers.AutoConfig.from_pretrained(DETECTOR)
    except OSError:
        pytest.skip(f"{DETECTOR} cannot be downloaded")
    return DETECTOR


def test_a_trained_detector_from_dashcam_video_to_features(detector, data, tmp_path):
    video = data / "devices/driving_frames/udacity/solidWhiteRight.mp4"
    dualtake.segment(video, tmp_path / "masks", detector, rate=0.1)
    (tmp_path / "study.toml").write_text(
        "window = 0.2\ngaze_window = 0.2\nstride = 0.2\n"
        '[masks]\npath = "masks"\nscheme = "dualtake"'
    )
    (tmp_path / "P1/car").mkdir(parents=True)
    time = np.arange(21) / 50
    on_the_van = time < 0.21
    gaze = {"gaze_x": np.where(on_the_van, 0.323, 0.6), "gaze_y": np.where(on_the_van, 0.577, 0.9)}
    pl.DataFrame({"time": time} | gaze).write_csv(tmp_path / "P1/car/a.csv")
    rows = dualtake.features(tmp_path, all_windows=True)
    assert rows["gaze_on_car"].to_list() == [1, 0]
    assert rows["gaze_on_person"].to_list() == [0, 0]
    assert rows["gaze_on_road"].to_list() == rows["gaze_on_traffic_sign"].to_list() == [None, None]


def test_a_trained_detector_finds_the_cars_in_carlas_masks(detector, data):
    folder = data / "devices/segmentation/carla_raw_lyft"
    with (
        Image.open(folder / "CameraRGB/1.png") as rgb,
        Image.open(folder / "CameraSeg/1.png") as ids,
    ):
        ours = Segmenter(detector).label(np.asarray(rgb)) == GAZE_CLASSES.index("car")
        truth = np.asarray(ids)[..., 0] == 10
    above_the_bonnet = np.random.default_rng(0).integers(480 * 800, size=20_000)
    ours, truth = ours.flat[above_the_bonnet], truth.flat[above_the_bonnet]
    assert ours[truth].mean() > 0.8
    assert ours[~truth].mean() < 0.02
