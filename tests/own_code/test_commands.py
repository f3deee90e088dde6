"""The command form: what a program is given, and how its output becomes steps."""

import json
import sys

import pytest

from seedwise.errors import SpecError, SweepError, UsageError
from seedwise.orchestrator.spec.load import load
from seedwise.orchestrator.store.base import log_key
from tests.own_code.scripts import only_run, script

pytestmark = pytest.mark.filterwarnings("ignore:.*gets no")


def scores(project, name="score"):
    project.run()
    return only_run(project).curve(name)


def test_values_reach_the_program_whole_and_never_a_shell(project):
    hostile = "a b; touch pwned $(touch pwned) `x` 'q' \"é\" {other} *"
    words = ["{text}", "--n={n}", "{sizes}", "--seed", "{seed}", "{steps}", "{{n}}", "{flags}"]
    script(
        project,
        """
        json.dump([sys.argv[1:-1], json.load(open(sys.argv[-1]))], open("got.json", "w"))
        print('{"score": 1}')
        """,
        *words,
        "{params_file}",
        steps=4,
        seeds=[7],
        params=(params := {"text": hostile, "n": 1e-5, "sizes": [1, 2], "opt": {"lr": 0.5}}),
    )
    project.run()
    given = [hostile, "--n=1e-05", "1", "2", "--seed", "7", "4", "{n}", "--opt.lr=0.5"]
    assert json.loads((project.folder / "got.json").read_text()) == [given, params]
    assert not (project.folder / "pwned").exists()


def test_lines_that_are_printed_apart_join_the_right_step(project):
    source = """
        for epoch in (1, 2, 3):
            print("epoch", epoch, "{not json}")
            print(json.dumps({"loss": epoch * 10}))
            print("INFO", json.dumps({"score": epoch, "note": "a", "by": {"cat": [1], "dog": 2}}))
            print(json.dumps({"score": epoch}), file=sys.stderr) if epoch > 1 else time.sleep(0.1)
            print({"late": epoch * 100})
        print(json.dumps({"test_score": 0.5}), end="")
    """
    script(project, source, steps=3, test_metric="test_score")
    assert project.run().variants[0].mean == 0.5
    steps = [{"loss": n * 10, "score": n, "by/dog": 2, "late": n * 100} for n in (1, 2, 3)]
    assert only_run(project).steps == [*steps[:2], steps[2] | {"test_score": 0.5}]


def test_progress_bars_and_floods_neither_hide_nor_add_steps(project):
    source = r"""
        for epoch in (1, 2):
            for batch in range(3000):
                print(f"\r{batch} acc: 0.{batch}", end="")
                print("x" * 1000, file=sys.stderr)
            sys.stdout.buffer.write(b"\r\xff" + b"y" * 3_000_000 + b"\n")
            print(f"\r\x1b[32macc:\x1b[0m {epoch}e-05.", end="\r\n")
    """
    script(project, source, output={"regex": r"acc: ([\d.]+)"})
    assert scores(project) == [1e-5, 2e-5]
    assert len(project.store.get(log_key(only_run(project).id))) > 12_000_000


@pytest.mark.parametrize(
    ("name", "writes"),
    [
        ("m.json", "json.dump([{'score': 1}, {'score': 2}], file)"),
        ("m.jsonl", 'file.write(\'{"score": 1}\\n{"score": 2}\')'),
        ("m.csv", "file.write('\\ufeffepoch, score,loss\\r\\n0,,9\\r\\n0, 1,\\r\\n1,2,\\r\\n')"),
        ("out/{run}/m.tsv", "file.write('score\\tname\\n1\\ta b\\n2\\tc\\n')"),
    ],
)
def test_metrics_come_from_a_file(project, name, writes):
    source = f"file = open(sys.argv[1], 'w')\n{writes}\nprint('{{\"score\": 9}}')"
    script(project, source, "{metrics_file}", output={"file": name})
    assert scores(project) == [1, 2]


def test_a_file_is_followed_while_it_is_written_anew(project):
    source = """
        for epoch in range(1, 1000):
            with open(sys.argv[1], "w") as file:
                print("score", *range(1, epoch + 1), sep="\\n", file=file)
            time.sleep(0.03)
        open("not stopped", "w")
    """
    script(project, source, "{metrics_file}", output={"file": "m.csv"}, steps=6)
    assert scores(project) == [1, 2, 3, 4, 5, 6]
    assert not (project.folder / "not stopped").exists()


