"""The files in cluster/, as far as they can be checked without a cloud, and wrong calls."""

import socket
import subprocess
from pathlib import Path

import pytest
import yaml

from seedwise.errors import UsageError
from seedwise.orchestrator.execution.job import Node
from seedwise.orchestrator.provenance.data import Data
from seedwise.orchestrator.remote import growth, settings
from seedwise.orchestrator.spec.load import load
from tests.project import Project
from tests.servers import s3  # noqa: F401

FILES = Path(__file__).parents[2] / "cluster"


def read(name):
    return yaml.safe_load((FILES / name).read_text())


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path / "project")


@pytest.fixture
def closed_port():
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        yield deaf.getsockname()[1]


@pytest.mark.parametrize("name", ["aws.yaml", "machines.yaml"])
def test_ray_accepts_a_launcher_file_which_wants_the_token_and_hides_the_dashboard(name):
    from ray.autoscaler._private.util import prepare_config, validate_config

    validate_config(config := prepare_config(read(name)))
    assert config["auth_mode"] == "token"
    assert "--dashboard-host=127.0.0.1" in config["head_start_ray_commands"][-1]
    commands = [c for key, value in config.items() if key.endswith("_commands") for c in value]
    assert "ray-wheels" not in str(commands)  # Ray's default installs a nightly build
    subprocess.run(["bash", "-n"], input="\n".join(commands), text=True, check=True)


def test_on_a_mock_of_aws_only_ssh_is_open_and_the_gpus_are_known(s3, monkeypatch, tmp_path):
    import boto3
    from ray.autoscaler._private.commands import _bootstrap_config

    monkeypatch.setenv("HOME", str(tmp_path))  # Ray makes a key in ~/.ssh
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    config = _bootstrap_config(read("aws.yaml"), no_config_cache=True)
    assert growth.launcher_growth(config) == growth.Growth((Node(4, 1),), most_nodes=9)

    ec2 = boto3.client("ec2", config["provider"]["region"])
    for kind in config["available_node_types"].values():
        ids = kind["node_config"]["SecurityGroupIds"]
        [group] = ec2.describe_security_groups(GroupIds=ids)["SecurityGroups"]
        outside = [rule for rule in group["IpPermissions"] if rule["IpRanges"]]
        assert [(rule["FromPort"], rule["ToPort"]) for rule in outside] == [(22, 22)]


def test_a_fixed_list_of_machines_is_waited_for_and_not_grown():
    from ray.autoscaler._private.util import prepare_config

    assert growth.launcher_growth(prepare_config(read("machines.yaml"))) == growth.Growth(awaited=2)


def test_the_rayjob_wants_the_token_and_states_its_workers_truly(monkeypatch):
    cluster = read("rayjob.yaml")["spec"]["rayClusterSpec"]
    assert cluster["authOptions"] == {"mode": "token"}
    assert cluster["headGroupSpec"]["serviceType"] == "ClusterIP"
    [variable] = cluster["headGroupSpec"]["template"]["spec"]["containers"][0]["env"]
    monkeypatch.setenv(variable["name"], variable["value"])
    [group] = cluster["workerGroupSpecs"]
    limits = group["template"]["spec"]["containers"][0]["resources"]["limits"]
    worker = Node(int(limits["cpu"]), int(limits["nvidia.com/gpu"]))
    assert growth.growth_on_head("") == growth.Growth((worker,), 1 + group["maxReplicas"])

    monkeypatch.setenv(variable["name"], "[{cpu: 4}]")
    with pytest.raises(UsageError, match=r"Write \[\{cpus"):
        growth.growth_on_head("")


def test_the_slurm_script_is_valid_bash():
    subprocess.run(["bash", "-n", FILES / "slurm.sbatch"], check=True)


def test_credentials_that_expire_stay_on_the_laptop(project, s3, monkeypatch):
    sweep = load(project.path, store="s3://bucket")
    assert settings.for_head(sweep, Data(sweep))["AWS_ACCESS_KEY_ID"] == "test-key-id"
    monkeypatch.setenv("AWS_SESSION_TOKEN", "for an hour")
    passed = settings.for_head(sweep, Data(sweep))
    assert set(passed) == {"AWS_ENDPOINT_URL", "AWS_ENDPOINT_URL_S3", "AWS_DEFAULT_REGION"}
    local = load(project.path)
    assert "AWS_ACCESS_KEY_ID" not in settings.for_head(local, Data(local))


@pytest.mark.parametrize("address", ["127.0.0.1:{}", "http://me:hunter2@127.0.0.1:{}", "head"])
def test_a_wrong_address_is_refused_at_once(project, closed_port, address):
    with pytest.raises(UsageError, match="seedwise submit") as error:
        project.run(debug=False, address=address.format(closed_port))
    assert "hunter2" not in str(error.value) and not project.journal.exists()


@pytest.mark.parametrize(
    ("arguments", "status", "cure"),
    [
        ("no-such.yaml", 2, "Name a launcher file"),
        ("http://me:hunter2@127.0.0.1:{}", 1, "Is the cluster up"),
        ("http://127.0.0.1:{} --env KEY=hunter2", 2, "--env KEY: give only the name"),
    ],
)
def test_a_wrong_submission_gets_a_cure(project, closed_port, monkeypatch, arguments, status, cure):
    monkeypatch.setenv("RAY_AUTH_TOKEN", "a token")
    words = arguments.format(closed_port).split()
    error = project.command("submit", *words, "sweep.yaml", status=status).stderr
    assert cure in error and "hunter2" not in error and error.count("\n") == 1
