import io
import tarfile
import threading
import zipfile
import zlib
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from random import Random

import pytest
from typer.testing import CliRunner

from seedwise.errors import UsageError
from seedwise.orchestrator.cli.data import app
from seedwise.trainables.daquar.catalog import FILES
from seedwise.trainables.download import DownloadError, get, unpack

CONTENT = Random(0).randbytes(300_000)


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        server, content = self.server, self.server.files.get(self.path[1:])
        if content is None:
            return self.send_error(404)
        version, start = f'"{zlib.crc32(content)}"', 0
        if server.ranges and self.headers["If-Range"] == version:
            start = int(self.headers["Range"].removeprefix("bytes=").removesuffix("-"))
        server.starts.append(start)
        self.send_response(416 if start >= len(content) else 206 if start else 200)
        if start >= len(content):
            self.send_header("Content-Range", f"bytes */{len(content)}")
        self.send_header("ETag", version)
        self.send_header("Content-Type", server.kind)
        self.send_header("Content-Length", len(content) - start)
        self.end_headers()
        return self.wfile.write(content[start : server.breaks_at])

    def log_message(self, *arguments):
        pass


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.files, server.starts, server.breaks_at = {"a.txt": CONTENT}, [], None
        server.ranges, server.kind = True, "application/octet-stream"
        server.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


def fetch(server, folder, progress=lambda *_: None):
    get([f"{server.url}/a.txt"], folder, progress)
    return (folder / "a.txt").read_bytes()


def break_off(server, folder):
    server.breaks_at = 2**17
    with pytest.raises(DownloadError, match="again to go on"):
        fetch(server, folder)
    assert not (folder / "a.txt").exists()
    server.breaks_at, server.starts = None, []


def test_a_broken_download_goes_on_where_it_stopped(server, tmp_path):
    break_off(server, tmp_path)
    assert fetch(server, tmp_path) == fetch(server, tmp_path) == CONTENT
    assert server.starts == [2**17]


def test_a_download_that_was_stopped_at_its_last_byte(server, tmp_path):
    def interrupt(name, done, total):
        if done == total:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        fetch(server, tmp_path, interrupt)
    assert fetch(server, tmp_path) == CONTENT
    assert server.starts == [0, len(CONTENT)]


def test_a_server_without_ranges_sends_the_whole_file(server, tmp_path):
    server.ranges = False
    break_off(server, tmp_path)
    assert fetch(server, tmp_path) == CONTENT


def test_a_file_that_changed_is_not_spliced(server, tmp_path):
    break_off(server, tmp_path)
    server.files["a.txt"] = CONTENT[::-1]
    assert fetch(server, tmp_path) == CONTENT[::-1]


def test_a_missing_file_or_a_web_page_is_an_error(server, tmp_path):
    server.kind = "text/html"
    with pytest.raises(DownloadError, match="web page"):
        fetch(server, tmp_path)
    server.files.clear()
    with pytest.raises(DownloadError, match=r"a\.txt: 404"):
        fetch(server, tmp_path)
    assert not (tmp_path / "a.txt").exists()


@pytest.mark.parametrize(
    ("name", "kind"),
    [
        ("../outside", tarfile.REGTYPE),
        ("{root}/outside", tarfile.REGTYPE),
        ("link", tarfile.SYMTYPE),
        ("pipe", tarfile.FIFOTYPE),
        ("../outside", "zip"),
    ],
)
def test_an_archive_stays_in_its_folder(tmp_path, name, kind):
    name, archive = (
        name.format(root=tmp_path),
        tmp_path / "data" / f"a.{'zip' if kind == 'zip' else 'tar'}",
    )
    archive.parent.mkdir()
    if kind == "zip":
        with zipfile.ZipFile(archive, "w") as zipped:
            zipped.writestr("fine", "x")
            zipped.writestr(name, "x")
    else:
        with tarfile.open(archive, "w") as tar:
            member = tarfile.TarInfo(name)
            member.type, member.linkname = kind, ".."
            tar.addfile(tarfile.TarInfo("fine"))
            tar.addfile(member)
    with pytest.raises(DownloadError, match="Nothing was unpacked"):
        unpack(archive, archive.parent)
    assert set(tmp_path.rglob("*")) == {archive, archive.parent}


def packed(folder, name, suffix):
    buffer = io.BytesIO()
    if suffix == "tar":
        with tarfile.open(fileobj=buffer, mode="w") as tar:
            tar.add(folder / name, name)
    else:
        with zipfile.ZipFile(buffer, "w") as zipped:
            for path in [folder / name, *(folder / name).rglob("*")]:
                zipped.write(path, path.relative_to(folder))
    return buffer.getvalue()


@pytest.mark.parametrize("suffix", ["tar", "zip"])
def test_an_archive_that_is_cut_short_unpacks_nothing(pristine, tmp_path, suffix):
    archive = tmp_path / f"a.{suffix}"
    archive.write_bytes(packed(pristine / "visual7w", "dataset_v7w_telling.json", suffix)[:9000])
    with pytest.raises(DownloadError, match="is damaged"):
        unpack(archive, tmp_path)
    assert [path for path in tmp_path.rglob("*") if path.is_file()] == [archive]


def seedwise_data(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False).stdout


def test_get_daquar_then_features(server, pristine, tmp_path):
    source = pristine / "daquar"
    server.files = dict.fromkeys(FILES, b"unused") | {
        p.name: p.read_bytes() for p in source.glob("*.txt")
    }
    server.files["nyu_depth_images.tar"] = packed(source, "nyu_depth_images", "tar")
    assert "DAQUAR" in seedwise_data("get", "daquar", tmp_path, "--mirror", server.url)
    (tmp_path / "nyu_depth_images/image5.png").unlink()
    seedwise_data("get", "daquar", tmp_path, "--mirror", server.url)
    assert len(server.starts) == len(FILES)
    assert "pixels features" in seedwise_data(
        "features", "daquar", tmp_path, "--backbone", "pixels"
    )


def test_get_visual7w_then_features(server, pristine, tmp_path):
    server.files = {
        "dataset_v7w_telling.zip": packed(pristine / "visual7w", "dataset_v7w_telling.json", "zip"),
        "visual7w_images.zip": packed(pristine / "visual7w", "images", "zip"),
    }
    seedwise_data("get", "visual7w", tmp_path, "--mirror", server.url)
    (tmp_path / "visual7w_images.zip").unlink()
    seedwise_data("get", "visual7w", tmp_path, "--mirror", server.url)
    assert len(server.starts) == 2
    assert "pixels features" in seedwise_data(
        "features", "visual7w", tmp_path, "--backbone", "pixels"
    )


def test_shapes_are_the_same_each_time_and_overwrite_nothing(pristine, tmp_path):
    seedwise_data("shapes", "daquar", tmp_path)
    for name in ("qa.894.raw.test.txt", "nyu_depth_images/image300.png"):
        assert (tmp_path / name).read_bytes() == (pristine / "daquar" / name).read_bytes()
    with pytest.raises(UsageError, match="not empty"):
        seedwise_data("shapes", "daquar", tmp_path)
    with pytest.raises(UsageError, match="Did you mean 'daquar'"):
        seedwise_data("shapes", "daqar", tmp_path)
