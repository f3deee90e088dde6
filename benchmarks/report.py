"""Times `seedwise report` and `seedwise results` on made-up sweeps of growing size.

The peer is the least that any report must do: start Python, and parse the journal as JSON.

    python -m benchmarks.report [--runs 1000 10000] [--keep DIR]
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from seedwise.orchestrator.records import (
    Chosen,
    Created,
    Failed,
    Finished,
    Proposed,
    Record,
    Started,
    Trained,
)
from seedwise.orchestrator.spec.load import load
from seedwise.orchestrator.spec.model import SEARCH_SEEDS, Arm, Spec
from seedwise.orchestrator.store.journal import encode
from seedwise.search_spaces.space import Choice, Parameter, Range

STEPS, SEEDS = 20, 10
TARGET_RUNS, TARGET_SECONDS, TARGET_MB = 10_000, 10, 10
PEER = "import json, sys; [json.loads(line) for line in open(sys.argv[1])]"
SPEC = {
    "name": "large",
    "command": ["true", "{flags}", "{seed}"],
    "metric": "accuracy",
    "goal": "maximize",
    "steps": STEPS,
    "seeds": SEEDS,
    "params": {"lr": {"loguniform": [1e-5, 1e-1]}, "dropout": {"uniform": [0, 0.5]}},
    "variants": {
        "ce": {"loss": "ce"},
        "fume": {"loss": "fml"},
        "fume+overlap": {
            "loss": "fml_overlap",
            "overlap": {"choice": ["cosine", "geometric", "harmonic"]},
            "lambda_agg": {"loguniform": [0.01, 10]},
            "temperature": {"loguniform": [0.5, 2]},
        },
    },
    "across": {"split": ["official", "resplit"]},
}


def write_sweep(folder: Path, runs: int) -> Path:
    """A spec whose store holds a finished sweep of about this many runs."""
    path = folder / "large.yaml"
    path.write_text(json.dumps(SPEC))
    sweep, rng = load(path), np.random.default_rng(0)
    spec = sweep.spec
    records: list[Record] = [Created(id="0" * 12), Started(spec=spec, fingerprints={}, versions={})]
    for arm in spec.arms:
        records += _arm_records(spec, arm, runs // len(spec.arms) - SEEDS, rng)
    with sweep.store.writing() as append:
        append(encode([*records, Finished()]))
    return path


def _arm_records(spec: Spec, arm: Arm, count: int, rng: np.random.Generator) -> Iterator[Record]:
    def pick(parameter: Parameter) -> float:
        domain = parameter.domain
        if isinstance(domain, Choice):
            return int(rng.integers(len(domain.options)))
        assert isinstance(domain, Range)
        return float(
            (np.geomspace if domain.log else np.linspace)(domain.low, domain.high, 9999)[
                rng.integers(9999)
            ]
        )

    def trained(params: dict[str, Any], seed: int, reading: str | None = None) -> Trained:
        curve = _quality(params) * (1 - np.exp(-np.arange(1, STEPS + 1) / 4)) + rng.normal(
            0, 0.01, STEPS
        )
        steps = tuple({"accuracy": value, "loss": 1 - value} for value in curve.tolist())
        config = arm.config_id(params)
        return Trained(config=config, seed=seed, start=0, steps=steps, seconds=60, reading=reading)

    configs = [arm.space.draw(pick)[1] for _ in range(count)]
    for params in configs:
        config, seed = arm.config_id(params), SEARCH_SEEDS[0]
        yield Proposed(arm=arm.key, config=config, params=params)
        if params["lr"] > 0.06:
            yield Failed(config=config, seed=seed, cause="non-finite", message="the loss is NaN")
        else:
            yield trained(params, seed)
    best = max(configs, key=_quality)
    yield Chosen(arm=arm.key, config=arm.config_id(best), basis=spec.basis(arm))
    yield from (trained(best, seed, spec.reading(arm)) for seed in spec.seeds)


def _quality(params: dict[str, Any]) -> float:
    gain = 0.03 * np.exp(-(np.log10(params["lambda_agg"]) ** 2)) if "overlap" in params else 0
    return float(0.6 - 0.03 * (np.log10(params["lr"]) + 3) ** 2 + gain)


def _seconds(*arguments: object) -> float:
    began = time.perf_counter()
    subprocess.run([sys.executable, *map(str, arguments)], check=True, stdout=subprocess.DEVNULL)
    return time.perf_counter() - began


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--runs", type=int, nargs="+", default=[1_000, TARGET_RUNS])
    parser.add_argument("--keep", type=Path, help="a folder for the pages")
    options, missed = parser.parse_args(), False
    print("| runs | report | size | results | parsing the journal | report over parsing |")
    print("|--:|--:|--:|--:|--:|--:|")
    for runs in options.runs:
        with tempfile.TemporaryDirectory() as scratch:
            spec = write_sweep(Path(scratch), runs)
            page = Path(options.keep or scratch, f"report-{runs}.html")
            report = _seconds("-m", "seedwise", "report", spec, "--out", page)
            results = _seconds("-m", "seedwise", "results", spec)
            peer = _seconds("-c", PEER, next(Path(scratch).rglob("*.jsonl")))
            size = page.stat().st_size / 1e6
        print(
            f"| {runs:,} | {report:.1f} s | {size:.1f} MB | {results:.2f} s | {peer:.2f} s "
            f"| {report / peer:.0f}x |"
        )
        missed |= runs <= TARGET_RUNS and (report > TARGET_SECONDS or size > TARGET_MB)
    if missed:
        sys.exit(f"The report missed its target of {TARGET_SECONDS} s and {TARGET_MB} MB.")


if __name__ == "__main__":
    main()
