"""The spec's folder, packed for other machines.

Code and the data that the spec names always go, or else a machine must have them. The rest of the
folder goes while there is room. No folder goes in part, as a run could take the part for the whole.
"""

import hashlib
import io
import os
import re
import sys
import tarfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from pydantic import BaseModel

import seedwise
from seedwise.errors import UsageError
from seedwise.orchestrator.provenance.code import import_path, installed_root, source_digest
from seedwise.orchestrator.provenance.data import Input
from seedwise.orchestrator.provenance.targets import Target
from seedwise.orchestrator.spec.builtins import builtin_of
from seedwise.orchestrator.spec.load import Sweep
from seedwise.trainables.dataset import generated
from seedwise.trainables.files import stamp

MOST_BYTES = 90 * 10**6  # Ray's Jobs API takes up to 100 MiB
ENTRY_BYTES = 1024  # what a file adds to an archive
_TOOLS_OWN = re.compile(
    r"\.git.*|\.\w+_cache|\.(DS_Store|idea|vscode|tox|ipynb_checkpoints)"
    r"|__pycache__|node_modules|seedwise-runs|mlruns|wandb"
)


class Shipment(BaseModel, frozen=True):
    """What a machine needs to know beside the archive. All paths are the sender's."""

    id: str
    folder: Path
    base: Path  # holds all that is packed
    import_roots: list[Path]  # of code that Python finds on its own path, such as `pip install -e`
    landmarks: list[Path]
    settled: list[Path]  # landmarks that no run changes
    identity: str  # of those, equal on a machine that sees the very same folder
    left_out: dict[Path, Path]  # each with where its links lead; a machine may have either
    needed: dict[Path, str]  # not packed, so each machine must have them: digests of their sizes
    builtin_code: dict[str, str]

    def unpack(self, archive: Callable[[], bytes]) -> Callable[[Path], Path]:
        """Readies this machine and process. Gives where a path of the sender's is found here."""
        self._check_machine()
        root = self.base
        if _identity(self.landmarks, self.settled) != self.identity:
            root = generated(f"shipped-{self.id}", lambda to: self._extract(archive(), to))

        def here(path: Path) -> Path:
            is_packed = any(map(path.is_relative_to, [self.folder, *self.import_roots]))
            return root / path.relative_to(self.base) if is_packed else path

        if roots := [str(here(path)) for path in self.import_roots]:
            sys.path[:0] = roots
            known = os.environ.get("PYTHONPATH")  # for commands
            os.environ["PYTHONPATH"] = os.pathsep.join([*roots, known] if known else roots)
        return here

    def _check_machine(self) -> None:
        for name, digest in self.builtin_code.items():
            if source_digest(Path(seedwise.__file__).parents[1] / name) != digest:
                message = f"its {name} differs from yours. Install the same seedwise on all nodes."
                raise UsageError(message)
        for path, sizes in self.needed.items():
            if not (own := self._own(path)) or _sizes(own) != sizes:
                raise UsageError(
                    f"{'it has other files at' if own else 'it has no'} {path}. Only "
                    f"relative paths are sent to nodes, up to {MOST_BYTES // 10**6} MB in all. "
                    "Name it by an s3:// address, or put it at that path on every node."
                )

    def _extract(self, archive: bytes, to: Path) -> None:
        with tarfile.open(fileobj=io.BytesIO(archive)) as opened:
            opened.extraction_filter = getattr(tarfile, "tar_filter", None)  # from 3.11.4
            opened.extractall(to)
        (to / self.folder.relative_to(self.base)).mkdir(parents=True, exist_ok=True)
        for path in sorted(self.left_out, reverse=True):  # so that none lands inside another
            link = to / path.relative_to(self.base)
            if (own := self._own(path)) and not link.exists():
                link.parent.mkdir(parents=True, exist_ok=True)
                link.symlink_to(own)

    def _own(self, path: Path) -> Path | None:
        return next(filter(os.path.exists, (path, self.left_out.get(path, path))), None)


def pack(
    sweep: Sweep, targets: Iterable[Target], inputs: Iterable[Input], say: Callable[[str], None]
) -> tuple[Shipment, bytes]:
    folder, targets = sweep.folder, list(targets)
    code, import_roots, beside = _code(folder, targets)
    load = _Load({Path(sweep.store.root)})
    for file in code:
        load.take(file)
    named = [found for found in inputs if found.path.exists()]
    needed = [found.path for found in named if found.is_needed]
    load.take_while_room(f.path for f in named if f.is_relative and f.is_needed)
    load.take_while_room(f.path for f in named if f.is_relative and not f.is_needed)
    if not all(map(builtin_of, sweep.spec.arms)):
        for place in dict.fromkeys([folder, *beside]):
            if Path.home().is_relative_to(place):
                say(f"Of {place}, only code and what the spec names is sent to other machines.")
                continue
            entries = sorted(entry for entry in place.iterdir() if load.may_be_read(entry))
            unsent = [entry for entry in entries if entry.name.startswith(".")]
            load.left_out += [entry for entry in unsent if entry not in load.taken]
            load.take_while_room(entry for entry in entries if entry not in unsent)

    base = Path(os.path.commonpath([folder, *import_roots, *load.taken, *load.left_out]))
    whole = load.files - set(load.left_out)
    unsent_needs = {path: _sizes(path) for path in needed if path not in whole}
    too_large = unsent_needs.keys() & load.left_out  # a link will stand for all that is in it
    archive = _archive({f for f in load.files if not any(map(f.is_relative_to, too_large))}, base)
    landmarks, settled = [folder, *sorted(load.taken)], sorted({*code, *needed})
    linked = [(path, unsent_needs.get(path)) for path in load.left_out]
    shipment = Shipment(
        id=hashlib.sha256(archive + repr((folder, linked)).encode()).hexdigest()[:16],
        folder=folder,
        base=base,
        import_roots=import_roots,
        landmarks=landmarks,
        settled=settled,
        identity=_identity(landmarks, settled),
        left_out={path: path.resolve() for path in load.left_out},
        needed=unsent_needs,
        builtin_code={
            name: digest
            for target in targets
            for name, digest in target.digests.items()
            if name.startswith("seedwise/") and not target.files
        },
    )
    if names := list(dict.fromkeys(os.path.relpath(path, folder) for path in load.left_out)):
        listed = ", ".join(names[:10]) + (f" and {len(names) - 10} more" if names[10:] else "")
        say(f"Not sent to other machines, being hidden or too large: {listed}")
    return shipment, archive


