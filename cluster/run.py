"""The script for `ray submit`. It takes the arguments of `seedwise run`:

    ray submit cluster/aws.yaml cluster/run.py -- sweep.yaml --store s3://bucket/runs

`ray submit` uploads this file alone. The spec is a ready one, or lies on the head, where the
launcher files put your folder at ~/project. From there seedwise sends it to the workers.
"""

import os
import sys
from pathlib import Path

from seedwise.orchestrator.cli.main import main

if __name__ == "__main__":
    project = Path.home() / "project"
    if (
        Path.cwd() == Path.home()
        and project.is_dir()
        and not any(map(os.path.isfile, sys.argv[1:]))
    ):
        os.chdir(project)
    sys.argv[1:1] = ["run", "--address=auto"]
    main()
