"""Images from an .npy or .npz file, streamed so that the array is never in memory whole."""

import math
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import IO

import numpy as np

from funcspace.arrays import Array
from funcspace.images.pixels import MOST_PIXELS, printable

LAYOUTS = ("NHWC", "NCHW", "NHW", "HWCN", "HWN", "HWC", "CHW", "HW")
_CHANNELS = (1, 3, 4)
# Where the image number varies fastest, each group of images takes one pass over the file.
_GROUP_BYTES, MOST_INTERLEAVED_BYTES = 2**25, 10**9


def read_stack(path: Path, *, layout: str = "", key: str = "") -> Iterator[tuple[str, Array]]:
    """Every image of the array, channels last. Nothing is unpickled."""
    try:
        with path.open("rb") as file:
            zipped = file.read(2) == b"PK"
            file.seek(0)
            if zipped:
                with zipfile.ZipFile(file) as archive, archive.open(_member(archive, key)) as part:
                    yield from _images(part, layout)
            elif key:
                raise ValueError("it holds one unnamed array; leave out --key.")
            else:
                yield from _images(file, layout)
    except (zipfile.BadZipFile, zlib.error, EOFError) as error:
        problem = "the file is damaged or cut short; copy or save it again."
        raise ValueError(f"{printable(path.name)}: {problem}") from error
    except ValueError as error:
        raise ValueError(printable(f"{path.name}: {error}")) from error


def choose_layout(shape: tuple[int, ...], given: str = "") -> str:
    """The meaning of each axis: N images, Height, Width, Channels.

    >>> choose_layout((10, 3, 32, 32)), choose_layout((10, 28, 28)), choose_layout((48, 64, 3))
    ('NCHW', 'NHW', 'HWC')
    """
    fits = [
        layout
        for layout in LAYOUTS
        if len(layout) == len(shape) and ("C" not in layout or shape[layout.find("C")] in _CHANNELS)
    ]
    if not fits:
        raise ValueError(
            f"shape {shape} is not that of images with 1, 3 or 4 channels; reshape it to "
            "(images, height, width, channels)."
        )
    likely = [given.upper()] if given else [layout for layout in fits if _usual(layout, shape)]
    if len(likely) == 1 and likely[0] in fits:
        return likely[0]
    problem = f"does not fit the layout {given}" if given else "is ambiguous"
    flattened = " If each row is an image, reshape the array first." * (len(shape) == 2)
    raise ValueError(
        f"shape {shape} {problem}. Pass --layout {' or '.join(fits)} "
        f"(N images, Height, Width, Channels).{flattened}"
    )


def _usual(layout: str, shape: tuple[int, ...]) -> bool:
    """Whether people save arrays of this shape with this meaning."""
    match layout:
        case "NHW":
            return shape[2] not in _CHANNELS or shape[1] in _CHANNELS
        case "CHW":
            return shape[0] > 1
        case "HWN":
            # MATLAB's order. The first two axes could be a picture, and the last two are no square.
            first, last = (max(pair) / min(pair) for pair in (shape[:2], shape[1:]))
            picture = first == 1 or min(shape[:2]) >= 8 and first <= max(2, last)
            return shape[2] not in _CHANNELS and picture and last > 1
        case "HWCN":
            return min(shape[:2]) > 4
    return layout != "HW"


def _member(archive: zipfile.ZipFile, key: str) -> str:
    shapes = {}
    for name in archive.namelist():
        if name.endswith(".npy") and not name.startswith("__MACOSX"):
            with archive.open(name) as part:
                shapes[name.removesuffix(".npy")], _, _ = _header(part)
    stacks = [name for name, shape in shapes.items() if len(shape) >= 3]
    chosen = [key] * (key in shapes) if key else stacks or list(shapes)
    if len(chosen) != 1:
        held = ", ".join(f"{name} {shape}" for name, shape in shapes.items())
        raise ValueError(f"name the array of images with --key. It holds: {held or 'no array'}.")
    return f"{chosen[0]}.npy"


def _header(file: IO[bytes]) -> tuple[tuple[int, ...], bool, np.dtype]:
    """An array's shape, whether it is in Fortran order, and its type."""
    formats = np.lib.format
    try:
        old = formats.read_magic(file) == (1, 0)
        return (formats.read_array_header_1_0 if old else formats.read_array_header_2_0)(file)
    except Exception as error:  # numpy lets its tokenizer's and parser's errors through.
        raise ValueError("it is not a NumPy array; write it with numpy.save.") from error


def _images(file: IO[bytes], layout: str) -> Iterator[tuple[str, Array]]:
    shape, fortran, dtype = _header(file)
    if dtype.kind not in "biuf":
        raise ValueError(
            f"it holds {dtype}, not real numbers. Save one numeric array, or put images of "
            "different sizes in a folder."
        )
    if min(shape, default=1) < 1:
        raise ValueError(f"the array is empty: its shape is {shape}.")
    axes = choose_layout(shape, layout)
    if shape[axes.find("H")] * shape[axes.find("W")] > MOST_PIXELS:
        raise ValueError(f"its images have over {MOST_PIXELS:,} pixels; cut them up.")
    if fortran:
        axes, shape = axes[::-1], shape[::-1]
    sizes = dict(zip(axes, shape, strict=True))
    count = sizes.pop("N", 1)
    sizes.setdefault("C", 1)
    order, length = [list(sizes).index(axis) for axis in "HWC"], math.prod(sizes.values())
    if axes.endswith("N"):
        rows = _interleaved(file, dtype, count, length)
    else:
        rows = (_take(file, dtype, length) for _ in range(count))
    for number, row in enumerate(rows):
        yield f"image {number}", row.reshape(*sizes.values()).transpose(order)


def _interleaved(file: IO[bytes], dtype: np.dtype, count: int, length: int) -> Iterator[Array]:
    if count * length * dtype.itemsize > MOST_INTERLEAVED_BYTES:
        raise ValueError(
            f"over {MOST_INTERLEAVED_BYTES:,} bytes, each image must be stored in one piece. Put "
            "the images on the first axis, and save numpy.ascontiguousarray(images)."
        )
    start = file.tell()
    group = max(1, _GROUP_BYTES // (length * dtype.itemsize))
    step = max(1, 2**20 // (count * dtype.itemsize))
    for first in range(0, count, group):
        file.seek(start)
        images = np.empty((length, min(group, count - first)), dtype)
        for at in range(0, length, step):
            block = _take(file, dtype, min(step, length - at) * count).reshape(-1, count)
            images[at : at + step] = block[:, first : first + group]
        yield from (image.copy() for image in images.T)


def _take(file: IO[bytes], dtype: np.dtype, count: int) -> Array:
    content = file.read(count * dtype.itemsize)
    if len(content) < count * dtype.itemsize:
        raise EOFError
    return np.frombuffer(content, dtype)
