"""Makes the SQLite database that a trainable's own MLflow calls will use, before any run does.

MLflow creates its tables without a lock. Two runs that begin together leave a damaged file.
"""

import os
import re
import subprocess
import sys
from collections.abc import Iterable
from pathlib import Path

from seedwise.orchestrator.provenance.targets import Target
from seedwise.orchestrator.views.mlflow.follower import PRIVATE

_STATED = re.compile(r"""tracking_uri\s*[(=]\s*(?:uri=)?(?:["']([^"']*))?""")
_SQLITE = "sqlite:///"


def create_own_databases(targets: Iterable[Target], folder: Path) -> None:
    users = [target for target in targets if "mlflow" in target.packages]
    files = {folder / file for target in users for file in target.files}
    stated = {uri for file in files for uri in _STATED.findall(file.read_text("utf-8", "replace"))}
    default = os.environ.get("MLFLOW_TRACKING_URI") or f"{_SQLITE}mlflow.db"
    for uri in stated or {default} if users else ():
        if uri.startswith(_SQLITE) and not (folder / uri.removeprefix(_SQLITE)).exists():
            # If this fails, so will the runs, and their logs say why.
            subprocess.run(
                [sys.executable, "-Pc", "import mlflow; mlflow.MlflowClient()"],
                cwd=folder,
                env=os.environ | PRIVATE | {"MLFLOW_TRACKING_URI": uri},
                capture_output=True,
            )
