"""Nothing that a run started outlives it, whichever way it ends."""

import contextlib
import json
import os
import signal

import psutil
import pytest

from seedwise.errors import SweepError
from seedwise.orchestrator.execution.forms import guard
from tests.own_code.scripts import only_run, script
from tests.project import finish, is_alive, wait_for

# One child ignores SIGTERM, and one leaves the process group and its parent, as a daemon does.
FAMILY = """
import json, os, subprocess, sys, time

def family(worker=os.getppid(), own=os.getpid()):
    stubborn = subprocess.Popen(["sh", "-c", "trap '' TERM; exec sleep 600"])
    daemon = "sleep 600 > /dev/null 2>&1 & echo $!"
    away = subprocess.check_output(["sh", "-c", daemon], start_new_session=True)
    pids = {"worker": worker, "all": [own, stubborn.pid, int(away)]}
    json.dump(pids, open("pids.part", "w"))
    os.rename("pids.part", "pids")
"""
FORKING = """
def train(params, seed):
    if not os.path.exists("tried"):
        open("tried", "w")
        if child := os.fork():
            family(os.getpid(), child)
        time.sleep(600)
    return 1
"""
ONE_CPU = {"RAY_OVERRIDE_RESOURCES": '{"CPU": 1}'}  # so that the runs come one after another
RESUMING = """
saved = os.path.join(sys.argv[1], "epoch")
for epoch in range(int(open(saved).read()) + 1 if os.path.exists(saved) else 1, 7):
    print(epoch, file=open("steps.log", "a"))
    open(saved, "w").write(str(epoch))
    print(json.dumps({"epoch": epoch, "score": epoch * 10}))
    if epoch in (2, 4):
        family()
        time.sleep(600)
"""


@pytest.fixture
def family(project, monkeypatch):
    """Waits for the next family, and gives its worker's id and its processes."""
    monkeypatch.setattr(guard, "GRACE_SECONDS", 0.1)
    seen = []

    def take():
        path = wait_for(lambda: next(project.folder.glob("pids"), None))
        pids = json.loads(path.read_text())
        path.unlink()
        before = len(seen)
        for pid in pids["all"]:
            with contextlib.suppress(psutil.NoSuchProcess):
                seen.append(psutil.Process(pid))
        return pids["worker"], seen[before:]

    yield take
    for process in filter(is_alive, seen):
        process.kill()


def gone(processes):
    return wait_for(lambda: not any(map(is_alive, processes)), 60)


def test_a_stop_ends_the_whole_family(project, family):
    endless = "family()\nwhile True: print('{\"score\": 1}'); time.sleep(0.01)"
    script(project, FAMILY + endless, "{seed}", steps=3).run()
    assert len(only_run(project).steps) == 3 and gone(family()[1])


def test_a_timeout_ends_the_whole_family(project, family):
    script(project, FAMILY + "family()\ntime.sleep(600)", "{seed}", timeout=3)
    with pytest.raises(SweepError, match="longer than the timeout"):
        project.run()
    assert gone(family()[1])


def test_a_child_that_holds_the_output_open_does_not_hold_up_the_run(project, family):
    script(project, FAMILY + "family()\nprint('{\"score\": 1}')", "{seed}").run()
    _, processes = family()
    assert only_run(project).ended and gone(processes[:-1])


def test_on_ray_a_killed_worker_and_a_killed_driver_leave_no_process_and_lose_no_step(
    project, family
):
    """A worker is killed under a function, then one under a command, and then the driver."""
    project.write("own.py", FAMILY + FORKING)
    variants = {"function": {"trainable": "own.py:train"}, "command": None}
    keys = {"steps": 6, "variants": variants}
    script(project, FAMILY + RESUMING, "{checkpoint_dir}", "{seed}", **keys)
    driver = project.start("run", project.path, env=os.environ | ONE_CPU)
    try:
        for kills_driver in (False, False, True):
            worker, processes = family()
            if project.steps():  # the script waits, but its last line may not have been read yet
                (record,) = wait_for(lambda: list(project.folder.glob("**/steps.jsonl")))
                wait_for(lambda r=record: f'"epoch": {len(project.steps())}' in r.read_text())
            os.kill(driver.pid if kills_driver else worker, signal.SIGKILL)
            assert len(processes) == 3 and gone(processes)
    finally:
        driver.kill()
        finish(driver, -signal.SIGKILL)
    project.run()
    curves = sorted(run.curve("score") for run in project.history.runs.values())
    assert curves == [[1], [10, 20, 30, 40, 50, 60]]
    assert list(project.steps().elements()) == list("123456")
