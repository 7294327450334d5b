"""What the ids and colours of label masks mean, in our gaze classes."""

import re
from collections.abc import Mapping
from typing import Literal, NamedTuple

from dualtake.core.channels import GAZE_CLASSES

SchemeName = Literal["cityscapes", "cityscapes_train", "carla_0.9.13", "carla_0.9.14", "dualtake"]

# Other names for our classes, as street-scene data sets and simulators have them. COCO's "stop
# sign" is left out: a model that knows no other sign would give a false zero for all the rest.
_SYNONYMS = {
    "road": "road_line lane_marking lane_marking_general crosswalk crosswalk_plain bike_lane "
    "service_lane lane_marking_crosswalk parking",
    "sidewalk": "pavement curb curb_cut pedestrian_area",
    "building": "house skyscraper tower bridge tunnel roof",
    "barrier": "wall fence guard_rail guardrail railing wall_brick wall_stone wall_tile wall_wood "
    "wall_concrete wall_panel",
    "pole": "polegroup pole_group utility_pole street_light streetlight",
    "traffic_sign": "signboard traffic_sign_front traffic_sign_back traffic_sign_frame",
    "vegetation": "terrain tree grass plant palm flower bush",
    "sky": "clouds",
    "person": "pedestrian",
    "car": "vehicle truck bus van caravan trailer train on_rails other_vehicle license_plate",
    "two_wheeler": "rider bicycle motorcycle motorbike minibike bicyclist motorcyclist "
    "other_rider scooter",
    "ego_vehicle": "car_mount",
}
_OURS = {name: name for name in GAZE_CLASSES} | {
    synonym: ours for ours, synonyms in _SYNONYMS.items() for synonym in synonyms.split()
}

# Each scheme's labels, in order of id.
_TRAIN = (
    "road sidewalk building wall fence pole traffic_light traffic_sign vegetation terrain sky "
    "person rider car truck bus train motorcycle bicycle"
)
_LABELS = {
    "cityscapes": "unlabeled ego_vehicle rectification_border out_of_roi static dynamic ground "
    "road sidewalk parking rail_track building wall fence guard_rail bridge tunnel pole polegroup "
    "traffic_light traffic_sign vegetation terrain sky person rider car truck bus caravan trailer "
    "train motorcycle bicycle",
    "cityscapes_train": _TRAIN,
    "carla_0.9.13": "unlabeled building fence other person pole road_line road sidewalk "
    "vegetation vehicle wall traffic_sign sky ground bridge rail_track guard_rail traffic_light "
    "static dynamic water terrain",
    "carla_0.9.14": f"unlabeled {_TRAIN} static dynamic other water road_line ground bridge "
    "rail_track guard_rail rock",
    "dualtake": " ".join(GAZE_CLASSES),
}

# CARLA paints with Cityscapes' colours and adds some of its own.
_COLOURS = {
    "road": (0x804080, 0x9DEA32),
    "sidewalk": (0xF423E8,),
    "building": (0x464646, 0x966464, 0x96785A),
    "barrier": (0x66669C, 0xBE9999, 0xB4A5B4, 0x642828),
    "pole": (0x999999,),
    "traffic_light": (0xFAAA1E,),
    "traffic_sign": (0xDCDC00,),
    "vegetation": (0x6B8E23, 0x98FB98, 0x91AA64),
    "sky": (0x4682B4,),
    "person": (0xDC143C,),
    "car": (0x00008E, 0x000046, 0x003C64, 0x00005A, 0x00006E, 0x005064),
    "two_wheeler": (0xFF0000, 0x0000E6, 0x770B20),
    "ego_vehicle": (0x780A0A,),
    "other": (0, 0x6F4A00, 0x510051, 0xE6968C, 0x6EBEA0, 0xAA7832, 0x375A50, 0x2D3C96, 0xB48246),
}
_PARKING = 0xFAAAA0  # early CARLA gives this colour to "other"

PALETTE = b"".join(_COLOURS[name][0].to_bytes(3) for name in GAZE_CLASSES)


class Scheme(NamedTuple):
    """Class names by id and by 0xRRGGBB colour, and the class of any other value."""

    ids: dict[int, str]
    colours: dict[int, str]
    rest: str | None


def gaze_class(label: str) -> str:
    """Our class for a label of a data set or a model.

    >>> gaze_class("Traffic Sign (Front)"), gaze_class("car, auto, automobile"), gaze_class("sofa")
    ('traffic_sign', 'car', 'other')
    >>> gaze_class("sky-other-merged")
    'sky'
    """
    # COCO marks the remainder of a class with "-other", and joined classes with "-merged".
    first = re.split(r"[,;]|[-_](?:other|merged)(?![a-z])", label.casefold())[0]
    return _OURS.get("_".join(re.findall("[a-z]+", first)), "other")


def build_scheme(name: SchemeName | None, classes: Mapping[str, str]) -> Scheme:
    """A named scheme, with the user's `classes` laid over it.

    >>> [build_scheme(name, {}).ids[7] for name in _LABELS]
    ['road', 'traffic_sign', 'road', 'traffic_light', 'vegetation']
    """
    scheme = Scheme({}, {}, classes.get("*"))
    if name:
        scheme.ids.update(enumerate(map(gaze_class, _LABELS[name].split())))
        scheme.ids[255] = "other"
        scheme.colours.update({c: ours for ours, colours in _COLOURS.items() for c in colours})
        scheme.colours[_PARKING] = "other" if name.startswith("carla") else "road"
    for key, ours in classes.items():
        if key.startswith("#"):
            scheme.colours[int(key[1:], 16)] = ours
        elif key != "*":
            scheme.ids[int(key)] = ours
    return scheme
