"""The command as users call it, on a real local Ray."""

import json
import re
import shutil
import signal

import psutil
import pytest

from tests.project import finish, is_alive, undisturbed, wait_for

HAS_STRACE = pytest.mark.skipif(not shutil.which("strace"), reason="needs strace")


@HAS_STRACE
def test_a_local_run_is_quiet_and_talks_and_listens_on_loopback_only(project, tmp_path):
    project.spec(params={"pause": 0.05})
    trace = tmp_path / "trace"
    strace = ("strace", "-f", "--seccomp-bpf", "-e", "trace=connect,bind,sendto", "-o", trace)
    process = project.start("run", "sweep.yaml", "--json", before=strace)
    wait_for(project.steps)
    family = {child.pid for child in psutil.Process(process.pid).children(recursive=True)}
    listening = [c for c in psutil.net_connections() if c.pid in family and c.status == "LISTEN"]
    done = finish(process)

    loopback = {"127.0.0.1", "::1", "::ffff:127.0.0.1"}
    assert listening and {c.laddr.ip for c in listening} <= loopback
    contacted = set(re.findall(r'inet_(?:addr\(|pton\(AF_INET6, )"([^"]+)"', trace.read_text()))
    assert contacted and contacted <= loopback
    assert json.loads(done.stdout)["comparisons"][0]["verdict"] == "better"
    assert all(line.startswith("sweep: ") for line in done.stderr.splitlines())
    history = project.history
    assert all(run.curve("score") == undisturbed(history, run.id) for run in history.runs.values())
    assert project.json("results", "sweep.yaml") == json.loads(done.stdout)


def test_a_sweep_survives_kill_term_and_ctrl_c_and_refuses_a_second_driver(project):
    project.spec(params={"pause": 0.1}, seeds=6, budget={"runs": 6})
    stops = [(signal.SIGKILL, -9), (signal.SIGTERM, 130), (signal.SIGINT, 130)]
    for number, status in stops:
        before = project.history.steps_trained
        process = project.start("run", "sweep.yaml")
        wait_for(lambda before=before: project.history.steps_trained > before + 3)
        family = psutil.Process(process.pid).children(recursive=True)
        if number == signal.SIGKILL:
            process.send_signal(signal.SIGSTOP)
            assert "already running" in project.command("run", "sweep.yaml", status=2).stderr
        process.send_signal(number)
        assert "Traceback" not in finish(process, status).stderr
        wait_for(lambda family=family: not any(map(is_alive, family)))
        with project.journal.open("ab") as journal:
            journal.write(b'{"time":1.0,"kind":"trained","con')
        assert project.json("results", "sweep.yaml")["state"] == "interrupted"

    assert project.json("run", "sweep.yaml")["state"] == "finished"
    history, steps = project.history, project.steps()
    assert all(run.curve("score") == undisturbed(history, run.id) for run in history.runs.values())
    assert history.steps_trained == sum(len(run.steps) for run in history.runs.values())
    in_flight = len(stops) * psutil.cpu_count() * 3
    assert steps.total() - history.steps_trained <= in_flight


def test_dying_hanging_and_greedy_runs_harm_no_other(project):
    source = """
        import ctypes, os, signal, ray
        def first_time(name):
            return not os.path.exists(name) and not open(name, "w").close()
        def train(params, seed):
            import torch  # late, as people do
            fault = params["fault"] if seed else None
            if fault == "killed once" and first_time("killed"):
                os.kill(os.getpid(), signal.SIGKILL)
            if fault == "crashes":
                print("last words", flush=True)
                os._exit(1)
            if fault == "hangs":
                signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGALRM])
                ctypes.PyDLL(None).sleep(1000)
            held = ray.util.get_current_placement_group().bundle_specs[0]["CPU"]
            if fault == "greedy" and held < ray.cluster_resources()["CPU"]:
                raise MemoryError
            return {"score": torch.rand(1), "home": os.path.expanduser("~") == params["home"][1:]}
    """
    faults = ["none", "killed once", "crashes", "hangs", "greedy"]
    params = {"fault": {"grid": faults}, "home": f":{project.folder.home()}"}
    project.train(source, params=params, seeds=2, timeout=20)
    variants = project.json("run", "sweep.yaml")["variants"]

    import torch

    draws = {
        str(s): torch.rand(1, generator=torch.Generator().manual_seed(s)).item() for s in (0, 1)
    }
    first = {"0": draws["0"]}
    assert [variant["scores"] for variant in variants] == [draws, draws, first, first, draws]
    runs = project.history.runs.values()
    failures = {run.failure.cause: run.failure.trace for run in runs if run.failure}
    assert "last words" in failures["lost"]
    assert "own.py" in failures["timeout"]
    assert all(step["home"] for run in runs for step in run.steps)


def test_impossible_resources_are_refused_before_anything_is_stored(project):
    error = project.spec(resources={"gpus": 64}).command("run", "sweep.yaml", status=2).stderr
    assert re.fullmatch(r"error: sweep\.yaml:\d+: resources\.gpus: .*Ask for less.*\n", error)
    assert not project.journal.exists()
