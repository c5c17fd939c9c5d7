"""Whole runs of the book's longest sweeps, from the command line and into an empty store."""

import resource
import subprocess
import sys
import tempfile
import time

import torch
from step_speed import dense_limit

from funcspace.images.datasets import cifar10


def sweep_minutes(store, name, **chosen):
    options = [word for setting in chosen.items() for word in ("-p", *map(str, setting))]
    command = [sys.executable, "-m", "funcspace", "sweep", name, *options, "--store", store]
    start = time.perf_counter()
    subprocess.run(command, check=True, stdout=sys.stderr)
    return (time.perf_counter() - start) / 60


def convolution():
    """The authors' CIFAR-10 run, with all its measurements."""
    try:
        cifar10()
    except FileNotFoundError as missing:
        return [{"not run": str(missing)}]
    limit = dense_limit(1024, 900, m=27) * 5000 / 60e3
    with tempfile.TemporaryDirectory() as store:
        minutes = sweep_minutes(store, "cifar-regression", model="shared", seed=0)
    peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss
    return [
        {
            "threads": torch.get_num_threads(),
            "minutes": minutes,
            "dense limit, minutes": limit,
            "share of it": minutes / limit,
            "peak GB": peak / (1e9 if sys.platform == "darwin" else 1e6),
        }
    ]


def table_1():
    """The whole grid of Table 1 and Figure 2."""
    with tempfile.TemporaryDirectory() as store:
        return [{"minutes": sweep_minutes(store, "table1")}]
