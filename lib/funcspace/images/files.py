"""Images from a file or a folder tree, one at a time, read with Pillow."""

import os
import re
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image, ImageFile, ImageOps, UnidentifiedImageError
from PIL.TiffImagePlugin import SAMPLEFORMAT

from funcspace.arrays import Array
from funcspace.images.pixels import MOST_PIXELS, Log, printable

# Raster formats only: for some others Pillow would start an outside program.
_FORMATS = {"AVIF", "BMP", "GIF", "ICO", "JPEG", "JPEG2000", "PCX", "PNG", "PPM", "QOI", "TIFF"}
_FORMATS |= {"TGA", "WEBP"}
# Most of these are TIFF inside, and Pillow would take the small preview for the photograph.
_RAW = {".arw", ".cr2", ".cr3", ".dng", ".nef", ".nrw", ".orf", ".pef", ".raf", ".rw2", ".srw"}
# Pictures that are not read must not pass for stray files.
_FOREIGN = _RAW | {".avif", ".dcm", ".dds", ".eps", ".exr", ".fits", ".hdr", ".heic", ".heif"}
_FOREIGN |= {".hif", ".jxl", ".psd", ".svg", ".xcf"}


def read_files(root: Path, log: Log, *, avoid: Path | None = None) -> Iterator[tuple[str, Array]]:
    """Every image under `root` but outside `avoid`, by name, with numbers in counting order."""
    known = {s: kind for s, kind in Image.registered_extensions().items() if kind in _FORMATS}
    formats = [kind for kind in Image.ID if kind in _FORMATS]
    if root.is_dir():
        paths = _walk(root, "", log, {avoid.resolve()} if avoid else set())
    else:
        paths = iter([(root, root.name)])
    scales: dict[str, str] = {}  # the first picture of each kind
    for path, name in paths:
        picture = path.suffix.lower() in known or path.suffix.lower() in _FOREIGN or path == root
        try:
            with warnings.catch_warnings(action="ignore"), _open(path, formats) as image:
                picture = True
                animated = getattr(image, "is_animated", False)
                low, pixels = _low_bytes(image.tile), _decode(image)
                if low:
                    with _open(path, formats) as again:
                        again.tile = low
                        pixels = pixels.astype(np.uint16) * 256 + _decode(again)
                scales.setdefault(_scale(image), name)
        except Exception as error:  # Pillow's decoders raise errors of many kinds on broken files.
            if picture or isinstance(error, PermissionError | Image.DecompressionBombError):
                log.add("unreadable", name, _reason(error))
            else:
                log.add("ignored", name)
            continue
        if {"stated", "unknown"} <= scales.keys():
            raise ValueError(
                f"{printable(scales['unknown'])} does not say which value is white, so it cannot "
                f"be measured with {printable(scales['stated'])}. Save it as a PNG, or as floats "
                "from 0 to 1, or measure such files on their own."
            )
        if animated:
            log.add("animated", name)
        yield name, pixels


def _walk(folder: Path, prefix: str, log: Log, seen: set[Path]) -> Iterator[tuple[Path, str]]:
    """Links are followed, but no folder is entered twice."""
    if folder.resolve() in seen:
        log.add("ignored", prefix, "the report's folder, or one that was already read")
        return
    seen.add(folder.resolve())
    try:
        names = sorted(os.listdir(folder), key=_counting_order)
    except OSError as error:
        log.add("unreadable", prefix or folder.name, _reason(error))
        return
    present = set(names)
    for name in names:
        if name.startswith(".") or name == "__MACOSX":
            log.add("ignored", prefix + name)
        elif _is_report_plot(name, present):
            log.add("ignored", prefix + name, "a plot of an earlier report")
        elif os.path.isdir(folder / name):
            yield from _walk(folder / name, f"{prefix}{name}/", log, seen)
        else:
            yield folder / name, prefix + name


def _counting_order(name: str) -> tuple[str, str]:
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), name), name


