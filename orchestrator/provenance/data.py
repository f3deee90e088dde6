"""Finds the data that a sweep reads, and fingerprints its content.

A built-in names its inputs. For other trainables, any text in the spec that names a file or
folder counts, unless the runs themselves turn out to write there. An s3:// address counts if it
is a built-in's, is watched, or stands under a name with the word "data".
"""

import contextlib
import hashlib
import os
import re
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from seedwise.orchestrator.spec.builtins import builtin_of
from seedwise.orchestrator.spec.load import Sweep
from seedwise.orchestrator.spec.model import Arm
from seedwise.orchestrator.spec.portable import ELSEWHERE, at_home, texts
from seedwise.orchestrator.spec.reader import Place
from seedwise.orchestrator.store.bucket import SCHEME
from seedwise.orchestrator.store.staging import RemoteData, find_remote
from seedwise.trainables.builtin import Track
from seedwise.trainables.files import content_digest, stamp

LISTED = 100  # a folder with more files than this is fingerprinted by its direct entries
_DATA_NAME = re.compile(r"(?i)(?<![a-z])data(set)?s?(dir|file|path|root)?(?![a-z])")


@dataclass(frozen=True)
class Input:
    path: Path
    is_relative: bool  # to the spec's folder, so that it can travel with it
    is_needed: bool  # known to be read, and not merely named


