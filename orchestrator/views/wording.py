"""Results in words and rounded numbers, the same in every view."""

import math
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from statistics import median
from typing import Any

from seedwise.orchestrator.results import Results
from seedwise.orchestrator.stats.exact import rate_bound
from seedwise.orchestrator.stats.judging import WAITING
from seedwise.orchestrator.stats.summaries import Aggregate, Comparison, Interval, Variant
from seedwise.orchestrator.stats.verdicts import clean_split_chance
from seedwise.search_spaces.space import label

NOTHING = "–"
CONTROL_CHARACTERS = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069]")


class Numbers:
    """Rounds scores to the digits that their seed noise supports."""

    def __init__(self, variants: Iterable[Variant]) -> None:
        variants = list(variants)
        noise = [v.sd for v in variants if v.sd and 1e-9 * abs(v.mean or 0) < v.sd < math.inf]
        sizes = [abs(v.mean) / 100 for v in variants if v.mean and math.isfinite(v.mean)]
        # Two digits of the sd, and three of a typical mean unless that is lost in the noise.
        unit = median(noise or sizes or [1])
        unit = min(unit, max(10 * median(sizes or [0]), unit / 10))
        self._decimals = max(0, 1 - math.floor(math.log10(unit)))

    @classmethod
    def within(cls, results: Results, setting: dict[str, Any]) -> "Numbers":
        return cls(variant for variant in results.variants if variant.setting == setting)

    def __call__(self, value: float | None, sign: str = "") -> str:
        if value is None:
            return NOTHING
        fits = self._decimals <= 8 and abs(value) < 1e9
        text = f"{value:{sign}.{self._decimals}f}" if fits else f"{value:{sign}.4g}"
        # Whether a difference or a bound is zero matters, so rounding must not hide it.
        return f"{value:{sign}.1g}" if value and not float(text) else text

    def span(self, interval: Interval | None, sign: str = "") -> str:
        return " to ".join(self(end, sign) for end in interval) if interval else NOTHING

    def mean_and_sd(self, variant: Variant) -> str:
        return self(variant.mean) + ("" if variant.sd is None else f" ± {self(variant.sd)}")


def printable(text: str) -> str:
    """A name cannot move the cursor, break a row or reverse the text around it."""
    return CONTROL_CHARACTERS.sub(lambda found: ascii(found[0])[1:-1], text)


def optional(value: Any, show: Callable[[Any], str] = str) -> str:
    return NOTHING if value is None else show(value)


def p_text(p: float | None) -> str:
    if p is None:
        return NOTHING
    # Just below the level, two digits would round up to it.
    return "<0.0001" if p < 1e-4 else f"{p:.4g}" if 0.0495 <= p < 0.05 else f"{p:#.2g}"


def p_clause(p: float | None) -> str:
    return f"p = {p_text(p)}".replace("= <", "< ")


def level_text(level: float) -> str:
    decimals = max(1, 1 - math.floor(math.log10(100 * (1 - level)) + 1e-9))
    return f"{100 * level:.{decimals}f}".rstrip("0").rstrip(".") + "%"


def value_text(value: Any) -> str:
    return f"{value:.4g}" if isinstance(value, float) else label(value)


def assignments(values: dict[str, Any], show: Callable[[Any], str] = value_text) -> str:
    return ", ".join(f"{name}={show(value)}" for name, value in values.items())


def setting_text(setting: dict[str, Any]) -> str:
    return assignments(setting, label)


def titled(name: str, setting: dict[str, Any]) -> str:
    return f"{name} ({setting_text(setting)})" if setting else name


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}" + ("" if count == 1 else "s")


def heading(results: Results) -> str:
    direction = "higher" if results.scoring.sign > 0 else "lower"
    state = "" if results.state == "finished" else f" ({results.state})"
    return f"{results.name}{state}: {results.metric}, {direction} is better"


@dataclass(frozen=True)
class Finding:
    """One sentence of the answer."""

    claim: str
    evidence: str
    verdict: str = ""

    def __str__(self) -> str:
        return f"{self.claim}: {self.evidence}."


def findings(results: Results) -> list[Finding]:
    found = [finding(c, results) for c in results.comparisons if c.reason != WAITING]
    if len(found) < len(results.comparisons):
        return [Finding("No verdict yet", WAITING), *found]
    return found + [_overall(aggregate, results) for aggregate in results.aggregates]


def finding(c: Comparison, results: Results) -> Finding:
    claim = f"With {setting_text(c.setting)}, " if c.setting else ""
    if c.verdict == "unresolved":
        claim += f"{c.variant} against {c.baseline} is unresolved"
    else:
        claim += f"{c.variant} is {c.verdict} than {c.baseline}"
    return Finding(claim, c.reason or _evidence(c, Numbers.within(results, c.setting)), c.verdict)


