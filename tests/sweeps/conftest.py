import os
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager
from pathlib import Path

import pytest

from funcspace.cli import main
from funcspace.sweeps import catalogue, executors, store

TOY = Path(__file__).with_name("toy_study.py")


@pytest.fixture
def desk(monkeypatch, tmp_path):
    """An empty project folder to work in. The reader's store is tmp_path/mine."""
    (tmp_path / "project").mkdir()
    monkeypatch.chdir(tmp_path / "project")
    monkeypatch.setenv("FUNCSPACE_STORE", str(tmp_path / "mine"))
    return tmp_path / "project"


@pytest.fixture
def toy(desk, monkeypatch, tmp_path):
    """The toy is the book's only sweep, and tmp_path/published holds the book's runs."""
    monkeypatch.setattr(catalogue, "_paths", lambda: [TOY])
    monkeypatch.setattr(store, "PUBLISHED", tmp_path.resolve() / "published")
    monkeypatch.setenv("TOY_DESK", str(tmp_path))
    return catalogue.study("toy").sweep


@pytest.fixture
def spawning(desk, capsys):
    """`funcspace sweep ...` as (status, output)."""

    def run(*words):
        status = main(["sweep", "--workers", "1", *map(str, words)])
        return status, "".join(capsys.readouterr())

    return run


@pytest.fixture
def sweep(spawning, monkeypatch):
    """The same on a thread, which starts sooner than a process."""

    @contextmanager
    def thread():
        with ThreadPoolExecutor(1) as pool:
            yield lambda *task: wait([pool.submit(*task)]).done.pop()

    monkeypatch.setattr(executors, "local_pool", thread)
    monkeypatch.setattr(os, "environ", os.environ.copy())  # a worker sets its thread counts
    return spawning
