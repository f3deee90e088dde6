"""Downloads that go on where they stopped, and archives that stay inside their folder.

A file or an archive's content appears under its own name only once it is complete.
"""

import shutil
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterable
from pathlib import Path

import requests
from filelock import FileLock

from seedwise.errors import SeedwiseError
from seedwise.trainables.files import write_atomically

Progress = Callable[[str, int, int | None], None]  # a file's name, bytes so far, bytes in all
ATTEMPTS = 3  # in a row that bring no new bytes


class DownloadError(SeedwiseError):
    """A file that could not be fetched or unpacked."""


def get(urls: Iterable[str], folder: Path, progress: Progress) -> None:
    """Fetches what `folder` lacks. An archive that the user has put there is unpacked as it is."""
    work = folder / ".download"
    work.mkdir(parents=True, exist_ok=True)
    with FileLock(work / "lock"):
        for url in urls:
            target = folder / url.rpartition("/")[2]
            unpacked = work / f"{target.name}.unpacked"
            if unpacked.exists() and _all_present(unpacked, folder):
                continue
            if not target.exists():
                _fetch(url, work / target.name, progress)
                (work / target.name).replace(target)
            if target.suffix in (".zip", ".tar"):
                write_atomically(unpacked, "\n".join(unpack(target, folder)))


def _all_present(listing: Path, folder: Path) -> bool:
    return all((folder / name).exists() for name in listing.read_text("utf-8").splitlines())


def _fetch(url: str, partial: Path, progress: Progress) -> None:
    partial.touch()
    failures, furthest = 0, partial.stat().st_size
    while True:
        try:
            return _fetch_rest(url, partial, progress)
        except requests.RequestException as error:
            size = partial.stat().st_size
            failures, furthest = (0, size) if size > furthest else (failures + 1, furthest)
            if failures == ATTEMPTS:
                raise DownloadError(
                    f"cannot download {url}: {error}\nRun the command again to go on, name another "
                    f"address with --mirror, or put the file into {partial.parent.parent} yourself."
                ) from None


def _fetch_rest(url: str, partial: Path, progress: Progress) -> None:
    version = partial.with_name(f"{partial.name}.version")
    headers = {"Accept-Encoding": "identity"}
    done = partial.stat().st_size
    if done and version.exists() and version.read_text():
        # With If-Range, a file that has changed comes whole and is never spliced.
        headers |= {"Range": f"bytes={done}-", "If-Range": version.read_text()}
    with requests.get(url, headers=headers, stream=True, timeout=30) as response:
        if response.status_code == requests.codes.range_not_satisfiable:
            if response.headers.get("Content-Range") == f"bytes */{done}":
                return
            version.unlink(missing_ok=True)
        response.raise_for_status()
        if response.headers.get("Content-Type", "").startswith("text/html"):
            raise requests.RequestException("the server sent a web page in place of the file")
        if response.status_code != requests.codes.partial_content:
            done = partial.write_bytes(b"")
            version.write_text(
                response.headers.get("ETag") or response.headers.get("Last-Modified", "")
            )
        length = response.headers.get("Content-Length")
        total = done + int(length) if length else None
        with partial.open("ab") as file:
            for chunk in response.iter_content(2**16):
                done += file.write(chunk)
                progress(partial.name, done, total)


def unpack(archive: Path, folder: Path) -> list[str]:
    """Unpacks plain files into `folder` and returns their names, or refuses the whole archive."""
    staging = folder / ".download" / "unpacking"
    shutil.rmtree(staging, ignore_errors=True)
    try:
        if archive.suffix == ".zip":
            with zipfile.ZipFile(archive) as zipped:
                _check(archive, [(m.filename, m.file_size, True) for m in zipped.infolist()])
                zipped.extractall(staging)
        else:
            with tarfile.open(archive) as tar:
                _check(archive, [(m.name, m.size, m.isfile() or m.isdir()) for m in tar])
                tar.extractall(staging, filter="data")
        files = [path.relative_to(staging) for path in staging.rglob("*") if path.is_file()]
        for file in files:
            (folder / file).parent.mkdir(parents=True, exist_ok=True)
            (staging / file).replace(folder / file)
    except (tarfile.TarError, zipfile.BadZipFile, zlib.error, EOFError) as error:
        raise DownloadError(
            f"{archive} is damaged ({error}). Delete it and run the command again."
        ) from None
    finally:
        shutil.rmtree(staging, ignore_errors=True)
    return [file.as_posix() for file in files]


def _check(archive: Path, members: list[tuple[str, int, bool]]) -> None:
    for name, _, is_plain in members:
        if not is_plain or Path(name).is_absolute() or ".." in Path(name).parts:
            raise DownloadError(
                f"{archive} holds {name!r}, which is a link, a device or a path out of its folder. "
                "Nothing was unpacked. Delete the archive and get it from a source that you trust."
            )
    needed, free = sum(size for _, size, _ in members), shutil.disk_usage(archive).free
    if needed > free:
        raise DownloadError(
            f"{archive} unpacks to {needed / 1e9:.1f} GB, but {free / 1e9:.1f} GB are free. "
            "Make room and run the command again."
        )
