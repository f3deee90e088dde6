"""Each variant's chosen config, and where its checkpoints are."""

from collections.abc import Callable

import yaml

from seedwise.orchestrator.results import Results
from seedwise.orchestrator.views.wording import titled


def winners_yaml(results: Results, address: Callable[[str], str] = str) -> str:
    """Best mean first within each setting. `address` turns a key of the store into a place."""
    settings = [variant.setting for variant in results.variants]
    ranked = sorted(
        (variant for variant in results.variants if variant.config),
        key=lambda v: (
            settings.index(v.setting),
            v.mean is None,
            -results.scoring.sign * (v.mean or 0),
        ),
    )
    winners = {
        titled(v.name, v.setting): {
            "mean": v.mean,
            "params": v.params,
            "checkpoints": {seed: address(key) for seed, key in v.checkpoints.items()},
        }
        for v in ranked
    }
    return yaml.safe_dump(winners, sort_keys=False, allow_unicode=True)
