"""Runs, resumes or extends a sweep. All three are the same: plan from the journal.

Nothing is written until all that can be refused has been checked.
"""

import uuid
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass

from seedwise.orchestrator.history import History
from seedwise.orchestrator.planning.planner import Planner
from seedwise.orchestrator.records import Created, Finished, Retried, Started, Stopped
from seedwise.orchestrator.spec.load import Sweep
from seedwise.orchestrator.store.journal import read_history
from seedwise.orchestrator.sweep import changes, failures
from seedwise.orchestrator.sweep.driver import Driver
from seedwise.orchestrator.sweep.ledger import Ledger
from seedwise.orchestrator.sweep.setup import Setup
from seedwise.orchestrator.sweep.stored_metrics import refuse_unreported_metrics
from seedwise.orchestrator.views.mlflow.follower import following
from seedwise.orchestrator.views.progress import Progress


@dataclass(frozen=True, kw_only=True)
class Options:
    on_change: changes.OnChange = "stop"
    retry_failed: bool = False


def run_sweep(sweep: Sweep, setup: Setup, options: Options, progress: Progress) -> History:
    store, replaces = sweep.store, None
    with ExitStack() as stack:
        stack.enter_context(closing(setup))
        survey = setup.survey
        if options.on_change == "fresh" or not store.read_journal()[0]:
            setup.jobs()
        if options.on_change == "fresh":
            replaces = changes.set_aside(store, progress)
        append = stack.enter_context(store.writing())
        history = read_history(store)
        fingerprints = survey.fingerprints(history, progress.track)
        changed = history.changed(fingerprints)
        if changed and options.on_change == "verify":
            changes.verify(changed, sweep, history, setup)
            progress.say(f"The replayed steps are equal with the new {changes.listed(changed)}.")
        elif changed and options.on_change != "keep":
            raise changes.refusal(changed)
        refuse_unreported_metrics(sweep, history)

        # Where nothing has worked, the user has come back with a cure.
        again = history.runs.values() if options.retry_failed else failures.hopeless(history)
        retried = tuple(run.id for run in again if run.failure)
        is_same = history.state == "finished" and history.spec.same_as(sweep.spec)
        if is_same and not changed and not retried:
            progress.say("The sweep is finished: there is nothing to train.")
            stack.enter_context(following(sweep, progress.say))
            return history

        ledger = Ledger(store, append, history)
        ledger.delete_outdated_folders(fingerprints)
        if history.created is None:
            ledger.add(Created(id=uuid.uuid4().hex, replaces=replaces))
        about = {"fingerprints": fingerprints, "versions": survey.versions(), "kept": changed}
        ledger.add(Started.model_validate({"spec": sweep.spec} | about))
        if retried:
            ledger.add(Retried(runs=retried))
        planner = Planner(history)
        jobs = setup.jobs() if planner.next() else None
        ledger.queue(*planner.take_records())
        ledger.commit()
        ledger.delete_strays()
        stack.enter_context(following(sweep, progress.say))
        with _recording_the_end(ledger, planner), closing(setup):
            if jobs:
                patience = failures.patience(history, len(retried))
                driver = Driver(sweep, planner, ledger, jobs, survey.data, progress, patience)
                with progress.showing(planner):
                    setup.engine.run(driver)
                failures.stop_if_hopeless(history, store)
                ledger.delete_strays()
        return history


@contextmanager
def _recording_the_end(ledger: Ledger, planner: Planner) -> Iterator[None]:
    try:
        yield
    except BaseException as error:
        if ledger.is_sound:
            with suppress(Exception):  # the first error is the one to report
                ledger.queue(*planner.take_records())
                ledger.add(
                    Stopped(state="failed" if isinstance(error, Exception) else "interrupted")
                )
                ledger.commit()
        raise
    ledger.add(Finished())
    ledger.commit()