def _evidence(c: Comparison, number: Numbers) -> str:
    ours, theirs = c.seeds
    seeds = ours if ours == theirs else f"{ours} and {theirs}"
    parts = [p_clause(c.p), f"{c.test} test on {seeds} seeds"]
    if c.level and c.interval:
        parts.insert(0, f"{level_text(c.level)} interval {number.span(c.interval, '+')}")
    figures = f"{number(c.difference, '+')} ({', '.join(parts)})"
    if c.more_seeds:
        return f"{figures}; more seeds are to come"
    if c.seeds_needed:
        about = float(f"{c.seeds_needed:.2g}")
        return f"{figures}; if that difference is real, about {about:,.0f} seeds would show it"
    return figures


def _overall(overall: Aggregate, results: Results) -> Finding:
    number, settings = Numbers(results.variants), sum(overall.verdicts.values())
    evidence = ", ".join(f"{name} in {count}" for name, count in overall.verdicts.items() if count)
    if overall.improvement is not None:
        span = f" (95% interval {number.span(overall.interval, '+')})" if overall.interval else ""
        evidence += (
            f"; the mean difference is {number(overall.difference, '+')}{span}, and a run of it "
            f"wins {overall.improvement:.0%} of the time"
        )
    return Finding(f"{overall.variant} against {overall.baseline} in {settings} settings", evidence)


def lead_sentence(c: Comparison) -> str:
    behind = c.baseline if c.ahead == c.variant else c.variant
    ahead = titled(c.ahead or "", c.setting)
    return f"The mean curve of {ahead} stays ahead of {behind} from step {c.ahead_from}."


def notes(results: Results) -> list[str]:
    """What a reader needs to know to trust the table, and would not see in it."""
    found = [note for variant in results.variants for note in variant.notes]
    for variant, comparison in results.rows():
        found += _variant_notes(variant, results)
        found += _earlier_verdicts(comparison, results) if comparison else []
    tested = [c for c in results.comparisons if not c.reason]
    if tested and len(results.comparisons) > 1:
        family = len(results.comparisons)
        found.append(f"p-values and their intervals allow for {family} comparisons (Holm).")
    if any(c.looks > 1 for c in tested):
        found.append("The seeds changed after a verdict, so a new verdict needs stronger evidence.")
    if any(_rests_on_few_seeds(c) for c in tested):
        found.append(
            "With so few seeds, luck can fake a verdict if runs either work or collapse. Add seeds."
        )
    if any(c.test == "Welch t" for c in tested):
        found.append("Welch's test is used where two variants are not paired by the same seeds.")
    if results.scoring.at_peak:
        found.append("Each seed is read at the step where the other seeds' mean curve peaks.")
    if results.scoring.collapse is None and (
        resolved := [c for c in tested if c.verdict != "unresolved"]
    ):
        fewest = min(min(c.seeds) for c in resolved)
        found.append(
            f"A collapse that none of {fewest} seeds shows may still strike "
            f"{rate_bound(0, fewest):.0%} of runs."
        )
    return list(dict.fromkeys(found))


def _rests_on_few_seeds(c: Comparison) -> bool:
    return c.verdict != "unresolved" and clean_split_chance(min(c.seeds)) > 1 - (c.level or 0)


def _variant_notes(variant: Variant, results: Results) -> list[str]:
    name, found = titled(variant.name, variant.setting), []
    number = Numbers.within(results, variant.setting)
    if variant.failures:
        seed, cause = next(iter(variant.failures.items()))
        worth = results.scoring.failure_score
        effect = "its figures cover only the rest" if worth is None else f"each counts as {worth:g}"
        found.append(
            f"{name}: {variant.failed} of {variant.runs} runs failed, and {effect}. "
            f"Seed {seed}: {cause.strip().partition(chr(10))[0][:200]}"
        )
    if variant.sd == 0 and not variant.failed:
        found.append(f"{name} scores the same on every seed. Check that the seed reaches it.")
    for old in variant.superseded:
        found.append(
            f"{name}: an earlier winner scored {number(old['mean'])} on "
            f"{counted(len(old['scores']), 'seed')} before the search went on."
        )
    return found


def _earlier_verdicts(comparison: Comparison, results: Results) -> list[str]:
    number = Numbers.within(results, comparison.setting)
    return [
        f"Earlier verdict on {titled(comparison.variant, comparison.setting)}, with "
        f"{'up to ' * (old['min_seeds'] < len(old['seeds']))}{len(old['seeds'])} seeds: "
        f"{old['verdict']} ({number(old['difference'], '+')}, {p_clause(old['p'])})."
        for old in comparison.earlier
    ]
