"""Installed each way on a server that has never had the extension, the README's example runs."""

import json
import os
import subprocess
import zipfile
from pathlib import Path

import pytest
from manual import check_page
from throwaway import CHECKOUT, Server

pytestmark = pytest.mark.skipif(not (CHECKOUT / ".git").exists(), reason="needs a git checkout")


def output_of(*command, cwd=CHECKOUT):
    return subprocess.check_output(command, cwd=cwd, text=True).strip()


BINDIR = output_of(os.environ.get("PG_CONFIG", "pg_config"), "--bindir")
VERSION = json.loads((CHECKOUT / "META.json").read_text())["version"]


@pytest.fixture
def clone(tmp_path):
    """Of the last commit. Its scripts/server has a PostgreSQL of its own, with no extension."""
    output_of("git", "clone", "--quiet", CHECKOUT.as_uri(), tmp_path / "clone")
    yield tmp_path / "clone"
    output_of("scripts/server", "clean", cwd=tmp_path / "clone")


@pytest.fixture
def clean_server(clone):
    server = Server("--defaults", checkout=clone)
    with server.connect() as session:
        assert "sync_index" not in session.column("SELECT name FROM pg_available_extensions")
    return server


def root_of(server):
    return server.folder.parent.parent / "install"


def test_a_clone_of_a_git_url(clone, clean_server, monkeypatch):
    monkeypatch.setenv("PATH", f"{BINDIR}:{os.environ['PATH']}")  # conda keeps its compiler there
    monkeypatch.delenv("MAKEFLAGS", raising=False)
    output_of("make", "COPT=-O0", cwd=clone)  # which compiles in a third of the time
    output_of("make", "install", f"DESTDIR={root_of(clean_server)}", cwd=clone)
    check_page(clean_server, clone / "README.md")
    assert output_of("git", "status", "--porcelain", cwd=clone) == ""


@pytest.mark.skipif(not BINDIR.startswith("/usr/lib/postgresql/"), reason="not Debian's PostgreSQL")
def test_the_debian_package(clean_server):
    package = output_of("make", "--silent", "deb")
    server_package = f"postgresql-{Path(BINDIR).parent.name}"
    depends = output_of("dpkg-deb", "--field", package, "Depends")
    assert all(name in depends for name in [server_package, "libicu"])

    root = root_of(clean_server)
    output_of("dpkg-deb", "--extract", package, root)
    documents = root / f"usr/share/doc/{server_package}-sync-index"
    assert "Yann Collet" in (documents / "copyright").read_text()  # xxHash is compiled in
    check_page(clean_server, documents / "README.md")


def test_the_source_archive(clone, db):
    output_of("make", "--silent", "dist", cwd=clone)
    release = f"sync_index-{VERSION}"
    with zipfile.ZipFile(clone / "build" / f"{release}.zip") as archive:
        files = {name.removeprefix(f"{release}/") for name in archive.namelist() if name[-1] != "/"}
        provided = json.loads(archive.read(f"{release}/META.json"))["provides"]["sync_index"]
        changelog = archive.read(f"{release}/CHANGELOG.md").decode()
    assert files == set(output_of("git", "ls-files", cwd=clone).splitlines())
    assert {provided["file"], provided["docfile"], "LICENSE"} <= files
    assert f"## {VERSION}" in changelog
    installed = db.value("SELECT extversion FROM pg_extension WHERE extname = 'sync_index'")
    assert installed == provided["version"] == VERSION
