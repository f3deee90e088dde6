"""What greets a user in MLflow: the verdict as the experiment's description, and saved views.

MLflow's table hides metrics until they are picked. A saved view picks them. It is an experiment
tag in the format that MLflow's own Views menu writes, which a browser test keeps us in step with.
"""

import json
from typing import Any

from seedwise.orchestrator.history import History
from seedwise.orchestrator.results import Results
from seedwise.orchestrator.spec.model import Spec
from seedwise.orchestrator.views.formats import markdown_text
from seedwise.orchestrator.views.mlflow.entries import SEARCH_SCORE, curve_name
from seedwise.orchestrator.views.mlflow.names import safe
from seedwise.orchestrator.views.wording import findings

NOTE = "mlflow.note.content"
MAX_TAG, MOST_PARAMETERS, MOST_PLOTS = 5000, 12, 3
COLUMNS = ("mean", "sd", "difference", "p", "worst", "interval_low", "interval_high", "seeds")
SECTION = {"uuid": "seedwise", "name": "seedwise", "display": True, "isReordered": True}


def page(experiment: str, view: str = "variants") -> str:
    return f"#/experiments/{experiment}/runs?workflowType=machine_learning&viewStateShareKey={view}"


def experiment_tags(history: History, results: Results, experiment: str) -> dict[str, str]:
    views = _views(history.spec)
    links = " · ".join(f"[{name.title()}]({page(experiment, name)})" for name in views)
    lines = "  \n".join(markdown_text(str(finding)) for finding in findings(results))
    tags = {NOTE: f"{links} — {lines}"[:MAX_TAG]}
    for name, state in views.items():
        saved = {"name": name.title(), "createdAt": int(history.starts[0].time * 1000)}
        tags[f"mlflow.sharedViewState.{name}"] = _json(saved | {"state": _json(state)})
    return tags


def _views(spec: Spec) -> dict[str, dict[str, Any]]:
    """MLflow nests runs only while they are in order of time, so each level has a view."""
    spaces = [[safe(".".join(p.path)) for p in arm.space.searched] for arm in spec.arms]
    searched = dict.fromkeys(name for space in spaces for name in space)
    params = [name for name in searched if len(name) <= 40][:MOST_PARAMETERS]  # a tag is short
    figures = [*COLUMNS, "failed", *["collapsed"] * (spec.collapse is not None)]
    statistics = ["tags.`seedwise.verdict`", *_columns("metrics", figures)]
    curves: dict[str, Any] = {"type": "LINE", "metricKey": safe(curve_name(spec.metric))}
    curves |= {"xAxisKey": "step", "lineSmoothness": 0}
    # This plot leaves out runs that lack one of its axes, so each search space gets its own.
    axes = dict.fromkeys(tuple(name for name in params if name in space) for space in spaces)
    parallel = [
        {"type": "PARALLEL", "selectedParams": names, "selectedMetrics": [SEARCH_SCORE]}
        for names in sorted(filter(None, axes), key=len, reverse=True)[:MOST_PLOTS]
    ]

    def ranked(level: str, metric: str, charts: list[dict[str, Any]]) -> dict[str, Any]:
        placed = {"metricSectionId": SECTION["uuid"], "runsCountToCompare": 100}
        return {
            "searchFilter": f"tags.`seedwise.level` = '{level}'",
            "orderByKey": f"metrics.`{metric}`",
            "orderByAsc": spec.sign < 0,
            "runsHiddenMode": "SHOW_ALL",
            "compareRunSections": [SECTION | {"columns": min(len(charts), 2) or 1}],
            "compareRunCharts": [c | placed | {"uuid": f"c{i}"} for i, c in enumerate(charts)],
        }

    tried = _columns("metrics", [SEARCH_SCORE, "steps"]) + _columns("params", ["variant", *params])
    return {
        "variants": ranked("variant", "mean", [curves, {"type": "BAR", "metricKey": "mean"}])
        | {"selectedColumns": statistics + _columns("params", params), "columnOrder": statistics},
        "configs": ranked("config", SEARCH_SCORE, parallel)
        | {"selectedColumns": [*tried, "tags.`seedwise.winner`"]},
        "tree": {
            "selectedColumns": statistics + tried,
            "columnOrder": statistics,
            "orderByAsc": True,
        },
    }


def _json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))


def _columns(kind: str, names: list[str]) -> list[str]:
    return [f"{kind}.`{name}`" for name in names]
