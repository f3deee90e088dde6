"""Small scripts as the command of a project."""

import textwrap


def script(project, source, *arguments, **keys):
    project.write("script.py", "import json, os, sys, time\n" + textwrap.dedent(source))
    command = ["python", "script.py", *arguments]
    plain = {"trainable": None, "variants": None, "steps": None, "seeds": 1}
    return project.spec(**plain | {"command": command} | keys)


def only_run(project):
    (run,) = project.history.runs.values()
    return run
