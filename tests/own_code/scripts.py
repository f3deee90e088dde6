"""Small scripts as the command of a project."""

import textwrap

# For another process, what the fixture `project` does in this one.
NO_MLFLOW_WRITER = """
import contextlib, seedwise.orchestrator.sweep.run
seedwise.orchestrator.sweep.run.following = lambda *_: contextlib.nullcontext()
"""


def script(project, source, *arguments, **keys):
    project.write("script.py", "import json, os, sys, time\n" + textwrap.dedent(source))
    command = ["python", "script.py", *arguments]
    plain = {"trainable": None, "variants": None, "steps": None, "seeds": 1}
    return project.spec(**plain | {"command": command} | keys)


def only_run(project):
    (run,) = project.history.runs.values()
    return run
