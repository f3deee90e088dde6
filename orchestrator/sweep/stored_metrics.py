"""Refuses a spec whose metric the stored runs never reported."""

from seedwise.errors import suggest
from seedwise.orchestrator.history import History
from seedwise.orchestrator.spec.load import Sweep


def refuse_unreported_metrics(sweep: Sweep, history: History) -> None:
    if not history.starts:
        return
    for key in ("metric", "test_metric"):
        name = getattr(sweep.spec, key)
        if name is None or name == getattr(history.spec, key):
            continue
        for arm in sweep.spec.arms:
            runs = [
                run
                for config in history.proposed.get(arm.key, ())
                if config == arm.config_id(history.params[config])  # of today's trainable
                for run in history.runs_of.get(config, {}).values()
                if run.reached and (key == "metric" or not run.is_search)
            ]
            reported = {n for run in runs for step in run.steps for n in step}
            reported.update(n for run in runs for n in run.test if key == "test_metric")
            if runs and name not in reported:
                cure = f"{suggest(name, sorted(reported))} If the code now does, run with --fresh."
                message = f"the stored runs of {arm.key} did not report {name!r}. {cure}"
                raise sweep.document.error((key,), message)