class _Load:
    def __init__(self, skipped: set[Path]) -> None:
        self._skipped, self._room = skipped, MOST_BYTES
        self.files: set[Path] = set()  # and folders
        self.taken: set[Path] = set()
        self.left_out: list[Path] = []

    def take(self, root: Path) -> None:
        sizes = self._measured(root)
        if sum(sizes.values()) > self._room:
            self.left_out.append(root)
        else:
            self._room -= sum(sizes.values())
            self.files.update(sizes)
            self.taken.add(root)

    def take_while_room(self, roots: Iterable[Path]) -> None:
        for root in sorted(set(roots), key=lambda r: (sum(self._measured(r).values()), r)):
            self.take(root)

    def may_be_read(self, path: Path) -> bool:
        if _TOOLS_OWN.fullmatch(path.name) or path in self._skipped or not os.access(path, os.R_OK):
            return False
        is_environment = (path / "pyvenv.cfg").exists() or (path / "conda-meta").exists()
        return path.is_file() or (path.is_dir() and not is_environment)

    def _measured(self, root: Path) -> dict[Path, int]:
        """What is not yet loaded. It stops at the limit: data may have millions of files."""
        sizes, total = {}, 0
        for path in _walk(root, self.may_be_read):
            if path not in self.files:
                sizes[path] = ENTRY_BYTES + (path.stat().st_size if path.is_file() else 0)
                if (total := total + sizes[path]) > MOST_BYTES:
                    break
        return sizes


def _code(folder: Path, targets: list[Target]) -> tuple[list[Path], list[Path], list[Path]]:
    """The source files that can travel, their import roots, and their folders outside `folder`."""
    files, roots, beside = set(), set(), set()
    for name in {name for target in targets for name in target.files} | _homes(targets):
        file = Path(os.path.normpath(folder / name))
        root, module = import_path(file)
        top = module.partition(".")[0]
        is_installed = installed_root(top) == root
        if is_installed or not Path(name).is_absolute() or file.is_relative_to(folder):
            files.add(file)
            roots |= {root} if is_installed else set()
            if not file.is_relative_to(folder):
                beside.add(root / top if "." in module else root)
    return sorted(files), sorted(roots), sorted(beside)


def _homes(targets: list[Target]) -> set[str]:
    """The files of functions that were given in Python: a pickle holds only their names."""
    functions = (getattr(t.function, "func", t.function) for t in targets if t.function)
    modules = (sys.modules.get(function.__module__) for function in functions)
    files = (getattr(m, "__file__", None) for m in modules if m and m.__name__ != "__main__")
    return {file for file in files if file and "-packages/" not in file}


def _walk(
    path: Path, wanted: Callable[[Path], bool], above: tuple[Path, ...] = ()
) -> Iterator[Path]:
    """Follows links, but not in circles."""
    if not path.is_dir():
        yield path
    elif (real := path.resolve()) not in above:
        yield path
        for entry in filter(wanted, sorted(path.iterdir())):
            yield from _walk(entry, wanted, (*above, real))


def _archive(paths: set[Path], base: Path) -> bytes:
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w", dereference=True) as archive:
        for path in sorted(paths):
            archive.add(path, path.relative_to(base), recursive=False)
    return packed.getvalue()


def _sizes(root: Path) -> str:
    """Tells a missing or cut file, without reading many gigabytes on every node."""
    paths = _walk(root, lambda path: not path.name.startswith((".", "__pycache__")))
    sizes = [(str(p.relative_to(root)), p.stat().st_size) for p in paths if p.is_file()]
    return hashlib.sha256(repr(sizes).encode()).hexdigest()[:16]


def _identity(landmarks: list[Path], settled: list[Path]) -> str:
    """Inodes and their times are equal wherever a file system is mounted, but not in a copy."""
    with suppress(OSError):
        inodes = [path.stat().st_ino for path in landmarks]
        return hashlib.sha256(f"{inodes} {stamp(settled)}".encode()).hexdigest()[:16]
    return ""
