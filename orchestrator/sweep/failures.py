"""Tells a sweep in which nothing works from one in which some runs fail."""

from seedwise.errors import SweepError
from seedwise.orchestrator.history import History, Run
from seedwise.orchestrator.store.base import Store, log_key

FIRST_FAILURES = 5


def hopeless(history: History) -> list[Run]:
    """The failed runs, if none has worked; else those of confirmation, if none of those has."""
    runs = list(history.runs.values())
    if history.has_results:
        runs = [run for run in runs if not run.is_search]
    return [] if any(run.reached for run in runs) else [run for run in runs if run.failure]


def patience(history: History, retried: int) -> int:
    """How many such failures end a sweep. Each variant gets a try, and each start goes further."""
    return retried + max(FIRST_FAILURES, min(len(history.spec.arms), 20))


def stop_if_hopeless(history: History, store: Store, at_least: int = 1) -> None:
    if len(runs := hopeless(history)) >= at_least:
        first, phase = runs[0].failure, "confirmation run" if history.has_results else "run"
        assert first is not None
        raise SweepError(
            f"every {phase} so far has failed ({len(runs)}). The first: {first.message}\n\n"
            f"{first.trace.strip()}\n\n"
            f"Its log is {store.address(log_key(runs[0].id))}. Correct the cause and run again."
        )
