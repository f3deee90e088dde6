"""Sweeps on a real Ray cluster: a laptop, a head and two workers, with S3 and an MLflow server.

The tests share one cluster. The last one destroys it.
"""

import json
import random
import re
import shlex
import shutil
import textwrap
import time
from collections import Counter
from contextlib import ExitStack

import pytest
import requests
import yaml

from seedwise.orchestrator.store import open_store
from seedwise.orchestrator.store.bucket import Bucket, split
from seedwise.orchestrator.store.journal import Reader, read_history
from seedwise.trainables.daquar import shapes
from tests.cluster.lab import OWN_ADDRESS, REPOSITORY, SHARED, Host, ended, network
from tests.project import SPEC, TRAIN, undisturbed, wait_for
from tests.servers import S3Server

pytestmark = [pytest.mark.cluster, pytest.mark.timeout(1500)]

MLFLOW_PASSWORD = "mlflow-pass-77ab1"
MLFLOW = "http://10.77.0.20:5000"
NODES = {"head": 10, "worker1": 11, "worker2": 12}

# It runs `Train` of tests/project.py, and notes where and with what.
WATCHED = f"""
    import json, os, socket, sys, time
    from pathlib import Path
    from helpers.plain import Train

    SHARED, HOST = Path("{SHARED}"), socket.gethostname()

    class Watched(Train):
        def __init__(self, params, seed):
            super().__init__(params, seed)
            print(dict(os.environ))
            seen = {{"host": HOST, "params": params, "gpus": os.environ["CUDA_VISIBLE_DEVICES"]}}
            if "data" in params:
                files = Path(params["data"], "part/one.txt"), "ignored/table.csv", "../above.txt"
                seen["read"] = [Path(file).read_text() for file in files]
                bundles = sys.modules["ray"].util.get_current_placement_group().bundle_specs
                seen["share"] = bundles[0].get("GPU", 0)
            with (SHARED / "seen").open("a") as file:
                print(json.dumps(seen), file=file)

        def step(self):
            gate = SHARED / "gate"  # holds the first seed that may not pass
            while self.done and gate.exists() and self.seed >= int(gate.read_text() or 0):
                (SHARED / f"held-{{self.seed}}").touch()
                time.sleep(0.1)
            return super().step()
"""