def test_a_script_may_finish_after_its_last_step(project):
    script(project, "print('{\"score\": 1}')\ntime.sleep(0.3)\nopen('model', 'w')", steps=1)
    project.run()
    assert (project.folder / "model").exists() and only_run(project).ended


@pytest.mark.parametrize(
    ("ending", "message"),
    [
        ("raise KeyError('gone')", "exited with status 1: KeyError: 'gone'"),
        ("os.kill(os.getpid(), 9)", "ended by signal 9"),
        ("print('{\"score\": NaN}'); time.sleep(600)", "score is nan at step 2"),
    ],
)
@pytest.mark.parametrize("steps", [None, 2])
def test_a_bad_end_is_a_failed_run_with_its_log(project, ending, message, steps):
    lines = 2 if steps and "NaN" not in ending else 1
    script(project, f"print('{{\"score\": 1}}\\n' * {lines})\n{ending}", steps=steps)
    with pytest.raises(SweepError, match=message):
        project.run()
    assert b'{"score": 1}' in project.store.get(log_key(only_run(project).id))


@pytest.mark.parametrize(
    ("line", "cure"), [('{"scor": 1}', "Did you mean 'scor'"), ("score 1", "Print a line such as")]
)
def test_a_command_that_never_reports_is_told_how_to(project, line, cure):
    script(project, f"print({line!r})")
    with pytest.raises(SpecError, match=rf"sweep.yaml:\d+: metric: the command ended .*{cure}"):
        project.run()


def test_a_script_that_is_edited_during_the_sweep_stops_it(project):
    script(project, "open(__file__, 'a').write('#')\nprint('{\"score\": 1}')", seeds=2)
    with pytest.raises(UsageError, match=r"script\.py changed while the sweep ran"):
        project.run()


def test_a_secret_is_passed_on_but_not_logged(project):
    source = "assert sys.argv[2] == 'hunter2hunter2'\nprint(sys.argv, '{\"score\": 1}')"
    script(project, source, "--api-key", "hunter2hunter2")
    project.run()
    assert b"hunter2" not in project.store.get(log_key(only_run(project).id))
    assert "hunter2" not in project.journal.read_text()


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"command": ["python", "train.py", "{rl}"], "params": {"lr": 1}}, "no parameter 'rl'"),
        ({"params": {"lr": {"uniform": [0, 1]}}}, "params.lr: the command never gets it"),
        ({"across": {"data": ["a", "b"]}}, "across.data: the command never gets it"),
        ({"params": {"seed": 3}}, "List seeds under `seeds`"),
        ({"command": ["python", "train.py", "-{flags}"]}, "an item of its own"),
        ({"command": ["python", "train.py", "{flags:hydr}"]}, "Did you mean 'flags:hydra'"),
        ({"command": ["python", "train.py", {"lr": None}]}, "braces in quotes"),
        ({"command": "python train.py"}, "Write a list"),
        ({"command": ["python train.py"]}, "Put commas between"),
        ({"command": ["train.py"]}, r"Write \[python, train.py\]"),
        ({"command": ["python", "gone.py"]}, "there is no file .*gone.py"),
        ({"command": ["python", "train.py", "{metrics_file}"]}, "needs a name"),
        ({"output": {"regex": "acc: (("}}, "output.regex: .* is no regular expression"),
        ({"output": {"regex": "acc: [0-9]+"}}, "has 0 groups"),
        ({"output": {"regex": {"acc": "acc: {number}"}}}, "reads acc, but not 'score'"),
        ({"output": {"regexp": "x"}}, "Did you mean 'regex'"),
        ({"output": {"file": "metrics.json"}}, "overwrite each other's file"),
        ({"output": {"file": "{run}.txt"}}, "must end in one of"),
        ({"command": None, "trainable": "train.py:once", "output": {}}, "only a command has one"),
    ],
)
def test_faults_are_named_before_anything_starts(project, keys, message):
    project.spec(**{"trainable": None, "variants": None, "command": ["python", "train.py"]} | keys)
    with pytest.raises(SpecError, match=rf"sweep.yaml:\d+: .*{message}"):
        project.run()
    assert not project.journal.exists()


def test_slips_that_may_be_meant_get_a_warning(project):
    for words, message in [([], 'gets no "{seed}"'), (["{seed}", ">", "out"], "no shell runs")]:
        project.spec(trainable=None, variants=None, command=[sys.executable, "train.py", *words])
        with pytest.warns(UserWarning, match=message):
            load(project.path)
