import re
import signal

import psutil
import pytest

from tests.project import Project, finish, is_alive, wait_for


@pytest.fixture(scope="session")
def served(tmp_path_factory):
    """A finished sweep, and the address at which `seedwise ui` shows it."""
    project = Project(tmp_path_factory.mktemp("ui") / "what? 100% café")
    project.command("run", "sweep.yaml", "--debug")
    process = project.start("ui", "sweep.yaml", "--port", "0", "--no-browser")
    try:
        project.page = re.search(r"http://\S+", process.stdout.readline())[0]
        project.address = project.page.partition("/#")[0]
        project.family = psutil.Process(process.pid).children(recursive=True)
        yield project
    finally:
        process.send_signal(signal.SIGINT)
        finish(process, 130)
    wait_for(lambda: not any(map(is_alive, project.family)))
