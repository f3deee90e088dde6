"""Gathers what a sweep's results depend on: code, data and the versions of packages."""

import platform
from contextlib import suppress
from importlib import metadata

from seedwise.orchestrator.history import History
from seedwise.orchestrator.provenance.data import Data
from seedwise.orchestrator.provenance.targets import Target
from seedwise.orchestrator.spec.load import Sweep
from seedwise.trainables.builtin import Track

_ALWAYS_RECORDED = ("seedwise", "numpy", "torch", "ray", "optuna")
# Looking these up among all installed files would take a second.
_DISTRIBUTIONS = {"sklearn": "scikit-learn", "PIL": "pillow", "cv2": "opencv-python"}


class Survey:
    def __init__(self, sweep: Sweep, targets: dict[str, Target]) -> None:
        """Refuses data that is known to be missing."""
        self._targets = targets.values()
        self.data = Data(sweep)

    def fingerprints(self, history: History, track: Track) -> dict[str, str]:
        code = {name: digest for target in self._targets for name, digest in target.digests.items()}
        return self.data.fingerprints(history.outputs, track) | code

    def versions(self) -> dict[str, str]:
        imported = {_DISTRIBUTIONS.get(n, n) for target in self._targets for n in target.packages}
        found = {"python": platform.python_version()}
        for name in sorted(imported.union(_ALWAYS_RECORDED)):
            with suppress(metadata.PackageNotFoundError):
                found[name] = metadata.version(name)
        return found
