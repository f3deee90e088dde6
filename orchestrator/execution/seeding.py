"""Seeds the global generators of Python, NumPy and torch, and saves and restores them."""

import random
import sys
from importlib.machinery import ModuleSpec, PathFinder
from types import ModuleType
from typing import Any

import numpy as np


class _SeedTorchOnImport:
    """Importing torch costs seconds, so it is left to the trainable, which may do it mid-run."""

    seed = 0

    def find_spec(self, name: str, path: Any, target: Any = None) -> ModuleSpec | None:
        spec = PathFinder.find_spec(name, path) if name == "torch" else None
        if spec and spec.loader:
            load = spec.loader.exec_module

            def load_and_seed(module: ModuleType) -> None:
                drawn = generator_states()
                load(module)
                restore_generators(drawn)
                module.manual_seed(self.seed)

            spec.loader.exec_module = load_and_seed  # type: ignore[method-assign]
        return spec


_hook = _SeedTorchOnImport()


def seed_everything(seed: int) -> None:
    random.seed(seed)
    np.random.seed(seed)
    _hook.seed = seed
    if torch := _torch():
        torch.manual_seed(seed)
    elif _hook not in sys.meta_path:
        sys.meta_path.insert(0, _hook)


def generator_states() -> dict[str, Any]:
    states = {"python": random.getstate(), "numpy": np.random.get_state()}
    if torch := _torch():
        states["torch"] = torch.get_rng_state().numpy()
        if torch.cuda.is_initialized():
            states["cuda"] = [state.numpy() for state in torch.cuda.get_rng_state_all()]
    return states


def restore_generators(states: dict[str, Any]) -> None:
    random.setstate(states["python"])
    np.random.set_state(states["numpy"])
    if "torch" in states:
        import torch

        torch.set_rng_state(torch.from_numpy(states["torch"].copy()))
        for device, state in enumerate(states.get("cuda", [])[: torch.cuda.device_count()]):
            torch.cuda.set_rng_state(torch.from_numpy(state.copy()), device)


def _torch() -> Any:
    """Torch, if it has finished loading."""
    torch = sys.modules.get("torch")
    return torch if hasattr(torch, "manual_seed") else None
