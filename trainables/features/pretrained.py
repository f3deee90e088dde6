"""Any pretrained timm model as a backbone."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import timm
import torch

from seedwise.errors import DataError, UsageError, suggest
from seedwise.trainables.features.backbones import read_images

ALIASES = {"vgg16": "vgg16.tv_in1k"}  # torchvision's weights


class Pretrained:
    def __init__(self, name: str) -> None:
        self.device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
        # Building a model draws random weights first, which must not shift a run's generator.
        with torch.random.fork_rng(devices=[]):
            self.model = _create(ALIASES.get(name, name).removeprefix("timm/"))
        self.model.eval().to(self.device, memory_format=torch.channels_last)
        self.config = timm.data.resolve_model_data_config(self.model)

    @torch.no_grad()
    def __call__(self, paths: Sequence[Path]) -> tuple[np.ndarray, np.ndarray]:
        _, height, width = self.config["input_size"]
        images = (read_images(paths, (width, height)) - self.config["mean"]) / self.config["std"]
        batch = torch.as_tensor(images, dtype=torch.float32, device=self.device).permute(0, 3, 1, 2)
        is_vgg = isinstance(self.model, timm.models.VGG)  # its map comes before the last pooling
        body = self.model.features[:-1] if is_vgg else self.model.forward_features
        # On a CPU, the activations of more than two images cost fresh pages of memory each time.
        maps = torch.cat([body(some) for some in batch.split(2 if batch.is_cpu else len(batch))])
        last = self.model.features[-1](maps) if is_vgg else maps
        vectors = self.model.forward_head(last, pre_logits=True).flatten(1)
        return vectors.cpu().numpy(), self._by_location(maps).cpu().numpy()

    def _by_location(self, maps: torch.Tensor) -> torch.Tensor:
        if maps.ndim == 3:  # a transformer's tokens
            return maps[:, getattr(self.model, "num_prefix_tokens", 0) :]
        if getattr(self.model, "output_fmt", None) == "NHWC":
            return maps.flatten(1, 2)
        return maps.flatten(2).transpose(1, 2)


def _create(name: str) -> Any:
    if ":" not in name and not timm.is_model(name):
        cure = suggest(name, ["vgg16", "pixels", "resnet18", "resnet50"])
        raise UsageError(f"backbone {name!r} is not the name of a timm model. {cure}")
    try:
        return timm.create_model(name, pretrained=True)
    except Exception as error:  # timm, the hub client and its HTTP library share no error type
        raise DataError(
            f"cannot load the weights of backbone {name!r}: {error}\nCheck the name and the "
            "connection, give ready `features`, or use `backbone: pixels`, which needs no download."
        ) from error