class Lab:
    def __init__(self, folder, stack):
        self.shared = stack.enter_context(network(folder))
        self.s3 = S3Server(OWN_ADDRESS)
        patch = stack.enter_context(pytest.MonkeyPatch.context())
        for name, value in (self.s3.environment | {"no_proxy": "*"}).items():
            patch.setenv(name, value)
        self.bucket = self.s3.new_bucket()
        self.root = f"{self.bucket}/runs"
        self.hosts = {}
        for name, number in {"laptop": 2, "services": 20, **NODES}.items():
            self.hosts[name] = Host(folder, name, number)
            stack.callback(self.hosts[name].crash)
        self.laptop, self.head = self.hosts["laptop"], self.hosts["head"]
        self.hosts["services"].start(
            "mlflow server --host 10.77.0.20 --workers 1 --backend-store-uri sqlite:///mlflow.db",
            MLFLOW_SERVER_ENABLE_JOB_EXECUTION="false",
        )
        self.write("train.py", WATCHED)
        self.write("helpers/plain.py", TRAIN)
        self.write("ignored/table.csv", "from the project")
        self.write(".gitignore", "ignored/")
        self.write("../above.txt", "from above")
        shutil.copy(REPOSITORY / "cluster/run.py", self.laptop.home / "project")

    def up(self):
        """With the launcher file as shipped, but for its marked lines and its installation."""
        config = yaml.safe_load((REPOSITORY / "cluster/machines.yaml").read_text())
        head, *workers = (self.hosts[name].address for name in NODES)
        config["provider"] |= {"head_ip": head, "worker_ips": workers}
        config["auth"] = {"ssh_user": "root", "ssh_private_key": f"{SHARED}/key"}
        config["setup_commands"] = []
        del config["file_mounts"]["~/seedwise-source"]
        small = " --num-cpus=1 --object-store-memory=100000000"
        config["head_start_ray_commands"][-1] += small
        config["worker_start_ray_commands"][-1] += f"{small} --num-gpus=2"
        self.write("cluster.yaml", yaml.safe_dump(config))
        self.run("ray up -y --no-config-cache cluster.yaml")

    def write(self, name, text):
        path = self.laptop.home / "project" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(textwrap.dedent(text))

    def spec(self, name, **keys):
        mlflow = MLFLOW.replace("//", f"//me:{MLFLOW_PASSWORD}@")
        common = {"trainable": "train.py:Watched", "store": self.root, "mlflow": mlflow}
        spec = SPEC | common | {"name": name} | keys
        self.write(f"{name}.yaml", yaml.safe_dump({k: v for k, v in spec.items() if v}))
        (self.shared / "seen").write_text("")

    def start(self, command, **variables):
        """On the laptop, which alone has the settings for S3."""
        return self.laptop.start(f"cd project; {command}", **self.s3.environment | variables)

    def run(self, command, status=0, **variables):
        return ended(self.start(command, **variables), status)

    def seen(self):
        return [json.loads(line) for line in (self.shared / "seen").read_text().splitlines()]

    def history(self, name):
        return read_history(open_store(self.root, name))

    def mlflow_runs(self, name):
        api = f"{MLFLOW}/api/2.0/mlflow"
        found = requests.get(f"{api}/experiments/get-by-name", {"experiment_name": name}).json()
        query = {"experiment_ids": [found["experiment"]["experiment_id"]]}
        return requests.post(f"{api}/runs/search", json=query).json()["runs"]

    def assert_is_whole(self, name):
        """Each run has the scores of an undisturbed one, and stands once in MLflow, as ended."""
        history = self.history(name)
        assert history.state == "finished"
        for run in history.runs.values():
            assert not run.failure and run.curve("score") == undisturbed(history, run.id)
        runs = self.mlflow_runs(name)
        tags = [{tag["key"]: tag["value"] for tag in run["data"]["tags"]} for run in runs]
        places = Counter((tag.get("mlflow.parentRunId"), tag["mlflow.runName"]) for tag in tags)
        assert max(places.values()) == 1
        assert sum(title.startswith("seed") for _, title in places) == len(history.runs)
        assert "RUNNING" not in {run["info"]["status"] for run in runs}
        return history

    def assert_no_credential_in(self, name, *texts):
        store, token = open_store(self.root, name), self.laptop.home / ".ray/auth_token"
        stored = [store.get(key).decode(errors="replace") for key in store.keys("")]
        assert any("'AWS_SECRET_ACCESS_KEY': '***'" in text for text in stored)
        everything = "".join([*stored, json.dumps(self.mlflow_runs(name)), *texts])
        secret = self.s3.environment["AWS_SECRET_ACCESS_KEY"]
        for credential in (secret, MLFLOW_PASSWORD, token.read_text().strip()):
            assert credential not in everything

    def watching_downloads(self):
        """Counts, by key, how often each address fetches it."""
        fetched = Counter()

        def note(request):
            if request["REQUEST_METHOD"] == "GET":
                fetched[request["PATH_INFO"].split("/", 2)[-1], request["REMOTE_ADDR"]] += 1

        self.s3.fault = note
        return fetched


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    with ExitStack() as stack:
        yield Lab(tmp_path_factory.mktemp("lab"), stack)


@pytest.fixture(scope="module")
def cluster(lab):
    lab.up()


def test_an_autoscaler_grows_from_nothing_for_a_python_caller(lab):
    """Ray's own autoscaler, with its provider that starts nodes as processes of one host."""
    from ray.autoscaler._private.util import prepare_config

    script = f"""
        import ray, seedwise
        from far.training import train

        ray.init("auto")
        spec = dict(trainable=train, metric="gpus", goal="maximize", seeds=3, store="{lab.root}")
        assert seedwise.run(spec | {{"resources": {{"gpus": 1}}}}).variants[0].mean == 1
        assert ray.is_initialized() and len(ray.nodes()) == 3
    """
    training = """
        import os, ray, time
        def train(params, seed):
            while len(ray.nodes()) < 3:
                time.sleep(0.2)
            return len(os.environ["CUDA_VISIBLE_DEVICES"])
    """
    head = "fffffffffffffffffffffffffffffffffffffffffffffffffff00000"  # that provider's id for it
    provider = {"type": "external", "head_node_id": head, "launch_multiple": True}
    provider["module"] = (
        "ray.autoscaler._private.fake_multi_node.node_provider.FakeMultiNodeProvider"
    )
    provider |= dict.fromkeys(("use_node_id_as_ip", "disable_node_updaters"), True)
    worker = {"CPU": 1, "GPU": 1, "object_store_memory": 10**8}
    kinds = {
        "ray.head.default": {"resources": {"CPU": 0}, "node_config": {}, "max_workers": 0},
        "gpu": {"resources": worker, "node_config": {}, "max_workers": 2},
    }
    config = prepare_config(yaml.safe_load((REPOSITORY / "cluster/aws.yaml").read_text()))
    config |= {"provider": provider, "file_mounts": {}, "max_workers": 2}
    config |= {"available_node_types": kinds, "head_node_type": "ray.head.default"}
    host = Host(lab.shared.parent, "elastic", 30)
    try:
        (host.home / "far").mkdir()
        (host.home / "far/training.py").write_text(textwrap.dedent(training))
        (host.home / "script.py").write_text(textwrap.dedent(script))
        (host.home / "config.yaml").write_text(json.dumps(config))
        host.run(
            f"RAY_enable_autoscaler_v2=1 RAY_FAKE_CLUSTER=1 RAY_CLOUD_INSTANCE_ID={head} "
            f"RAY_OVERRIDE_NODE_ID_FOR_TESTING={head} ray start --head --num-cpus=0 "
            "--include-dashboard=false --autoscaling-config=config.yaml",
            RAY_AUTH_TOKEN="elastic",
        )
        host.run("python script.py", RAY_AUTH_TOKEN="elastic", **lab.s3.environment)
    finally:
        host.crash()


