"""A variant has the same colour in the report and in MLflow."""

from seedwise.orchestrator.results import Results

GREY, INK = "#7b8494", "#1d2433"
# After Okabe and Ito, whose colours stay distinct with common colour blindness.
PALETTE = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#6b4c9a", "#8c6d31")
VERDICT_COLOURS = {"better": "#0a7d4f", "worse": "#c23028", "unresolved": "#8a6400"}


def colours(results: Results) -> dict[str, str]:
    others = dict.fromkeys(v.name for v in results.variants if v.name != results.baseline)
    cycle = {name: PALETTE[index % len(PALETTE)] for index, name in enumerate(others)}
    return {results.baseline: GREY} | cycle
