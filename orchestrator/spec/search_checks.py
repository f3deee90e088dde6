"""The checks of the search's keys that need more than the keys themselves."""

from collections.abc import Sequence
from importlib.util import find_spec

from seedwise.errors import suggest
from seedwise.orchestrator.spec.document import Document
from seedwise.orchestrator.spec.model import Arm
from seedwise.orchestrator.spec.searching import SearchOptions
from seedwise.orchestrator.spec.starts import found_at, leaves, misfits, place
from seedwise.search_spaces.space import MISSING, Params, label


def check_search(options: SearchOptions, arms: Sequence[Arm], document: Document) -> None:
    if options.sampler == "cmaes" and not find_spec("cmaes"):
        raise document.error(("sampler",), "this one needs a package. Run: pip install cmaes")
    for number, entry in enumerate(options.start):
        _check_start(number, entry, arms, document)


def _check_start(number: int, entry: Params, arms: Sequence[Arm], document: Document) -> None:
    configs = [place(entry, arm.space)[1] for arm in arms]
    fitting = [params for params in configs if not misfits(entry, params)]
    if not fitting:
        paths = [path for path, _ in leaves(entry)]
        lacking = [sum(found_at(params, path) is MISSING for path in paths) for params in configs]
        faults = [len(misfits(entry, p)) + n for p, n in zip(configs, lacking, strict=True)]
        nearest = configs[faults.index(min(faults))]
        path = misfits(entry, nearest)[0]
        message = "no variant can take this value. Use one that can be searched, such as "
        raise document.error(
            ("start", number, *path), f"{message}{label(found_at(nearest, path))}."
        )
    names = dict.fromkeys(".".join(p.path) for arm in arms for p in arm.space.parameters)
    for path, _ in leaves(entry):
        if all(found_at(params, path) is MISSING for params in fitting):
            name = ".".join(path)
            message = f"no variant has this parameter. {suggest(name, names)}"
            if name in names:
                message = "this parameter is not in use with the entry's other values. Remove it."
            raise document.error(("start", number, *path), message)