def test_ray_submit_trains_everywhere_with_code_data_and_shares_of_gpus(lab, cluster):
    Bucket(split(lab.bucket)[0]).put("sets/small/part/one.txt", b"from S3")
    variants = {
        "none": {"share": 0, "x": {"uniform": [0, 1]}},
        "half": {"share": 0.5, "resources": {"gpus": 0.5}},
        "both": {"share": 2, "resources": {"gpus": 2}},
    }
    params = {"data": f"{lab.bucket}/sets/small", "notes": "../above.txt", "pause": 0.1}
    lab.spec("shares", variants=variants, params=params, seeds=2)
    # `ray submit` brings no environment, and only the head is given the files and a profile.
    for name in ("project/shares.yaml", "above.txt"):
        shutil.copy(lab.laptop.home / name, lab.head.home / name)
    s3 = lab.s3.environment
    (lab.head.home / ".aws").mkdir()
    (lab.head.home / ".aws/config").write_text(
        f"[default]\nendpoint_url={s3['AWS_ENDPOINT_URL']}\nregion=us-east-1\n"
        f"aws_access_key_id={s3['AWS_ACCESS_KEY_ID']}\n"
        f"aws_secret_access_key={s3['AWS_SECRET_ACCESS_KEY']}\n"
    )
    fetched = lab.watching_downloads()
    output = lab.run("ray submit cluster.yaml run.py -- shares.yaml")
    shutil.rmtree(lab.head.home / ".aws")

    lab.assert_is_whole("shares")
    seen = lab.seen()
    assert {"worker1", "worker2"} <= {run["host"] for run in seen}
    for run in seen:
        assert run["read"] == ["from S3", "from the project", "from above"]
        assert run["share"] == run["params"]["share"]
        assert run["gpus"] in {0: [""], 0.5: ["0", "1"], 2: ["0,1"]}[run["share"]]
    copies = {address: n for (key, address), n in fetched.items() if key.endswith("one.txt")}
    assert copies == {lab.hosts[run["host"]].address: 1 for run in seen}
    lab.assert_no_credential_in("shares", output)


def test_ray_job_submit_needs_the_token_and_computes_a_builtins_features_once(
    lab, cluster, tmp_path
):
    shapes.write(tmp_path)
    bucket = Bucket(split(lab.bucket)[0])
    files = [path for path in tmp_path.rglob("*") if path.is_file()]
    for path in files:
        bucket.put(f"sets/shapes/{path.relative_to(tmp_path)}", path.read_bytes())
    params = {"data": f"{lab.bucket}/sets/shapes", "backbone": "pixels", "width": 16}
    builtin = {"trainable": "daquar_seq2seq", "metric": "val_accuracy", "variants": None}
    lab.spec("builtin", params=params, steps=1, seeds=2, **builtin)
    lab.start("timeout 600 ray dashboard cluster.yaml")
    wait_for(lambda: ":8265" in lab.laptop.run("ss -ltn"))
    assert re.findall(r"(\S+):8265", lab.head.run("ss -ltn")) == ["127.0.0.1"]
    wrong = lab.start("seedwise submit http://127.0.0.1:8265 builtin.yaml", RAY_AUTH_TOKEN="wrong")

    fetched = lab.watching_downloads()
    settings = shlex.quote(json.dumps({"env_vars": lab.s3.environment}))
    lab.run(
        f"ray job submit --address http://127.0.0.1:8265 --working-dir . "
        f"--runtime-env-json {settings} -- seedwise run builtin.yaml"
    )
    assert "wants its token" in ended(wrong, 2)
    history = lab.history("builtin")
    assert [len(run.steps) for run in history.runs.values()] == [1, 1]
    # Only the workers have GPUs, and a built-in asks for one without being told.
    workers = {lab.hosts[name].address for name in ("worker1", "worker2")}
    copies = Counter(address for key, address in fetched.elements() if key.startswith("sets/"))
    assert copies == dict.fromkeys(workers, len(files))
    takers = [address for key, address in fetched.elements() if key.endswith("/vectors.0")]
    assert len(takers) == 1  # the other worker computed them


