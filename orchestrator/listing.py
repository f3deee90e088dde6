"""Lists a store's sweeps and a sweep's runs, and finds a run by its id."""

from pathlib import PurePosixPath
from typing import Any

from seedwise.errors import StoreError, UsageError
from seedwise.orchestrator.history import History
from seedwise.orchestrator.spec.load import Sweep
from seedwise.orchestrator.spec.model import Arm
from seedwise.orchestrator.spec.portable import scrub
from seedwise.orchestrator.store import open_store
from seedwise.orchestrator.store.base import LOGS, log_key
from seedwise.orchestrator.store.journal import read_history

Row = dict[str, Any]


def sweep_rows(root: str) -> list[Row]:
    """The latest first. One damaged journal does not hide the other sweeps."""
    rows = []
    for name in open_store(root, "any").sweeps():
        store = open_store(root, name)
        try:
            history = read_history(store)
        except StoreError:
            history = History()
            history.state = "unreadable"
        if history.state == "unfinished":
            history.state = "running" if store.has_writer() else "interrupted"
        runs = history.runs.values()
        times = [*(start.time for start in history.starts), *(run.updated for run in runs)]
        rows.append(
            {
                "name": name,
                "state": history.state,
                "variants": len(history.spec.arms) if history.starts else 0,
                "runs": len(runs),
                "failed": sum(run.failure is not None for run in runs),
                "steps_trained": history.steps_trained,
                "updated": max(times, default=None),
            }
        )
    return sorted(rows, key=lambda row: -(row["updated"] or 0))


def run_rows(history: History) -> list[Row]:
    """In the order of their first results. `last` is the metric at a run's last step."""
    arms = _arms_by_config(history)
    rows = []
    for run in history.runs.values():
        arm = arms.get((run.config, run.is_search))
        is_whole = run.is_complete(arm.steps if arm else None)
        rows.append(
            {
                "id": run.id,
                "variant": arm.key if arm else None,
                "phase": "search" if run.is_search else "confirmation",
                "seed": run.seed,
                "state": "failed" if run.failure else "finished" if is_whole else "stopped",
                "steps": len(run.steps),
                "last": run.steps[-1].get(history.spec.metric) if run.steps else None,
                "seconds": round(run.seconds, 3),
                "error": run.failure.message if run.failure else None,
                "params": history.params[run.config],
            }
        )
    return rows


def _arms_by_config(history: History) -> dict[tuple[str, bool], Arm]:
    """By config, and whether it is searched or confirmed: variants may share a config's runs."""
    found: dict[tuple[str, bool], Arm] = {}
    for arm in history.spec.arms:
        for config in history.proposed.get(arm.key, ()) if arm.space.searched else ():
            found.setdefault((config, True), arm)
        for choice in history.choices.get(arm.key, ()):
            found.setdefault((choice.config or "", False), arm)
    return found


def read_log(sweep: Sweep, name: str) -> str:
    """Also of a run that is under way, or that ended the sweep before it had a record."""
    ids = [PurePosixPath(key).stem for key in sweep.store.keys(LOGS) if "-replay-" not in key]
    text = (sweep.store.get(log_key(matching_id(ids, name))) or b"").decode(errors="replace")
    return scrub(text, sweep.stand_ins.secrets)


def matching_id(ids: list[str], name: str) -> str:
    """An id may be cut short, also within its config: 3f2-1 for 3f2a9c01d4e7-1."""
    config, dash, seed = name.partition("-")
    found = [i for i in ids if i.startswith(config) and (not dash or i.endswith(f"-{seed}"))]
    if len(found) == 1:
        return found[0]
    if found:
        shown = ", ".join(found[:5]) + (", ..." if len(found) > 5 else "")
        raise UsageError(f"{name!r} fits {len(found)} runs. Name one of them: {shown}")
    raise UsageError(f"there is no run {name!r}. `seedwise runs` lists their ids.")
