"""Prints what `seedwise check` found."""

from typing import TYPE_CHECKING

from rich.console import Console
from rich.filesize import decimal

from seedwise.orchestrator.views.progress import duration
from seedwise.search_spaces.space import flatten, label

if TYPE_CHECKING:
    from seedwise.orchestrator.sweep.check import Plan

MOST_VARIANTS = 40


def show_plan(plan: "Plan", console: Console) -> None:
    seeds = f"{plan.min_seeds} to " if plan.min_seeds < len(plan.seeds) else ""
    lines = [
        f"{plan.name}: {plan.goal} {plan.metric}, confirmed on {seeds}{len(plan.seeds)} seeds",
        f"Store: {plan.store} ({plan.state})",
    ]
    for variant in plan.variants[:MOST_VARIANTS]:
        about = [variant.trainable, *(f"{k}={label(v)}" for k, v in variant.setting.items())]
        about += [f"{variant.steps} steps"] if variant.steps else []
        about += ["baseline"] if variant.name == plan.baseline and plan.variants[1:] else []
        lines += ["", f"{variant.name} ({', '.join(about)}): {variant.runs_left:g} runs to do"]
        fixed = {k: v for k, v in flatten(variant.params).items() if k not in variant.setting}
        if fixed:
            lines.append("  " + ", ".join(f"{key}={label(value)}" for key, value in fixed.items()))
        for name, parts in variant.dimensions.items():
            lines.append(f"  {name}: " + ", ".join(f"{k} {label(v)}" for k, v in parts.items()))
    if more := plan.variants[MOST_VARIANTS:]:
        lines += ["", f"and {len(more)} more variants, which --json lists"]
    work = f"Still to do: at most {plan.runs_left:g} full-length runs"
    work += f" ({plan.steps_left:,} steps)" if plan.steps_left else ""
    work += f", about {duration(plan.seconds_left)} of one worker" if plan.seconds_left else ""
    work += f", and more seeds where {plan.min_seeds} do not settle it" if seeds else ""
    lines += ["", f"{work}." if plan.runs_left else "Nothing is left to train."]
    if plan.runs_left:
        free = f"; {decimal(plan.free_bytes)} is free" if plan.free_bytes is not None else ""
        need = "known after the first run" if plan.disk_bytes is None else decimal(plan.disk_bytes)
        lines.append(f"Disk for checkpoints: {need}{free}.")
    if plan.changed:
        cure = "`run` will need --fresh, --keep or --verify"
        lines.append(f"Changed since the results were made: {', '.join(plan.changed)}. {cure}.")
    console.out("\n".join(lines), highlight=False)
