"""The package as users install it."""

import json
import os
import subprocess
import sys
import sysconfig
import venv
import zipfile
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent


def output(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def test_the_demo_runs_from_a_wheel_outside_the_checkout(tmp_path):
    output(sys.executable, "-m", "build", "--no-isolation", "--outdir", tmp_path, ROOT)
    (wheel,) = tmp_path.glob("*.whl")
    tops = {name.split("/")[0] for name in zipfile.ZipFile(wheel).namelist()}
    assert {top for top in tops if not top.endswith(".dist-info")} == {"seedwise"}

    venv.create(tmp_path / "venv")
    python = tmp_path / "venv/bin/python"
    output(sys.executable, "-m", "pip", "--python", python, "install", "--no-deps", wheel)
    # Borrow the dependencies. A folder named in a .pth file does not bring its own .pth files.
    (packages,) = tmp_path.glob("venv/lib/*/site-packages")
    (packages / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    (tmp_path / "trainables.py").write_text("raise SystemExit('not ours')")
    options = {"cwd": tmp_path, "env": {k: v for k, v in os.environ.items() if k != "PYTHONPATH"}}
    found = output(python, "-c", "import seedwise.trainables as t; print(t.__file__)", **options)
    assert found.startswith(str(packages))

    short = ("--set", "steps=2", "--set", "seeds=2", "--set", "budget.runs=2")
    command = (tmp_path / "venv/bin/seedwise", "run", "demo", "--json", *short)
    results = json.loads(output(*command, **options))
    assert results["state"] == "finished"
    assert [len(variant["scores"]) for variant in results["variants"]] == [2, 2, 2]
    assert (tmp_path / "seedwise-runs/mlflow.db").exists()


@pytest.mark.parametrize(
    "command", [["--help"], ["check", "sweep.yaml"], ["results", "sweep.yaml"]]
)
def test_light_commands_load_no_heavy_library(project, command):
    project.run()
    loaded = project.command(*command, env=os.environ | {"PYTHONPROFILEIMPORTTIME": "1"}).stderr
    modules = {line.rpartition("|")[2].strip() for line in loaded.splitlines()}
    assert "typer" in modules
    assert not modules & {"torch", "ray", "mlflow", "optuna", "pandas", "scipy.stats", "boto3"}
