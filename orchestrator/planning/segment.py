"""The unit of scheduling."""

from dataclasses import dataclass
from functools import cached_property

from seedwise.orchestrator.history import Run
from seedwise.orchestrator.records import run_id
from seedwise.orchestrator.spec.model import SEARCH_SEEDS, Arm


@dataclass(frozen=True)
class Segment:
    """A run trained from one step to a later one."""

    arm: Arm
    config: str
    seed: int
    start: int
    stop: int | None  # None: until the trainable ends

    @cached_property
    def run(self) -> str:
        return run_id(self.config, self.seed)

    @cached_property
    def is_search(self) -> bool:
        return self.seed in SEARCH_SEEDS


def resume_step(run: Run | None, stop: int | None) -> int:
    """Where a segment to `stop` begins: at the run's checkpoint, or else from scratch."""
    if run and run.checkpoint and (stop is None or run.checkpoint.step <= stop):
        return run.checkpoint.step
    return 0
