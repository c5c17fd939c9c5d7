"""Studies and their stored runs: finding, computing, keeping and reading them."""

from funcspace.sweeps.catalogue import load_study
from funcspace.sweeps.checkpoints import checkpoint
from funcspace.sweeps.limits import LARGEST_ARRAY, MOST_STEPS, SEEDS
from funcspace.sweeps.loading import MissingRun, load_all
from funcspace.sweeps.runfile import Run
from funcspace.sweeps.runs import Runs
from funcspace.sweeps.sweep import Settings, Sweep, grid

__all__ = [
    "LARGEST_ARRAY",
    "MOST_STEPS",
    "SEEDS",
    "MissingRun",
    "Run",
    "Runs",
    "Settings",
    "Sweep",
    "checkpoint",
    "grid",
    "load_all",
    "load_study",
]
