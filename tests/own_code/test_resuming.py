"""Scripts that resume from `{checkpoint_dir}`, however they save and wherever they are stopped."""

from collections import Counter

import pytest

from seedwise.errors import SweepError
from seedwise.orchestrator.execution.forms import script
from tests.own_code.scripts import only_run
from tests.servers import s3  # noqa: F401

# `total` comes out right only if every epoch is trained exactly once into the saved state.
LOOP = """
import json, os, sys, time

def train(params, seed):
    saved = os.path.join(params["folder"], "state")
    epoch, total = json.load(open(saved)) if os.listdir(params["folder"]) else (0, 0)

    def save():
        if epoch % params.get("every", 1) == 0:
            json.dump([epoch, total], open(saved, "w"))

    def accident(moment):
        if os.path.exists(name := f"{moment} {epoch}"):
            os.remove(name)
            if moment == "torn":
                open(saved, "w").write("[")
            raise OSError("an accident")

    while epoch < params.get("length", 10_000):
        assert not os.path.exists("broken"), "no such device"
        if epoch == int(os.environ.get("HANGS_AFTER", -1)):
            time.sleep(600)  # a long epoch, so that a stop comes at a known moment
        epoch += 1
        total += epoch
        print(f"{seed} {params.get('x')} {epoch}", file=open("steps.log", "a"))
        if not params.get("late"):
            save()
        accident("unreported")
        counter = {params.get("counter", "epoch"): epoch * params.get("stride", 1)}
        yield {"score": total + params.get("x", 0)} | counter
        if params.get("late"):
            save()
        accident("reported")
        accident("torn")

if __name__ == "__main__":
    for report in train(json.loads(sys.argv[1]), sys.argv[2]):
        print(json.dumps(report))
"""
TOTALS = [1, 3, 6, 10, 15, 21, 28, 36, 45]
FORMS = {
    "command": {"trainable": None, "command": ["python", "own.py", "{params_json}", "{seed}"]},
    "function": {},
}


@pytest.fixture(params=FORMS)
def loop(project, request, monkeypatch):
    monkeypatch.setattr(script, "FINISH_SECONDS", 0.05)
    monkeypatch.setattr(script, "FINISH_STEPS", 0)

    def spec(steps, keys=None, slow=False, **params):
        monkeypatch.setenv("HANGS_AFTER", str(steps if slow else -1))
        params["folder"] = "{checkpoint_dir}"
        keys = {"seeds": 1} | FORMS[request.param] | (keys or {})
        return project.train(LOOP, steps=steps, params=params, **keys)

    return spec


def trained(project):
    """How often each epoch was."""
    counts = Counter(int(line.split()[-1]) for line in project.steps().elements())
    return [counts[epoch] for epoch in range(1, 7)]


@pytest.mark.parametrize(
    "habit",
    [{}, {"late": True}, {"every": 2}, {"every": 99}, {"counter": "global_step", "stride": 50}],
    ids=str,
)
def test_more_steps_continue_the_curve(loop, habit):
    for steps in (1, 3, 6):
        (project := loop(steps, slow=True, **habit)).run()
        assert only_run(project).curve("score") == TOTALS[:steps]
    assert only_run(project).steps_trained == 6
    if "every" not in habit and "late" not in habit:
        assert trained(project) == [1] * 6


def test_the_folder_comes_back_from_s3(loop, s3):
    store = s3.new_bucket()
    for steps in (3, 6):
        (project := loop(steps, {"store": store}, slow=True)).run()
    assert only_run(project).curve("score") == TOTALS[:6] and trained(project) == [1] * 6


def test_a_script_that_runs_far_ahead_loses_no_step(loop):
    for steps in (2, 9):
        (project := loop(steps)).run()
    assert only_run(project).curve("score") == TOTALS


def test_without_a_count_the_run_starts_again_and_says_why(loop):
    for steps in (2, 6):
        (project := loop(steps, counter="other", slow=True)).run()
    run = only_run(project)
    assert run.curve("score") == TOTALS[:6] and run.checkpoint is None
    assert trained(project)[:2] == [2, 2]
    assert b"no `epoch` or `step`" in project.store.get(f"logs/{run.id}.log")


@pytest.mark.parametrize(
    ("accident", "first_is_trained"),
    [
        ("reported 3", 1),
        ("torn 3", 2),
        ("unreported 3", 2),
        ("unreported 1", 2),
        ("unreported 6", 2),
    ],
)
def test_a_crash_at_any_moment_leaves_the_right_curve(loop, accident, first_is_trained):
    project = loop(None, length=6)
    project.write(accident, "")
    with pytest.raises(SweepError, match="an accident"):
        project.run()
    project.run()
    assert only_run(project).curve("score") == TOTALS[:6]
    assert trained(project)[0] == first_is_trained


def test_a_failure_that_has_another_cause_costs_no_checkpoint(loop):
    (project := loop(2, slow=True)).run()
    project.write("broken", "")
    loop(6, slow=True).run()
    assert "no such device" in only_run(project).failure.message
    (project.folder / "broken").unlink()
    project.run(retry_failed=True)
    assert only_run(project).curve("score") == TOTALS[:6] and trained(project) == [1] * 6


def test_mended_code_does_not_resume_from_what_the_faulty_code_saved(loop):
    project = loop(6, length=6)
    project.write("own.py", LOOP.replace("total += epoch", "total -= 1; assert epoch < 3"))
    with pytest.raises(SweepError):
        project.run()
    loop(6, length=6).run()
    assert only_run(project).curve("score") == TOTALS[:6]


def test_a_search_keeps_few_folders_and_true_curves(loop):
    project = loop(9, {"budget": {"runs": 4}, "seeds": 2}, length=9, x={"uniform": [0, 1]})
    project.run()
    history = project.history
    for run in history.runs.values():
        x = history.params[run.config]["x"]
        assert run.curve("score") == [total + x for total in TOTALS[: len(run.steps)]]
    kept = {path.parts[-3] for path in project.journal.parent.glob("runs/*/checkpoint/state")}
    confirmed = {run.id for run in history.runs.values() if not run.is_search}
    assert confirmed <= kept <= {run.id for run in history.runs.values() if run.checkpoint}


def test_a_function_with_one_result_resumes_where_it_crashed(project):
    source = """
        import os
        def train(params, seed):
            if not os.listdir(params["folder"]):
                open(params["folder"] + "/half", "w")
                raise OSError("an accident")
            return 7
    """
    project.train(source, seeds=1, params={"folder": "{checkpoint_dir}"})
    with pytest.raises(SweepError):
        project.run()
    assert project.run().variants[0].mean == 7
