"""From one row per run to samples and pairs, whichever reader made the rows."""

import math
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field

from seedwise.errors import DataError, UsageError, suggest
from seedwise.orchestrator.stats.samples import Pair, Sample, Scoring, Seed

MOST_SAMPLES = 500
TOTALS = re.compile(r"(grand |sub)?total|sum|mean|average|avg|median|sd|std|stde?v|min|max|all")


@dataclass(frozen=True)
class Columns:
    variant: str
    seed: str | None  # None: `seed`, if there is one
    score: str
    across: tuple[str, ...]


@dataclass(frozen=True, slots=True)
class Row:
    place: str  # where a user finds it
    variant: str
    seed: Seed | None
    score: float  # NaN for a failed run
    setting: tuple[tuple[str, str], ...]
    others: dict[str, str] = field(default_factory=dict)  # its remaining columns or parameters


def tidy(text: str) -> str:
    """Without the differences that cannot be seen in a cell."""
    return " ".join(unicodedata.normalize("NFC", text).replace("\u200b", "").split())


def seed_of(text: str) -> Seed:
    """42, 042 and 42.0 are the same seed."""
    whole = re.fullmatch(r"'?([+-]?\d{1,30})(?:[.,]0{1,2})?", text)
    return int(whole[1]) if whole else text.casefold()


def samples_of(rows: list[Row], scoring: Scoring) -> list[Sample]:
    _refuse_totals(rows)
    names = _spellings(rows)
    settings: dict[str, tuple[tuple[str, str], ...]] = {}
    groups: dict[tuple[str, tuple[tuple[str, str], ...]], dict[Seed, Row]] = defaultdict(dict)
    for row in rows:
        setting = settings.setdefault(repr(row.setting).casefold(), row.setting)
        group = groups[names[row.variant], setting]
        seed = len(group) + 1 if row.seed is None else row.seed
        if seed in group:
            raise _repeated(group[seed], row)
        group[seed] = row
        if len(groups) > MOST_SAMPLES:
            raise DataError(
                f"{row.place}: more than {MOST_SAMPLES} variants and settings. Check that "
                "--variant names the method, not the run."
            )
    return [
        Sample(
            name=name,
            setting=dict(setting),
            scoring=scoring,
            seeds=tuple(group),
            scores={seed: row.score for seed, row in group.items() if math.isfinite(row.score)},
            failures={
                seed: f"{row.place} has no finite score"
                for seed, row in group.items()
                if not math.isfinite(row.score)
            },
        )
        for (name, setting), group in groups.items()
    ]


def pairs_of(samples: list[Sample], wanted: str | None, unpaired: bool) -> tuple[list[Pair], str]:
    """Each variant with the baseline of its setting, and the baseline's name."""
    names = list(dict.fromkeys(sample.name for sample in samples))
    baseline = names[0] if wanted is None else _named(tidy(wanted), names)
    baselines = {repr(sample.setting): sample for sample in samples if sample.name == baseline}
    pairs = []
    for sample in samples:
        if (rival := baselines.get(repr(sample.setting))) is None:
            raise DataError(
                f"the baseline {baseline!r} has no scores for {sample.setting}. Add them, or "
                "choose another --baseline."
            )
        if rival is not sample:
            # Pairing only the shared seeds would drop runs, and which are missing may matter.
            pairs.append(Pair(sample, rival, not unpaired and {*sample.seeds} == {*rival.seeds}))
    return pairs, baseline


def _named(wanted: str, names: list[str]) -> str:
    alike = [name for name in names if name.casefold() == wanted.casefold()]
    if wanted not in names and len(alike) != 1:
        raise UsageError(
            f"there is no variant {wanted!r} to be the baseline. {suggest(wanted, names)}"
        )
    return wanted if wanted in names else alike[0]


def _plain(name: str) -> str:
    return unicodedata.normalize("NFKC", name).casefold().rstrip(".:")


def _refuse_totals(rows: list[Row]) -> None:
    runs = Counter(row.variant for row in rows)
    for row in rows:
        words = [str(row.seed), *[row.variant] * (runs[row.variant] == 1)]
        if total := next(filter(TOTALS.fullmatch, map(_plain, words)), None):
            raise DataError(f"{row.place}: {total!r} looks like a summary, not a run. Remove it.")


def _spellings(rows: Iterable[Row]) -> dict[str, str]:
    """Names that differ only in case or a final stop are one variant, unless they share a seed."""
    runs: dict[str, dict[str, set[object]]] = defaultdict(lambda: defaultdict(set))
    for row in rows:
        runs[_plain(row.variant)][row.variant].add((row.seed, row.setting))
    names: dict[str, str] = {}
    for spelt in runs.values():
        distinct = sum(map(len, spelt.values())) > len(set().union(*spelt.values()))
        names |= {name: name if distinct else next(iter(spelt)) for name in spelt}
    return names


def _repeated(first: Row, second: Row) -> DataError:
    differing = [name for name, value in first.others.items() if second.others.get(name) != value]
    cure = "Keep one score per variant and seed."
    if differing:
        listed = ", ".join(map(repr, differing[:5]))
        cure += f" These two differ in {listed}: to compare within each value, use --across."
    return DataError(
        f"{second.place}: {second.variant!r} has seed {second.seed} again, "
        f"after {first.place}. {cure}"
    )
