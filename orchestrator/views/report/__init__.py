"""The report: one HTML page that needs no network and runs no script."""

import base64
import os
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from seedwise.errors import UsageError
from seedwise.orchestrator.history import History
from seedwise.orchestrator.results import Results, results_of
from seedwise.orchestrator.store.base import Store
from seedwise.orchestrator.views import tables, wording
from seedwise.orchestrator.views.extras import Chart, extra_charts, extra_tables
from seedwise.orchestrator.views.formats import FORMATS
from seedwise.orchestrator.views.report.drawing import saved, styled
from seedwise.orchestrator.views.report.provenance import failure_kinds, provenance_tables
from seedwise.orchestrator.views.report.score_charts import curve_charts, seed_charts
from seedwise.orchestrator.views.report.search_charts import search_charts
from seedwise.orchestrator.views.report.trials import trials_of
from seedwise.orchestrator.views.winners import winners_yaml

Place = str | os.PathLike[str]
SUFFIXES = {"markdown": "md", "latex": "tex", "csv": "csv", "json": "json"}


class Report:
    """`sweep` is absent for scores that were made elsewhere."""

    def __init__(self, results: Results, sweep: tuple[History, Store] | None = None) -> None:
        self._results, self._sweep = results, sweep
        self._charts: dict[str, list[Chart]] = {"curves": [], "search": []}
        self._searches = trials_of(sweep[0]) if sweep else []
        with styled():
            self._charts["seeds"] = list(seed_charts(results))
            self._charts["extra"] = extra_charts(results)
            if sweep:
                spec = sweep[0].spec
                self._charts["curves"] = list(curve_charts(results, spec.metric))
                self._charts["search"] = list(search_charts(self._searches, spec, results))

    def html(self) -> str:
        environment = Environment(
            loader=PackageLoader(__name__, ""), autoescape=True, undefined=StrictUndefined
        )
        environment.filters["printable"] = wording.printable
        environment.filters["svg"] = lambda chart: _uri("image/svg+xml", saved(chart.figure, "svg"))
        with styled():
            return environment.get_template("page.html").render(self._content())

    def write(self, out: Place, figures: Place | None = None) -> Path:
        """With `figures`, that folder gets each figure as PDF and SVG, and the tables."""
        files = {Path(out): self.html().encode()}
        if figures:
            files |= {Path(figures, name): data for name, data in self._assets()}
        for path, data in files.items():
            try:
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_bytes(data)
            except OSError as error:
                raise UsageError(
                    f"cannot write {path}: {error.strerror}. Name another place."
                ) from None
        return Path(out)

    def _assets(self) -> Iterable[tuple[str, bytes]]:
        yield from self._exports().items()
        charts = (c for part in ("seeds", "extra", "curves", "search") for c in self._charts[part])
        for number, chart in enumerate(charts, start=1):
            stem = re.sub(r"[^a-z0-9]+", "-", chart.title.lower())[:60].strip("-")
            with styled():
                drawn = [
                    (f"{number:02}-{stem}.{kind}", saved(chart.figure, kind))
                    for kind in ("pdf", "svg")
                ]
            yield from drawn

    def _exports(self) -> dict[str, bytes]:
        return {
            f"results.{SUFFIXES[name]}": as_text(self._results).encode()
            for name, as_text in FORMATS.items()
        }

    def _content(self) -> dict[str, Any]:
        results = self._results
        ahead = [c for c in results.comparisons if c.ahead]
        content = {
            "results": results,
            "findings": wording.findings(results),
            "notes": wording.notes(results),
            "charts": self._charts,
            "main_tables": tables.main_tables(results),
            "extra_tables": extra_tables(results),
            "detail_tables": [tables.stability_table(results), tables.metrics_table(results)],
            "leads": [wording.lead_sentence(comparison) for comparison in ahead],
            "downloads": {n: _uri("text/plain", data) for n, data in self._exports().items()},
            "sweep": None,
        }
        if self._sweep:
            history, store = self._sweep
            failures, failed = failure_kinds(history, store)
            content["sweep"] = {
                "runs": len(history.runs),
                "search_table": tables.search_table(results),
                "only_noise": [t.arm.key for t in self._searches if not t.importances],
                "failures": failures,
                "failed": failed,
                "winners": winners_yaml(results),
                "provenance": provenance_tables(history),
            }
        return content


def report_of(history: History, store: Store) -> Report:
    return Report(results_of(history), (history, store))


def write_report(history: History, store: Store, out: Place, figures: Place | None = None) -> Path:
    return report_of(history, store).write(out, figures)


def _uri(kind: str, data: bytes) -> str:
    return f"data:{kind};base64,{base64.b64encode(data).decode()}"