class Data:
    def __init__(self, sweep: Sweep, *, for_elsewhere: bool = False) -> None:
        """`for_elsewhere`: the sweep will run on other machines, which absolute paths belong to."""
        self._sweep, self._for_elsewhere = sweep, for_elsewhere
        self.uris: dict[str, Place] = {}  # the data on S3, and where the spec names it
        self._inputs: list[Input] = []
        self._outputs: set[str] = set()
        self._declared: dict[str, Path] = {}  # by portable name
        self._guessed: dict[str, Path] = {}
        self._stamps: dict[str, str] = {}
        for text in sweep.watch:
            if text.startswith(SCHEME):
                self.uris[text] = ("watch",)
            elif self._is_ours(path := Path(at_home(text))) and not self._declare(path).exists():
                raise sweep.document.error(("watch",), f"there is no {text}. Correct the path.")
        for arm in sweep.spec.arms:
            if builtin := builtin_of(arm):
                for params in sweep.builtin_params[arm.key]:
                    with contextlib.chdir(sweep.folder):
                        for path in filter(self._is_ours, builtin.inputs(params)):
                            self._declare(path)
                            self._require(arm.key, params, path)
            for name, text, place in self._texts(arm):
                is_data = bool(_DATA_NAME.search(name))
                if text.startswith(SCHEME) and (builtin or is_data):
                    self.uris.setdefault(sweep.stand_ins.real(text), place)
                elif not builtin:
                    self._guess(text, is_data)
        if not for_elsewhere:
            self.remote  # noqa: B018  (refuses an address that holds nothing)

    @cached_property
    def remote(self) -> dict[str, RemoteData]:
        found = {}
        for uri, place in self.uris.items():
            if (data := find_remote(uri)) is None:
                message = f"there is nothing at {uri}. Upload the data, or correct the address."
                raise self._sweep.document.error(place, message)
            found[uri] = data
        return found

    def inputs(self) -> list[Input]:
        return list(dict.fromkeys(self._inputs))

    def fingerprints(self, outputs: set[str], track: Track) -> dict[str, str]:
        self._outputs = outputs
        found = {uri: data.digest for uri, data in self.remote.items()}
        for name, paths, is_listing in self._entries(self._guessed | self._declared):
            if is_listing:
                listing = os.fsencode("\n".join(map(str, paths)))
                found[name] = hashlib.sha256(listing).hexdigest()[:16]
            else:
                shown = track if len(paths) > 5000 else lambda items, _: items
                found[name] = content_digest(paths, shown)[:16]
        for name, path in self._guessed.items():
            # Nothing here can tell two such paths apart but their text.
            if name.startswith(ELSEWHERE) and name not in self._outputs and not path.exists():
                found[f"{name} (path)"] = hashlib.sha256(os.fsencode(path)).hexdigest()[:16]
        self._stamps = self._take_stamps()
        return found

    def written(self) -> list[str]:
        """What has changed since `fingerprints`, among the paths that were only guessed at."""
        stamps = self._take_stamps()
        names = {n for n in stamps | self._stamps if stamps.get(n) != self._stamps.get(n)}
        for name in self._guessed:
            if not any(known == name or known == f"{name}/" for known in self._stamps):
                names |= {name} if {name, f"{name}/"} & names else set()
        return sorted(names - self._outputs)

    def _take_stamps(self) -> dict[str, str]:
        guessed = {n: path for n, path in self._guessed.items() if n not in self._declared}
        return {
            name: str(paths) if is_listing else stamp(paths)
            for name, paths, is_listing in self._entries(guessed)
        }

    def _texts(self, arm: Arm) -> Iterator[tuple[str, str, Place]]:
        """Each text in the arm's parameters and command, with its name and place."""
        origin = self._sweep.origins[arm.key]
        written = [
            (parameter.name, dict(parameter.domain), origin.place(parameter.path))
            for parameter in arm.space.parameters
        ]
        written.append(("", {"value": (arm.trainable.command or ())[1:]}, origin.own("command")))
        for key, domain, place in written:
            for name, text in texts([domain.get("value"), domain.get("options")], key):
                flag, _, value = text.partition("=")
                yield (flag, value, place) if text.startswith("-") else (name, text, place)

    def _is_ours(self, path: Path) -> bool:
        is_on_s3 = path.parts[:1] == (SCHEME.rstrip("/"),)
        return not is_on_s3 and not (self._for_elsewhere and path.is_absolute())

    def _note(self, path: Path, is_needed: bool) -> None:
        if self._is_ours(path):
            whole = Path(os.path.normpath(self._sweep.folder / path))
            self._inputs.append(Input(whole, not path.is_absolute(), is_needed))

    def _declare(self, path: Path) -> Path:
        self._note(path, is_needed=True)
        whole = self._declared[self._sweep.stand_ins.name_of(str(path))] = self._sweep.folder / path
        return whole

    def _require(self, arm: str, params: object, path: Path) -> None:
        if not path.exists():
            fields = {k: v for k, v in vars(params).items() if isinstance(v, Path)}
            key = max(fields, key=lambda k: path.is_relative_to(fields[k]) * len(str(fields[k])))
            missing = fields[key] if not fields[key].exists() else path
            message = (
                f"there is no {missing.absolute()}. Give the path from the spec's folder, or "
                "fetch the data with `seedwise data get`."
            )
            raise self._sweep.document.error(self._sweep.origins[arm].place((key,)), message)

    def _guess(self, name: str, is_data: bool) -> None:
        text = self._sweep.stand_ins.local(name)
        if not text or len(os.fsencode(text)) > 250 or set(text) & set("{\0\n") or "://" in text:
            return
        path = Path(os.path.normpath(self._sweep.folder / text))
        # A parameter such as "/" or "." names much that is not data.
        too_wide = (self._sweep.folder, Path.home(), Path(tempfile.gettempdir()))
        is_system = path.parts[1:2] in (("dev",), ("proc",), ("sys",))
        is_code = path.suffix == ".py" and not path.is_dir()
        if not (is_system or is_code or any(wide.is_relative_to(path) for wide in too_wide)):
            name = self._sweep.stand_ins.name_of(text) if name == text else name
            self._guessed[name.rstrip("/")] = path
            self._note(Path(text), is_data)

    def _entries(self, roots: dict[str, Path]) -> Iterator[tuple[str, list[Path], bool]]:
        """Each name with its files, or, for a folder's listing, with their relative paths."""
        for name, root in roots.items():
            if name in self._outputs:
                continue
            if root.is_file():
                yield name, [root], False
            elif root.is_dir():
                files = sorted(self._walk(root))
                entries: dict[str, list[Path]] = {}
                for file in files:
                    entry = str(file) if len(files) <= LISTED else file.parts[0]
                    entries.setdefault(f"{name}/{entry}", []).append(root / file)
                if len(entries) > LISTED:
                    entries = {f"{name}/*": [root / file for file in files]}
                if f"{name}/" not in self._outputs:
                    yield f"{name}/", files, True
                yield from ((n, p, False) for n, p in entries.items() if n not in self._outputs)

    def _walk(self, root: Path) -> Iterator[Path]:
        visited = {os.path.realpath(self._sweep.store.root)}
        for folder, folders, files in os.walk(root, followlinks=True):
            if (real := os.path.realpath(folder)) in visited:
                folders.clear()
                continue
            visited.add(real)
            folders[:] = sorted(f for f in folders if not f.startswith((".", "__pycache__")))
            paths = (Path(folder, file) for file in files if not file.startswith("."))
            yield from (path.relative_to(root) for path in paths if path.is_file())
