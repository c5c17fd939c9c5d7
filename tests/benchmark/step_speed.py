"""The training step against an eager autograd loop and against the processor's dense limit."""

import copy
import multiprocessing
import resource
import statistics
import sys
import time
from contextlib import ExitStack
from functools import partial
from unittest import mock

import numpy as np
import torch
from matplotlib.cbook import get_sample_data
from PIL import Image

import funcspace as fs
from funcspace.kernels import compiled_descent, descent
from funcspace.kernels.compiled_descent import FIRST_TRIAL, SHORTEST_TRIAL
from funcspace.kernels.fused_step import FusedStep
from funcspace.kernels.threads import kernel_threads
from funcspace.stability.network import neuron_matrix
from funcspace.tasks import sphere
from funcspace.tasks.image_student import AS_CODED
from funcspace.tasks.labelled_images import teacher_task, windows
from funcspace.tasks.sphere import Task, network

M, WIDTH, LR, SHORT = 10, 1024, 0.4, 50
THREAD_COUNTS = sorted({1, torch.get_num_threads()})


def milliseconds(action, *, steps=1, repeats=5, summary=statistics.median):
    """The time of a step, after one call that is not timed."""
    action()
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        action()
        times.append(time.perf_counter() - start)
    return 1e3 * summary(times) / steps


def untrained(n, J):
    task = Task(n=n, d=J * M, seed=0)
    start = {"seed": 0, "d": task.d, "m": M, "width": WIDTH, "model": "shared", "readout": 1.0}
    return with_data(sphere.untrained(start), task)


def with_data(net, task):
    return net, torch.tensor(task.X).float(), torch.tensor(task.y).float()


def autograd_step(net, X, y):
    net = copy.deepcopy(net)
    patches, optimiser = net.patches(X), torch.optim.SGD(net.parameters(), lr=LR)

    def step():
        optimiser.zero_grad()
        output = torch.relu(patches @ net.W.T - net.b).mean(1) @ net.v + net.beta
        ((output - y).square().mean() / 2).backward()
        optimiser.step()

    return step


def dense_limit(n, J, m=M, size=2048):
    """Milliseconds for a step's 4nJK(m+1) operations at a large matrix product's best speed."""
    matrix = torch.randn(size, size)
    fastest = milliseconds(lambda: matrix @ matrix, repeats=20, summary=min)
    return fastest * 4 * n * J * WIDTH * (m + 1) / (2 * size**3)


def with_compilation(cost):
    """As if compiling cost that much: at 0 the kernels run however short the call, at inf never."""
    stack = ExitStack()
    stack.enter_context(mock.patch.object(descent, "COMPILATION", cost))
    stack.enter_context(mock.patch.object(compiled_descent, "REUSE_COMPILATION", cost))
    return stack


def against_autograd():
    """`fs.train`, set-up included, on runs too short for gate reuse."""
    rows, steps = [], SHORT
    for n, J in [(128, 10), (1024, 40)]:
        for threads in THREAD_COUNTS:
            torch.set_num_threads(threads)
            net, X, y = untrained(n, J)
            autograd, limit = milliseconds(autograd_step(net, X, y)), dense_limit(n, J)
            call = partial(fs.train, net, X, y, lr=LR, steps=steps)
            with with_compilation(np.inf):
                blocked = milliseconds(call, steps=steps, repeats=1)
            with with_compilation(0):
                ours = milliseconds(call, steps=steps)
            rows.append(
                {
                    "n": n,
                    "J": J,
                    "threads": threads,
                    "autograd ms": autograd,
                    "torch path ms": blocked,
                    "kernel ms": ours,
                    "times autograd": autograd / ours,
                    "% of dense limit": 100 * limit / ours,
                }
            )
    return rows


def against_plain(net, X, y, steps, clip=None):
    """`fs.train`, set-up included, and the step that evaluates every gate, in ms a step."""
    weights = neuron_matrix(net).numpy(), net.beta.item()
    fused = FusedStep(net.patches(X).numpy(), y.numpy(), *weights)
    with kernel_threads():
        plain = milliseconds(lambda: [fused.step(LR, 1.0) for _ in range(10)], steps=10)
    start = time.perf_counter()
    with with_compilation(0):
        fs.train(net, X, y, lr=LR, steps=steps, clip=clip)
    ours = 1e3 * (time.perf_counter() - start) / steps
    (J, m), K = net.fields.shape, len(net.v)
    shape = {"n": len(X), "J": J, "m": m, "K": K, "steps": steps}
    return shape | {"plain ms": plain, "train ms": ours, "speed-up": plain / ours}


def on_crops(n, side, stride, width):
    """A fresh network on noisily labelled 32 x 32 crops of Matplotlib's photograph."""
    photograph = Image.open(get_sample_data("grace_hopper.jpg", asfileobj=False)).reduce(4)
    crops = np.lib.stride_tricks.sliding_window_view(np.asarray(photograph), (32, 32, 3))
    settings = AS_CODED | {"n": n, "seed": 0, "test_size": 1}
    task = teacher_task(settings, crops.reshape(-1, 32, 32, 3))
    return with_data(fs.SharedNet(windows(32, side, stride), width, seed=0), task)


def gate_reuse():
    torch.set_num_threads(1)
    trial, rows = FIRST_TRIAL + SHORTEST_TRIAL, []
    for side in (3, 4):  # compiles the kernels
        against_plain(*on_crops(8, side, 1, 64), trial, clip=1.0)
    against_plain(*untrained(128, 40), trial)
    for n, J in [(128, 10), (128, 40), (512, 10), (512, 40), (1024, 40)]:
        [run] = fs.load_all("table1", n=n, d=J * M, seed=0)
        stored = with_data(network(run, J * M), Task.of(run.settings))
        rows.append({"start": "at the edge"} | against_plain(*stored, 1000))
    rows.append({"start": "fresh"} | against_plain(*untrained(512, 10), trial))
    on_images = {(256, 4, 2, 128): 2000, (256, 3, 1, 128): 2000, (64, 3, 1, 128): trial}
    for shape, steps in on_images.items():
        rows.append({"start": "fresh, images"} | against_plain(*on_crops(*shape), steps, clip=1.0))
    torch.set_num_threads(THREAD_COUNTS[-1])
    return rows


def _memory(n, steps):
    net, X, y = untrained(n, 40)
    with with_compilation(0):
        fs.train(net, X, y, lr=LR, steps=steps)
    fs.certify(net, X, y)
    # Linux counts kilobytes here, and macOS bytes.
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return {"n": n, "steps": steps, "peak MB": peak / (1e6 if sys.platform == "darwin" else 1e3)}


def growth_with_n():
    """Each size in a fresh process, forked from a small server, so that the peak is its own."""
    sizes = [(1024, SHORT), (10240, SHORT), (1024, 1000)]
    with multiprocessing.get_context("forkserver").Pool(1, maxtasksperchild=1) as pool:
        return pool.starmap(_memory, sizes, chunksize=1)
