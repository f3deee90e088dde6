"""Where a command's program is looked for, by `check` and by a run alike."""

import os
import sys
from pathlib import Path

PYTHON = ("python", "python3")  # these name the interpreter that runs seedwise


def search_path() -> str:
    """With the scripts of seedwise's own environment, which need not be activated."""
    return os.pathsep.join([os.environ.get("PATH", os.defpath), str(Path(sys.executable).parent)])
