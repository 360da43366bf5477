"""The frozen backbones as PyTorch modules: the reference, and what runs on a GPU."""

from pathlib import Path

import numpy as np
import timm
import timm.data
import torch
from safetensors import SafetensorError
from safetensors.torch import load_file

from ....errors import InputError
from ..backbones import backbone

GPU_BATCH = 32


class SliceNetwork(torch.nn.Module):
    """Grey frames [slice, side, side], 0 to 255, to the last convolution's maps and their means."""

    def __init__(
        self, trunk: torch.nn.Module, mean: tuple[float, ...], deviation: tuple[float, ...]
    ) -> None:
        super().__init__()
        self.trunk = trunk
        self.mean = torch.nn.Buffer(255 * torch.tensor(mean).view(1, 3, 1, 1))
        self.deviation = torch.nn.Buffer(255 * torch.tensor(deviation).view(1, 3, 1, 1))

    def forward(self, frames: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        maps = self.trunk.forward_features((frames[:, None].float() - self.mean) / self.deviation)  # type: ignore[operator]
        return maps, maps.mean(dim=(2, 3))

    def pooled(self, frames: np.ndarray) -> np.ndarray:
        """Features [slice, channel], computed on the device that the module is on."""
        with torch.inference_mode():
            batches = torch.from_numpy(frames).to(self.mean.device).split(GPU_BATCH)
            return torch.cat([self(batch)[1] for batch in batches]).cpu().numpy()


def training_device() -> str:
    return "cuda" if torch.cuda.is_available() else "cpu"


def load_network(name: str, file: Path) -> SliceNetwork:
    """Every layer up to the last convolution must come from the file: none is left random."""
    network = backbone(name)
    with torch.device("meta"):
        trunk = timm.create_model(network.timm_name, pretrained=False, num_classes=0)
    if name == "vgg19":
        trunk.pre_logits = torch.nn.Identity()  # the paper replaces the dense layers
    try:
        missing = trunk.load_state_dict(load_file(file), strict=False, assign=True).missing_keys
    except (SafetensorError, RuntimeError) as error:
        raise InputError(
            f"{file.name} is not a safetensors file of {network.label} weights."
        ) from error
    if missing:
        raise InputError(
            f"{file.name} lacks {len(missing)} layers of {network.label}. Is it another network's?"
        )
    settings = timm.data.resolve_model_data_config(trunk)
    return (
        SliceNetwork(trunk.float(), settings["mean"], settings["std"]).eval().requires_grad_(False)
    )
