"""The parts of a report that only a sweep has: its failures, and how to reproduce it."""

from collections import defaultdict
from dataclasses import dataclass

from seedwise.orchestrator.history import History, Run
from seedwise.orchestrator.store.base import Store, log_key
from seedwise.orchestrator.views.tables import Table
from seedwise.orchestrator.views.wording import assignments
from seedwise.search_spaces.space import flatten, label

MOST_KINDS, MOST_FILES, TAIL = 20, 200, 4000


@dataclass(frozen=True)
class FailureKind:
    """Runs that failed with the same message, and the evidence from one of them."""

    count: int
    message: str
    example: str
    trace: str
    log: str


def failure_kinds(history: History, store: Store) -> tuple[list[FailureKind], int]:
    """Those of confirmation first, then the most common; and the number of all failed runs."""
    arms = {config: arm for arm, configs in history.proposed.items() for config in configs}
    kinds: dict[tuple[bool, str], list[Run]] = defaultdict(list)
    for run in history.runs.values():
        if run.failure:
            kinds[run.is_search, f"{run.failure.cause}: {run.failure.message[:300]}"].append(run)
    found = []
    for is_search, message in sorted(kinds, key=lambda k: (k[0], -len(kinds[k])))[:MOST_KINDS]:
        run = kinds[is_search, message][0]
        arm = arms.get(run.config, run.config)
        params = assignments(flatten(history.params.get(run.config, {})))
        log = (store.get(log_key(run.id)) or b"")[-TAIL:].decode(errors="replace")
        found.append(
            FailureKind(
                count=len(kinds[is_search, message]),
                message=f"{'search' if is_search else 'confirmation'}, {message}",
                example=f"{arm}, seed {run.seed} ({log_key(run.id)}): {params}",
                trace=run.failure.trace[-TAIL:] if run.failure else "",
                log=log,
            )
        )
    return found, sum(map(len, kinds.values()))


def provenance_tables(history: History) -> list[Table]:
    start = history.starts[-1]
    rules = start.spec.model_dump(mode="json", exclude={"arms"}, exclude_none=True)
    rules["trainable"] = ", ".join(dict.fromkeys(str(arm.trainable) for arm in start.spec.arms))
    rules["steps"] = ", ".join(dict.fromkeys(str(arm.steps or "all") for arm in start.spec.arms))
    kept = {name for earlier in history.starts for name in earlier.kept}
    files = [
        [name, digest + " (changed during the sweep; earlier runs were kept)" * (name in kept)]
        for name, digest in sorted(start.fingerprints.items())
    ]
    versions = [
        [
            name,
            ", then ".join(
                dict.fromkeys(s.versions[name] for s in history.starts if name in s.versions)
            ),
        ]
        for name in start.versions
    ]
    spaces = [
        [arm.key, p.name, assignments(p.domain.model_dump(exclude_defaults=True), label)]
        for arm in start.spec.arms
        for p in arm.space.searched
    ]
    shown = f" (the first {MOST_FILES} of {len(files):,})" * (len(files) > MOST_FILES)
    return [
        Table("Rules", ["key", "value"], [[k, label(v)] for k, v in flatten(rules).items()], 2),
        Table("Search spaces", ["variant", "parameter", "values"], spaces, 3),
        Table(f"Code and data{shown}", ["file", "fingerprint"], files[:MOST_FILES], 2),
        Table("Software", ["package", "version"], versions, 2),
    ]
