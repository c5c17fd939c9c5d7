"""Real processes, killed at awkward moments."""

import os
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest
from distributed import LocalCluster

from funcspace import load_all
from funcspace.sweeps import executors
from funcspace.sweeps.command import sweep_command


@pytest.fixture
def start(toy, tmp_path):
    """Starts the toy sweep on two workers. All runs but the first wait for `hold` to go."""
    (tmp_path / "hold").touch()
    script, started = Path(__file__).with_name("toy_study.py"), []

    def launch(*scheduler):
        words = [sys.executable, script, tmp_path / "mine", *scheduler]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
        started.append(subprocess.Popen(words, **pipes))
        return started[-1]

    yield launch
    (tmp_path / "hold").unlink(missing_ok=True)
    for process in started:
        process.kill()
        process.communicate()


def wait_until(condition):
    deadline = time.monotonic() + 90
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def held_workers(desk, count):
    wait_until(lambda: len(list(desk.glob("started-[12]-*"))) >= count)
    return [int(path.name.split("-")[2]) for path in desk.glob("started-[12]-*")]


def gone(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def assert_complete(desk):
    assert [run["values"][1] for run in load_all("toy")] == [0.5, 1.5, 2.5]
    assert len(list((desk / "mine" / "toy").iterdir())) == 3


@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGINT])
def test_a_kill_takes_the_workers_along_and_loses_only_their_runs(start, tmp_path, how):
    process = start()
    workers = held_workers(tmp_path, 2)
    process.send_signal(how)
    wait_until(lambda: all(map(gone, workers)))
    assert "Traceback" not in process.communicate(timeout=90)[0]
    (tmp_path / "hold").unlink()
    assert sweep_command("toy", workers=1) == 0
    assert_complete(tmp_path)
    assert len(list(tmp_path.glob("started-0-*"))) == 1


def test_two_sweeps_share_a_store(start, tmp_path):
    processes = [start(), start()]
    held_workers(tmp_path, 4)
    (tmp_path / "hold").unlink()
    assert [process.wait(90) for process in processes] == [0, 0]
    assert_complete(tmp_path)


def test_a_run_that_kills_its_worker_is_named_and_the_others_go_on(toy, spawning):
    status, said = spawning("toy", "-p", "mood", "die", "--workers", 2)
    assert status == 1 and "seed=1 mood=die: FAILED, as its worker died" in said
    assert len(load_all("toy", mood="die", seed=[0, 2])) == 2


def cluster(workers):
    return LocalCluster(
        n_workers=workers,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address="127.0.0.1:0",
        silence_logs=50,
    )


def test_dask_finishes_when_one_of_two_workers_is_killed(start, tmp_path):
    with cluster(2) as two:
        process = start(two.scheduler_address)
        victim = held_workers(tmp_path, 1)[0]
        os.kill(victim, signal.SIGKILL)
        wait_until(lambda: gone(victim))
        (tmp_path / "hold").unlink()
        assert process.wait(90) == 0
    assert_complete(tmp_path)
    assert len(list(tmp_path.glob("started-*"))) > 3


def test_losing_the_scheduler_ends_the_sweep(start):
    with cluster(0) as empty:
        process = start(empty.scheduler_address)
        assert any("Computing" in line for line in process.stdout)
    said = process.communicate(timeout=90)[0]
    assert process.returncode == 2 and "the scheduler died" in said


def test_an_unreachable_scheduler_is_a_quick_error(toy, monkeypatch, capsys):
    monkeypatch.setattr(executors, "CONNECT_SECONDS", 0.5)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        address, began = f"tcp://127.0.0.1:{closed.getsockname()[1]}", time.monotonic()
        assert sweep_command("toy", scheduler=address) == 2
    assert time.monotonic() - began < 20
    assert f"Cannot reach a Dask scheduler at '{address}'" in capsys.readouterr().err
