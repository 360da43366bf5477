"""The four ImageNet networks that turn a slice into features."""

from dataclasses import dataclass

from ...errors import InputError


@dataclass(frozen=True)
class Backbone:
    """`timm_name` is the architecture and its weights' tag; `sha256` is their checksum."""

    label: str
    timm_name: str
    side: int
    megabytes: int
    sha256: str = ""
    url: str = ""  # where timm keeps weights that are not on the Hugging Face hub


BACKBONES = {
    "resnet50": Backbone(
        "ResNet50",
        "resnet50.tv_in1k",
        224,
        102,
        "5d061a3c593d795bfe682d9b152bafbcf550579873492def3515b46db1189888",
    ),
    "densenet121": Backbone(
        "DenseNet121",
        "densenet121.tv_in1k",
        224,
        32,
        "c894c6d9caa317a8ca1942986dee7a16a86c77734a4d691d2abe05389cfef358",
    ),
    "vgg19": Backbone("VGG19", "vgg19.tv_in1k", 224, 575),
    "xception": Backbone(
        "Xception",
        "legacy_xception.tf_in1k",
        299,
        92,
        url="https://github.com/rwightman/pytorch-image-models/releases/download/v0.1-cadene/xception-43020ad28.pth",
    ),
}


def backbone(name: str) -> Backbone:
    if name not in BACKBONES:
        raise InputError(f"There is no backbone '{name}'. Choose from {', '.join(BACKBONES)}.")
    return BACKBONES[name]
