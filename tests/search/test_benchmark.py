"""The benchmark's own arithmetic, and its command on a small made-up table."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from benchmarks.replay.saving import LADDER, NEVER, RUNS, Cell, is_behind, regrets_of, savings
from benchmarks.replay.tables import make_table, read_table

SCRIPT = Path(__file__).parents[2] / "benchmarks" / "search.py"


def rows():
    configs = [
        (kind, rate, 0.1 * i if kind == "a" else None)
        for kind in "ab"
        for i, rate in enumerate(np.geomspace(1e-4, 1, 20))
    ]
    table = [
        (*config, seed, 1, index + seed / 10)
        for index, config in enumerate(configs)
        for seed in (0, 1)
    ]
    return pd.DataFrame(table, columns=["kind", "rate", "decay", "seed", "step", "value"])


def test_a_space_is_inferred_and_proposals_map_to_the_nearest_config():
    table = make_table("toy", rows(), minimize=True)
    _, rate, decay = table.space.parameters
    assert rate.domain.log and not decay.domain.log
    assert decay.when[0].values == ("a",)
    assert table.regrets[table.nearest({"kind": "a", "rate": 1.1e-4, "decay": 0.01})] == 0
    assert table.regrets[table.nearest({"kind": "b", "rate": 0.9})] == pytest.approx(2)
    assert table.digest != make_table("toy", rows()).digest


def test_real_tables_have_their_published_best_mean(real_data):
    table = read_table(real_data / "tables" / "hporl_ppo_enduro.csv.gz")
    best = table.curves[table.regrets.argmin()][:, -1].mean()
    assert (len(table.curves), table.steps, round(best, 1)) == (108, 100, 411.2)


def test_savings():
    ladder = np.array(LADDER)
    assert savings(1 / (2 * ladder), 1 / RUNS) == pytest.approx([2, 2, 2], rel=0.01)
    stalls_at_15 = 1 / np.minimum(RUNS, 15)
    assert savings(1 / ladder, stalls_at_15) == pytest.approx([1, 1, 1], rel=0.01)
    assert savings(np.ones(len(LADDER)), 1 / RUNS) == [30 / NEVER, 60 / NEVER, 120 / NEVER]


def test_a_trace_is_read_at_each_budget():
    assert regrets_of([[(1.5, 0.7), (3, 0.2)]])[0, :4].tolist() == [1, 0.7, 0.2, 0.2]


@pytest.mark.parametrize(("gap", "behind"), [(-0.2, False), (0.01, False), (0.2, True)])
def test_being_behind_takes_more_than_noise(gap, behind):
    luck = np.linspace(0.2, 0.8, 30)[:, None]
    cell = Cell("toy", 1, luck + gap + np.zeros(len(LADDER)), {"peer": luck + 0 * RUNS})
    assert is_behind([cell], "peer") == behind


def test_the_command_prints_a_saving_and_caches_its_peers(tmp_path):
    rows().to_csv(tmp_path / "toy.csv.gz", index=False)
    options = ["--minimize=toy", "--json", "--repeats=1", "--jobs=1"]
    options += ["--peers", "random", "tpe-5-seeds"]
    paths = ["--tables", tmp_path, "--cache", tmp_path / "cache", "--figure", tmp_path / "a.png"]
    done = subprocess.run(
        [sys.executable, SCRIPT, *options, *paths], capture_output=True, check=True
    )
    result = json.loads(done.stdout)
    assert result["saving"] == result["peers"][result["best_peer"]]["saving"] > 0
    assert result["tables"]["toy"]["regret"]["seedwise"][-1] < 0.1
    assert "smac" in result["peers_missing"]
    assert [len(path.read_text().splitlines()) for path in tmp_path.glob("cache/*")] == [2, 2]
    assert (tmp_path / "a.png").stat().st_size > 10_000
