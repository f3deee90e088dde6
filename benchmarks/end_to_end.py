"""The DAQUAR comparison from command to verdict: seedwise, and a plain script under Ray Tune.

    python -m benchmarks.end_to_end DATA/daquar [--epochs 5] [--peer-script FILE]

Both train the paper's two losses on its five seeds with every core, score the test questions after
each epoch, and log to MLflow's SQLite store. Each starts with empty caches. Tune reuses its actors
and has its own loggers off.

The exit status is 1 if seedwise is less than 2.5 times as fast.
"""

import argparse
import io
import json
import os
import runpy
import subprocess
import sys
import tempfile
import time
from contextlib import redirect_stdout
from pathlib import Path

ROOT = Path(__file__).parents[1]
LOSSES, SEEDS = ("fml", "fml_overlap"), (42, 84, 126, 168, 210)
TARGET = 2.5
QUIET = {
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # selects loopback
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "MLFLOW_TRACKING_URI": "",
    "TUNE_DISABLE_AUTO_CALLBACK_LOGGERS": "1",
    "TUNE_MAX_PENDING_TRIALS_PG": str(os.cpu_count()),
}


def under_tune(script, *flags):
    """Runs in a process of its own, so that its imports count."""
    import ray
    from ray import tune
    from ray.air.integrations.mlflow import MLflowLoggerCallback
    from scipy.stats import ttest_rel

    class Reports(io.StringIO):
        def write(self, text):
            if text.startswith("{"):
                tune.report(json.loads(text))
            return len(text)

    def train(config):
        sys.argv = [script, *flags, *(f"--{name}={value}" for name, value in config.items())]
        with redirect_stdout(Reports()):
            runpy.run_path(script, run_name="__main__")

    ray.init("local", include_dashboard=False)
    callback = MLflowLoggerCallback(f"sqlite:///{Path.cwd()}/mlflow.db", experiment_name="peer")
    results = tune.Tuner(
        train,
        param_space={"loss": tune.grid_search(LOSSES), "seed": tune.grid_search(SEEDS)},
        tune_config=tune.TuneConfig(reuse_actors=True),
        run_config=tune.RunConfig(storage_path=str(Path.cwd()), verbose=0, callbacks=[callback]),
    ).fit()
    if results.errors:
        sys.exit("a run under Tune failed")
    last = {(run.config["loss"], run.config["seed"]): run.metrics["accuracy"] for run in results}
    scores = {loss: [last[loss, seed] for seed in SEEDS] for loss in LOSSES}
    print(scores, ttest_rel(scores["fml_overlap"], scores["fml"]).pvalue)


def timed(spec, *arguments):
    with tempfile.TemporaryDirectory() as home:
        Path(home, "sweep.yaml").write_text(json.dumps(spec))
        # Without this file in its home, Ray asks the cloud metadata addresses where it runs.
        Path(home, "ray_bootstrap_config.yaml").write_text("{}")
        places = {"HOME": home, "SEEDWISE_CACHE": f"{home}/cache", "PYTHONPATH": str(ROOT)}
        command, began = [sys.executable, *map(str, arguments)], time.perf_counter()
        done = subprocess.run(
            command, cwd=home, env=os.environ | QUIET | places, capture_output=True, text=True
        )
        seconds = time.perf_counter() - began
    if done.returncode or "is behind" in done.stderr:
        sys.exit(done.stderr)
    print(f"{done.stdout}{seconds:.1f} s", file=sys.stderr)
    return seconds


def main():
    from benchmarks.plain.script import built_in_params

    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = parser.add_argument
    add("data", type=Path)
    add("--epochs", type=int, default=5)
    add("--width", type=int, default=512)
    add("--peer-script", type=Path, default=ROOT / "benchmarks/plain/script.py")
    args = parser.parse_args()
    params = built_in_params(args.data, args.width)
    spec = {"trainable": "daquar_seq2seq", "metric": "val_accuracy", "goal": "maximize"}
    spec |= {"steps": args.epochs, "seeds": SEEDS, "params": params}
    spec |= {"variants": {loss: {"loss": loss} for loss in LOSSES}}
    ours = timed(spec, "-m", "seedwise", "run", "sweep.yaml")
    call = "import sys, benchmarks.end_to_end as b; b.under_tune(*sys.argv[1:])"
    flags = params["data"], f"--epochs={args.epochs}", f"--width={args.width}"
    theirs = timed(spec, "-c", call, args.peer_script.resolve(), *flags)
    print(
        f"Tune and the plain script {theirs:.0f} s   seedwise {ours:.0f} s   {theirs / ours:.2f}x"
    )
    sys.exit(theirs / ours < TARGET)


if __name__ == "__main__":
    main()
