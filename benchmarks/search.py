"""How much compute does seedwise's search save? Replays it and six peers on tables of real runs.

    python benchmarks/search.py [--tables DIR] [--minimize NAME] [--json]

docs/search.md gives the method. Peers' results are cached in replay/cache; those that are missing
are computed, repeat by repeat, which takes hours for `gp` and `smac` (see --peer-minutes).
"""

import argparse
import json
import logging
import math
import os
import sys
import time
import warnings
from concurrent.futures import ProcessPoolExecutor
from importlib.util import find_spec
from itertools import product
from pathlib import Path

os.environ.setdefault("OMP_NUM_THREADS", "1")

import numpy as np
from replay.cache import FOLDER, PeerTraces
from replay.figure import draw
from replay.peers import PEERS
from replay.product import regret
from replay.saving import LADDER, Cell, regrets_of, summary
from replay.tables import Table, read_table, table_name
from replay.timing import planning_costs

from seedwise.errors import UsageError, suggest

WORKERS = (1, 8)
_tables: list[Table] = []  # of a worker process


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    data = os.environ.get("SEEDWISE_TEST_DATA")
    add = parser.add_argument
    add("--tables", type=Path, default=data and Path(data, "tables"))
    add("--minimize", action="extend", nargs="+", default=[], metavar="NAME")
    add("--json", action="store_true")
    add("--repeats", type=int, default=90)
    add("--peer-repeats", type=int, default=30, help="at most; theirs take far longer")
    add("--peers", nargs="+", choices=PEERS, default=list(PEERS))
    add("--peer-minutes", type=float, default=math.inf, help="start no peer's repeat after this")
    add("--cache", type=Path, default=FOLDER)
    add("--jobs", type=int, default=os.cpu_count())
    add("--figure", type=Path, help="where to draw regret against compute")
    add("--timing", action="store_true", help="time the planner instead; needs no tables")
    options = parser.parse_args()
    if options.timing:
        print(json.dumps(planning_costs(), indent=1))
        return
    if not options.tables:
        parser.error("name a folder of tables with --tables.")
    try:
        tables = read_tables(options.tables, options.minimize)
        cells = measure(tables, options)
    except UsageError as error:
        parser.error(str(error))
    result = summary(cells)
    if options.figure:
        draw(cells, options.figure)
    print(json.dumps(result, indent=1) if options.json else as_text(result))


def read_tables(folder: Path, minimize: list[str]) -> list[Table]:
    paths = {table_name(p): p for p in sorted([*folder.glob("*.csv"), *folder.glob("*.csv.gz")])}
    if not paths:
        raise UsageError(f"{folder} holds no .csv or .csv.gz file.")
    minimized = [table_name(Path(name)) for name in minimize]
    for name in set(minimized) - set(paths):
        raise UsageError(f"--minimize: there is no table {name!r}. {suggest(name, paths)}")
    return [read_table(path, name in minimized) for name, path in paths.items()]


def measure(tables: list[Table], options: argparse.Namespace) -> list[Cell]:
    cache, repeats = PeerTraces(options.cache), range(min(options.repeats, options.peer_repeats))
    places = list(product(range(len(tables)), WORKERS))
    missing = {
        cache.key(peer, tables[table], workers, repeat): table
        for repeat, peer, (table, workers) in product(repeats, options.peers, places)
        if not cache.get(peer, tables[table], workers, [repeat]) and find_spec(PEERS[peer].package)
    }
    with ProcessPoolExecutor(options.jobs, initializer=_start, initargs=(tables,)) as pool:
        deadline = time.time() + 60 * options.peer_minutes
        jobs = [(key, table, deadline) for key, table in missing.items()]
        for done, (key, trace) in enumerate(zip(missing, pool.map(_peer, jobs), strict=True), 1):
            if trace:
                cache.put(key, trace)
                print(f"peers: {done} of {len(jobs)}", file=sys.stderr)
        traces = [
            {peer: cache.get(peer, tables[table], workers, repeats) for peer in options.peers}
            for table, workers in places
        ]
        peers = [peer for peer in options.peers if all(found[peer] for found in traces)]
        if not peers:
            raise UsageError("no peer has a result on every table. Allow more --peer-minutes.")
        cells = []
        for (table, workers), found in zip(places, traces, strict=True):
            print(f"seedwise: {tables[table].name}, {workers} workers", file=sys.stderr)
            replays = [(table, workers, repeat) for repeat in range(options.repeats)]
            ours = np.array(list(pool.map(_ours, replays)))
            theirs = {peer: regrets_of(found[peer]) for peer in peers}
            cells.append(Cell(tables[table].name, workers, ours, theirs))
    return cells


def _start(tables: list[Table]) -> None:
    _tables[:] = tables
    warnings.simplefilter("ignore")
    logging.disable(logging.WARNING)


def _peer(job: tuple) -> list | None:
    (peer, _, workers, repeat), table, deadline = job
    return PEERS[peer].trace(_tables[table], workers, repeat) if time.time() < deadline else None


def _ours(job: tuple[int, int, int]) -> list[float]:
    table, workers, repeat = job
    return [regret(_tables[table], budget, workers, repeat) for budget in LADDER]


def as_text(result: dict) -> str:
    lines = ["peer           saving  95% interval  repeats"]
    for name, peer in result["peers"].items():
        low, high = peer["interval"]
        lines.append(
            f"{name:14} {peer['saving']:6.2f}  {low:4.2f} to {high:5.2f}  {peer['repeats']:6}"
        )
    lines += [f"{name:14} not run" for name in result["peers_missing"]]
    for name, table in result["tables"].items():
        verdict = "clearly behind" if table["clearly_behind"] else "not clearly behind"
        lines.append(f"\n{name}: {verdict} its best peer, {table['best_peer']}")
        lines.append(f"  {'regret at':14}    30     60    120  saving")
        for policy, regrets in table["regret"].items():
            saving = f"{table['saving'][policy]:7.2f}" if policy in table["saving"] else ""
            lines.append(f"  {policy:14}" + " ".join(f"{r:6.3f}" for r in regrets) + f" {saving}")
    low, high = result["interval"]
    headline = f"{result['saving']:.2f} ({low:.2f} to {high:.2f}) against {result['best_peer']}"
    return "\n".join([*lines, f"\nsaving: {headline}"])


if __name__ == "__main__":
    main()