def test_a_store_that_the_cluster_cannot_reach_is_refused_before_any_run(lab, cluster):
    lab.spec("refused", store=None)
    on_laptop = lab.start("seedwise submit cluster.yaml refused.yaml")
    on_head = lab.start("seedwise submit cluster.yaml refused.yaml --store /tmp/runs")
    assert "the cluster does not see the store" in ended(on_laptop, 2)
    assert re.search(r"node worker\d cannot take part: it does not see the", ended(on_head, 2))
    assert not lab.seen() and not (lab.head.disk / "runs/refused").exists()


def test_a_sweep_survives_an_s3_outage_a_cut_link_a_crash_and_the_loss_of_the_head(lab, cluster):
    lab.s3.fault = None
    lab.spec("faults", seeds=15, variants=None)
    odd = """it's "two  words", $HOME * {"k": (1)} ; \\ é"""
    options = "faults.yaml --set " + shlex.quote(f"params.note={json.dumps(odd)}")
    submit = f"seedwise submit cluster.yaml {options}"
    acknowledged = {}

    def let_pass(seeds, hosts=3):
        """Returns when the seeds below this have ended, and each host is held within a run."""
        (lab.shared / "gate").write_text(str(seeds))
        wait_for(
            lambda: sum((lab.shared / f"held-{s}").exists() for s in range(seeds, 15)) >= hosts, 400
        )
        wait_for(lambda: len(lab.history("faults").runs) >= seeds, 400)
        acknowledged.update({name: run.steps for name, run in lab.history("faults").runs.items()})

    (lab.shared / "gate").write_text("0")
    assert "--attach" in lab.run(f"{submit} --detach")
    follower = lab.start(f"{submit} --attach")
    let_pass(0)
    let_pass(3)

    results = lab.start(f"seedwise results {options} --json")
    report = lab.start(f"seedwise report {options} --out ../report.html")
    ui = lab.start(f"exec seedwise ui {options} --set mlflow=null --no-browser --port 5001")
    ended(results), ended(report)
    assert json.loads(results.out())["state"] == "running"
    assert len(json.loads(results.out())["variants"][0]["scores"]) == 3
    wait_for(lambda: ui.poll() is not None or "MLflow is at" in ui.out(), 400)
    page = "http://127.0.0.1:5001/api/2.0/mlflow/experiments/get-by-name?experiment_name=faults"
    lab.run(f"python -c \"import urllib.request as r; r.urlopen('{page}')\"")

    with lab.s3.failing():
        (lab.shared / "gate").write_text("6")
        time.sleep(5)
    chance = random.Random(0)
    with lab.s3.failing(lambda _: chance.choice([None, None, None, "error", "lost reply"])):
        let_pass(6)
    assert "trying again" not in follower.err()

    lab.hosts["worker1"].link("down")
    lab.hosts["worker2"].crash()
    wait_for(lambda: follower.err().count("interrupted; trying again") == 2, 400)
    # Until the driver knows that both are gone, it may start a later seed, which the gate holds.
    wait_for(lambda: lab.head.run("ray list nodes --format json").count('"DEAD"') == 2, 400)
    time.sleep(3)
    let_pass(9, hosts=1)

    for name in NODES:
        lab.hosts[name].boot()
    (lab.shared / "gate").unlink()
    before = len(lab.seen())
    lab.up()
    last = lab.start(f"{submit} --json")
    output = ended(last)

    history = lab.assert_is_whole("faults")
    assert len(json.loads(last.out())["variants"][0]["scores"]) == 15
    assert all(history.runs[name].steps == steps for name, steps in acknowledged.items())
    assert len(lab.seen()) - before == 15 - 9
    trained = [r.seed for r in Reader(open_store(lab.root, "faults")).read() if r.kind == "trained"]
    assert sorted(trained) == list(range(15))
    assert {run["params"]["note"] for run in lab.seen()} == {odd}
    report = (lab.laptop.home / "report.html").read_text()
    lab.assert_no_credential_in("faults", output, follower.err(), report)
