"""Reads the built-ins' data before any run does, and computes their features once."""

from collections.abc import Mapping

from seedwise.orchestrator.spec.builtins import builtin_of, corners
from seedwise.orchestrator.spec.load import Sweep
from seedwise.orchestrator.spec.portable import at_home, map_text
from seedwise.orchestrator.store.staging import RemoteData, staged
from seedwise.search_spaces.space import Params, canonical
from seedwise.trainables.builtin import Track
from seedwise.trainables.catalog import builtins
from seedwise.trainables.files import untracked

Configs = list[tuple[str, Params]]


def builtin_configs(sweep: Sweep) -> Configs:
    """Built-ins by name, with configs that between them use all the data that the sweep can."""
    configs = {
        (arm.trainable.target, canonical(params)): (str(arm.trainable.target), params)
        for arm in sweep.spec.arms
        if builtin_of(arm)
        for params in corners(arm.space)
    }
    return [(name, sweep.stand_ins.real(params)) for name, params in configs.values()]


def prepare(configs: Configs, remote: Mapping[str, RemoteData], track: Track = untracked) -> None:
    """Works in the current folder, which must be the spec's."""
    for name, params in configs:
        builtin, local = builtins()[name], map_text(staged(params, remote, track), at_home)
        builtin.prepare(builtin.params.model_validate(local), track)
