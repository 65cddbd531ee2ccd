import hashlib
import shutil
import threading
from dataclasses import replace
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from pathlib import Path

import pytest

import neurosym
from neurosym import UserError
from neurosym.data import downloads


@pytest.fixture
def serve(monkeypatch, tmp_path):
    """Point a built-in name at a folder served on loopback."""
    servers = []
    monkeypatch.setenv("NEUROSYM_DATA", str(tmp_path / "cache"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")

    def serve(name, folder):
        server = HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=str(folder)))
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        servers.append(server)
        address = f"http://127.0.0.1:{server.server_port}"
        monkeypatch.setitem(downloads.DOWNLOADS, name, replace(downloads.DOWNLOADS[name], address=address))

    yield serve
    for server in servers:
        server.shutdown()
        server.server_close()


@pytest.mark.parametrize(
    ("name", "folder", "size"),
    [
        ("families/published", "families", 44_965),
        ("properties/published", "relation_properties", 13 * 2500 - 5 * 50),
        ("umls", "UMLS", 5216 + 652 + 661),
        ("kinships", "Kinships", 8544 + 1068 + 1074),
        ("codex-s", "CoDEx-S", 32_888 + 2 * (1827 + 1828)),
    ],
)
def test_the_published_files_match_their_checksums(serve, shared, name, folder, size):
    serve(name, shared / folder)
    assert len(neurosym.load_data(name).facts) == size


def test_an_archive_is_checked_unpacked_and_cached(serve, graph, monkeypatch):
    archive = Path(shutil.make_archive("site/WN18RR", "gztar", graph()))
    serve("wn18rr", archive.parent)
    with pytest.raises(UserError, match="checksum is wrong"):
        neurosym.load_data("wn18rr")
    checksums = {"WN18RR/WN18RR.tar.gz": hashlib.sha256(archive.read_bytes()).hexdigest()}
    monkeypatch.setattr(downloads, "_checksums", lambda folder: checksums)
    assert len(neurosym.load_data("wn18rr").parts["test"]) == 50
    archive.unlink()
    assert len(neurosym.load_data("WN18RR").parts["test"]) == 50


def test_without_a_checksum_the_counts_are_checked(serve, graph):
    serve("yago3-10", Path(shutil.make_archive("site/YAGO3-10", "gztar", graph())).parent)
    with pytest.raises(UserError, match="are published"):
        neurosym.load_data("yago3-10")


def test_a_missing_file_is_named(serve, tmp_path):
    serve("umls", tmp_path)
    with pytest.raises(UserError, match=r"cannot download .*test\.txt"):
        neurosym.load_data("umls")