def _is_report_plot(name: str, names: set[str]) -> bool:
    """`funcspace run` and `funcspace patches` write STEM-1.png beside STEM.html and STEM.ipynb."""
    plot = re.fullmatch(r"(.+)-\d+\.png", name)
    return plot is not None and {f"{plot[1]}.html", f"{plot[1]}.ipynb"} <= names


@contextmanager
def _open(path: Path, formats: list[str]) -> Iterator[ImageFile.ImageFile]:
    if not path.is_file():
        raise ValueError("a broken link, or not a regular file")
    if path.suffix.lower() in _RAW:
        raise ValueError("a camera's raw file; export it as PNG or TIFF")
    # Given a name, Pillow maps an uncompressed TIFF into memory with its rotated width and height.
    with path.open("rb") as file, Image.open(file, formats=formats) as image:
        yield image


def _decode(image: Any) -> Array:
    if image.width * image.height > MOST_PIXELS:
        raise Image.DecompressionBombError
    if _is_misread(image):
        raise ValueError(f"a kind of {image.format} that Pillow misreads; save it as PNG or .npy")
    image.load()
    with suppress(Exception):  # Garbled EXIF tags leave the pixels as good as they were.
        ImageOps.exif_transpose(image, in_place=True)
    if image.mode.startswith("I;16"):  # Converting these to RGB would clip them at 255.
        return np.asarray(image)[..., None]
    if image.mode in {"I", "F"}:
        values, scale = np.asarray(image), 65535
        if image.mode == "I" and image.format != "TIFF":  # a 16-bit PNM
            scale = 1
        elif image.mode == "I" and image.tag_v2.get(SAMPLEFORMAT, (1,)) == (1,):  # unsigned
            values = values.view(np.uint32)
        return (values.astype(np.float32) * scale / 257)[..., None]
    mode = "RGBA" if image.has_transparency_data else "RGB"
    return np.asarray(image if image.mode == mode else image.convert(mode))


def _is_misread(image: Any) -> bool:
    """Pillow opens these with no error, and then garbles their bytes or drops their bands."""
    if image.format == "JPEG2000" and len(image.getbands()) > 1:  # Above 8 bits, white turns black.
        image.fp.seek(0)
        header = image.fp.read().partition(b"\xff\x4f\xff\x51")[2]
        return header[38] >= 8  # the first band's bits, less one
    if image.format != "TIFF":
        return False
    tags = image.tag_v2.named()
    planes = tags.get("PlanarConfiguration") == 2 and tags.get("SamplesPerPixel", 1) > 1
    return (
        (planes and (tags["BitsPerSample"][0] > 8 or image.mode == "L"))
        or (image.mode in {"I", "F"} and image.use_load_libtiff and image.tag_v2.prefix == b"MM")
        or (image.mode == "L" and tags.get("SampleFormat") == (2,))  # signed
    )


def _low_bytes(tiles: list[Any]) -> list[Any]:
    """Pillow keeps the high byte of 16-bit colour. Told the other byte order, it keeps the low."""
    swaps = {"B": "L", "L": "B", "N": "B" if sys.byteorder == "little" else "L"}
    swapped = []
    for tile in tiles:
        mode, *rest = tile.args if isinstance(tile.args, tuple) else [tile.args]
        if not re.fullmatch(r"RGB[AX]?;16[BLN]", str(mode)):
            return []
        mode = mode[:-1] + swaps[mode[-1]]
        swapped.append(tile._replace(args=(mode, *rest) if rest else mode))
    return swapped


def _scale(image: Image.Image) -> str:
    """Floats from 0 to 1 go with either kind: they may be dark pictures on an unknown scale."""
    if image.mode == "F":
        values = np.asarray(image)
        return "unknown" if (values < 0).any() or (values > 1).any() else "either"
    return "unknown" if image.mode == "I" and image.format == "TIFF" else "stated"


def _reason(error: Exception) -> str:
    if isinstance(error, UnidentifiedImageError):
        return "damaged, or in a format that Pillow does not read; save it as PNG"
    if isinstance(error, Image.DecompressionBombError):
        return f"over {MOST_PIXELS:,} pixels; cut it up or scale it down"
    return getattr(error, "strerror", None) or str(error) or type(error).__name__
