"""Studies and their stored runs. A study file takes its types and usual limits from here."""

from funcspace.sweeps.limits import LARGEST_ARRAY, MOST_STEPS, SEEDS
from funcspace.sweeps.runfile import Run
from funcspace.sweeps.runs import Runs
from funcspace.sweeps.sweep import Settings

__all__ = ["LARGEST_ARRAY", "MOST_STEPS", "SEEDS", "Run", "Runs", "Settings"]
