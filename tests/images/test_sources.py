"""Folders and arrays, as people save them, give the pixels that they show."""

import io
import os
import struct
import tracemalloc
import zipfile
import zlib

import numpy as np
import pytest
from PIL import Image

from funcspace.images import files, stacks
from funcspace.images.pixels import Log, colours, white_of
from funcspace.images.reservoir import Reservoir

STACK = np.random.default_rng(0).integers(256, size=(7, 6, 9, 3), dtype=np.uint8)
RGB, GREY = STACK[0], STACK[0, ..., 0]


def read(path):
    log = Log()
    found = {name: colours(x, white_of(x)) for name, x in files.read_files(path, log)}
    return found, {kind: entry["names"] for kind, entry in log.kinds.items() if entry["count"]}


def rotated():
    exif = Image.Exif()
    exif[274] = 6
    return Image.fromarray(np.rot90(RGB)), {"exif": exif}, RGB


def palette():
    image, table = Image.fromarray(GREY % 4), STACK[1, 0, :4]
    image.putpalette(table.tobytes())
    shown = np.where(GREY[..., None] % 4 == 2, 255, table[GREY % 4])
    return image, {"transparency": 2}, shown


def translucent():
    opacity = GREY[..., None] / 255
    return Image.fromarray(np.dstack([RGB, GREY])), {}, RGB * opacity + 255 * (1 - opacity)


SIXTEEN = GREY.astype(np.uint16) * 200 + 1
FILES = {
    "Été à l'île.PNG": (Image.fromarray(RGB), {}, RGB),
    "grey.bmp": (Image.fromarray(GREY), {}, GREY),
    "grey and alpha.png": (Image.fromarray(GREY).convert("LA"), {}, GREY),
    "bilevel.png": (Image.fromarray(GREY > 99), {}, 255 * (GREY > 99)),
    "rotated.png": rotated(),
    "rotated.tif": rotated(),
    "garbled tags.png": (Image.fromarray(RGB), {"exif": b"not any tags"}, RGB),
    "palette.png": palette(),
    "palette.gif": palette(),
    "translucent.png": translucent(),
    "cmyk.tiff": (Image.fromarray(RGB).convert("CMYK"), {}, RGB),
    "sixteen.png": (Image.fromarray(SIXTEEN), {}, SIXTEEN / 257),
    "sixteen.pgm": (Image.fromarray(SIXTEEN), {}, SIXTEEN / 257),
    "big-endian.tif": (Image.fromarray(SIXTEEN.astype(">u2")), {}, SIXTEEN / 257),
    "float.tif": (Image.fromarray(GREY / np.float32(255)), {}, GREY),
    "no extension": (Image.fromarray(RGB), {"format": "PNG"}, RGB),
    "really a png.jpg": (Image.fromarray(RGB), {"format": "PNG"}, RGB),
}


@pytest.mark.parametrize("name", FILES)
def test_a_file_gives_what_a_viewer_shows(tmp_path, name):
    image, options, shown = FILES[name]
    image.save(tmp_path / name, **options)
    expected = np.broadcast_to(np.atleast_3d(shown), RGB.shape)
    for path in (tmp_path, tmp_path / name):
        found, notes = read(path)
        np.testing.assert_allclose(found[name], expected, atol=1e-3)
        assert not notes


# What is stored, so that a viewer that obeys each EXIF orientation shows x.
STORED = {
    1: lambda x: x,
    2: np.fliplr,
    3: lambda x: np.rot90(x, 2),
    4: np.flipud,
    5: lambda x: x.swapaxes(0, 1),
    6: np.rot90,
    7: lambda x: np.rot90(x, 2).swapaxes(0, 1),
    8: lambda x: np.rot90(x, -1),
}


def deep_png(pixels):
    def chunk(body):
        return struct.pack(">I", len(body) - 4) + body + struct.pack(">I", zlib.crc32(body))

    rows = zlib.compress(b"".join(b"\0" + row.astype(">u2").tobytes() for row in pixels))
    head = struct.pack(">2I5B", *pixels.shape[1::-1], 16, 2, 0, 0, 0)
    return b"\x89PNG\r\n\x1a\n" + b"".join(map(chunk, [b"IHDR" + head, b"IDAT" + rows, b"IEND"]))


def deep_tiff(pixels, order, deflate, more=()):
    data = pixels.astype(f"{order}u2").tobytes()
    data, (height, width, _) = zlib.compress(data) if deflate else data, pixels.shape
    tags = {256: width, 257: height, 258: 16, 259: 8 if deflate else 1, 262: 2, 273: 0, 277: 3}
    tags |= {278: height, 279: len(data), **dict(more)}
    tags[273] = 14 + 12 * len(tags)
    entries = b"".join(struct.pack(f"{order}2HI2H", tag, 3, 1, tags[tag], 0) for tag in tags)
    head = {"<": b"II", ">": b"MM"}[order] + struct.pack(f"{order}HIH", 42, 8, len(tags))
    return head + entries + bytes(4) + data


def test_a_cameras_twelve_bits_survive_in_sixteen_bit_colour(tmp_path):
    pixels = np.random.default_rng(0).integers(4096, size=RGB.shape)
    (tmp_path / "a.png").write_bytes(deep_png(pixels))
    for k, (order, deflate) in enumerate([("<", False), (">", False), ("<", True), (">", True)]):
        (tmp_path / f"{k}.tif").write_bytes(deep_tiff(pixels, order, deflate))
    found, notes = read(tmp_path)
    assert len(found) == 5 and not notes
    for shown in found.values():
        np.testing.assert_allclose(shown, pixels / 257, rtol=1e-6)


@pytest.mark.parametrize(
    ("order", "deflate", "tags"),
    [
        ("<", False, {284: 2}),  # sixteen-bit colour, one plane after another
        (">", True, {262: 1, 277: 1, 339: 2}),  # signed, big-endian and compressed
        ("<", False, {258: 8, 262: 1, 277: 1, 339: 2}),  # signed bytes
    ],
)
def test_a_tiff_that_pillow_would_garble_is_named(tmp_path, order, deflate, tags):
    (tmp_path / "a.tif").write_bytes(deep_tiff(RGB, order, deflate, tags))
    found, notes = read(tmp_path)
    assert not found and "Pillow misreads" in notes["unreadable"]["a.tif"]


@pytest.mark.parametrize("mode", ["1", "L", "P", "I;16", "F", "RGB", "RGBA", "CMYK"])
@pytest.mark.parametrize("compression", ["raw", "tiff_lzw"])
def test_a_tiff_is_upright_in_every_orientation(tmp_path, mode, compression):
    pixels = np.uint8(255 * (GREY > 99)) if mode == "1" else GREY
    for orientation, store in STORED.items():
        image, exif = Image.fromarray(store(pixels)).convert(mode), Image.Exif()
        exif[274] = orientation
        image.save(tmp_path / f"{orientation}.tif", exif=exif, compression=compression)
    found, notes = read(tmp_path)
    assert len(found) == 8 and not notes and np.ptp(found["1.tif"])
    for pixels in found.values():
        np.testing.assert_array_equal(pixels, found["1.tif"])


@pytest.mark.parametrize("dtype", [np.float32, np.int32])
def test_a_tiff_whose_white_is_unknown_is_read_only_among_its_like(tmp_path, dtype):
    Image.fromarray(GREY.astype(dtype)).save(tmp_path / "scan.tif")
    Image.fromarray(np.zeros_like(GREY, np.float32)).save(tmp_path / "dark.tif")
    assert len(read(tmp_path)[0]) == 2
    Image.fromarray(RGB).save(tmp_path / "photo.png")
    with pytest.raises(ValueError, match="scan.tif does not say which value is white.* photo.png"):
        read(tmp_path)


def test_deep_colour_in_jpeg_2000_is_named_and_eight_bits_are_read(tmp_path):
    Image.fromarray(RGB).save(plain := tmp_path / "plain.j2k")
    deep = plain.read_bytes().replace(b"\x07\x01\x01" * 3, b"\x0f\x01\x01" * 3)
    (tmp_path / "deep.j2k").write_bytes(deep)
    found, notes = read(tmp_path)
    np.testing.assert_array_equal(found["plain.j2k"], RGB)
    assert "Pillow misreads" in notes["unreadable"]["deep.j2k"]


def test_unsigned_32_bit_values_keep_their_order(tmp_path):
    values = np.array([[1, 2**31 - 2**20, 2**31 + 2**20, 2**32 - 1]], "<u4")
    halves = values.view("<u2").reshape(1, 4, 2)
    (tmp_path / "a.tif").write_bytes(deep_tiff(halves, "<", False, {258: 32, 262: 1, 277: 1}))
    shown = read(tmp_path)[0]["a.tif"][..., 0]
    np.testing.assert_allclose(shown / shown[0, 0], values, rtol=1e-6)


def test_integer_and_float_scans_share_one_scale(tmp_path):
    for kind in "if":
        Image.fromarray(GREY.astype(f"{kind}4") - 99).save(tmp_path / f"{kind}.tif")
    np.testing.assert_array_equal(*read(tmp_path)[0].values())


def test_the_plots_of_earlier_reports_are_not_images_but_photos_beside_them_are(tmp_path):
    plots = ["_build/patches/your_images-1.png", "old/your_images-2.png", "theorem_4-10.png"]
    photos = ["cat-1.png", "old/dog.png"]
    for name in plots + photos:
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(RGB).save(tmp_path / name)
    for name in plots:
        for suffix in (".html", ".ipynb"):
            (tmp_path / (name.rpartition("-")[0] + suffix)).touch()
    (tmp_path / "cat.html").touch()
    found, notes = read(tmp_path)
    assert list(found) == photos
    assert all("earlier report" in notes["ignored"][name] for name in plots)


def test_every_file_of_an_untidy_folder_is_accounted_for(tmp_path, monkeypatch):
    image = Image.fromarray(RGB)
    for name in ["10.png", "9.png", "sub/deep/a.jpeg", ".cache/b.png", "__MACOSX/c.png", ".d.png"]:
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        image.save(tmp_path / name)
    image.save(tmp_path / "film.png", save_all=True, append_images=[Image.fromarray(STACK[1])])
    image.resize((20, 20)).save(tmp_path / "huge.png")
    monkeypatch.setattr(files, "MOST_PIXELS", 399)
    image.save(tmp_path / "preview.NEF", format="TIFF")
    for name in ["cut.png", "cut"]:
        (tmp_path / name).write_bytes((tmp_path / "9.png").read_bytes()[:-60])
    for name in ["empty.JPG", "phone.HEIC", "new\nline.png"]:
        (tmp_path / name).touch()
    (tmp_path / "notes.txt").write_text("BMW photos")
    (tmp_path / "gone.png").symlink_to("nowhere")
    (tmp_path / "self.png").symlink_to("self.png")
    (tmp_path / "sub/loop").symlink_to(tmp_path)
    os.mkfifo(tmp_path / "pipe")

    found, notes = read(tmp_path)
    assert list(found) == ["9.png", "10.png", "film.png", "sub/deep/a.jpeg"]
    np.testing.assert_array_equal(found["film.png"], RGB)
    assert list(notes["animated"]) == ["film.png"]
    stray = {".cache", ".d.png", "__MACOSX", "notes.txt", "pipe", "sub/loop/"}
    assert set(notes["ignored"]) == stray
    broken = {"cut.png", "empty.JPG", "phone.HEIC", r"new\nline.png", "gone.png", "self.png"}
    assert set(notes["unreadable"]) == broken | {"cut", "huge.png", "preview.NEF"}
    assert "over 399 pixels" in notes["unreadable"]["huge.png"]


@pytest.mark.parametrize("zipped", [False, True])
@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize(
    ("array", "layout", "expected"),
    [
        (STACK, "", STACK),
        (STACK.astype(">f8").transpose(0, 3, 1, 2), "", STACK),
        (STACK.transpose(1, 2, 3, 0), "hwcn", STACK),
        (STACK[..., 0], "", STACK[..., :1]),
        (STACK[:, None, ..., 0], "", STACK[..., :1]),
        (STACK[:, :3], "NHWC", STACK[:, :3]),
        (RGB, "", STACK[:1]),
        (RGB.transpose(2, 0, 1), "CHW", STACK[:1]),
        (GREY, "HW", STACK[:1, ..., :1]),
    ],
)
def test_an_array_gives_its_images(tmp_path, monkeypatch, array, layout, expected, order, zipped):
    monkeypatch.setattr(stacks, "_GROUP_BYTES", 500)
    array, path = np.asarray(array, order=order), tmp_path / ("a.npz" if zipped else "a.npy")
    (np.savez_compressed if zipped else np.save)(path, array)
    images = [pixels for _, pixels in stacks.read_stack(path, layout=layout)]
    np.testing.assert_array_equal(images, expected)


@pytest.mark.parametrize(
    "shape",
    [(64, 64, 100), (64, 64, 10), (112, 92, 400), (480, 640, 50), (32, 32, 3, 4)]
    + [(96, 128, 100), (128, 64, 100), (32, 128, 900), (96, 128, 3, 4)],
)
def test_a_shape_that_may_have_its_images_last_is_not_guessed(shape):
    with pytest.raises(ValueError, match="ambiguous.* or HWC?N"):
        stacks.choose_layout(shape)


def test_the_usual_shapes_need_no_layout():
    shapes = [(100, 64, 64), (64, 64, 64), (500, 48, 64), (900, 32, 128), (64, 64, 3), (8, 8, 8, 3)]
    assert list(map(stacks.choose_layout, shapes)) == ["NHW"] * 4 + ["HWC", "NHWC"]
    assert stacks.choose_layout((96, 128, 3, 100)) == "HWCN"


def test_labels_beside_the_images_need_no_key_and_two_stacks_do(tmp_path):
    path = tmp_path / "set.npz"
    np.savez(path, y=np.eye(7), names=np.array(["a", None]), x=STACK)
    assert len(list(stacks.read_stack(path))) == 7
    np.savez(path, train=STACK, test=STACK[:2])
    assert len(list(stacks.read_stack(path, key="test"))) == 2
    for key in ("", "tset"):
        with pytest.raises(ValueError, match=r"--key. It holds: train \(7, 6, 9, 3\), test"):
            list(stacks.read_stack(path, key=key))


def saved(array, save=np.save):
    save(file := io.BytesIO(), array)
    return file.getvalue()


def header_only(shape, fortran=False):
    fields = {"descr": "|u1", "fortran_order": fortran, "shape": shape}
    np.lib.format.write_array_header_1_0(file := io.BytesIO(), fields)
    return file.getvalue()


REFUSED = {
    "--layout NHWC or NCHW": header_only((9, 3, 8, 3)),
    "--layout NHW or HWN or CHW": header_only((3, 32, 32)),
    "--layout NHW or HWN ": header_only((28, 28, 1000)),
    "If each row is an image": header_only((100, 784)),
    "1, 3 or 4 channels": header_only((9, 8, 8, 5)),
    "is empty": header_only((0, 8, 8, 3)),
    "over 80,000,000 pixels": header_only((2, 10**5, 10**5, 3)),
    "ascontiguousarray": header_only((10**7, 32, 32, 3), fortran=True),
    "different sizes in a folder": saved(np.array([RGB, GREY[0]], dtype=object)),
    "complex128": saved(STACK * 1j),
    "cut short": saved(STACK)[:-1],
    "damaged": saved(STACK, np.savez)[:-30],
    "not a NumPy array": b"1,2,3\n",
}


@pytest.mark.parametrize("message", REFUSED)
def test_a_refusal_names_the_cause(tmp_path, message):
    (tmp_path / "a.npy").write_bytes(REFUSED[message])
    with pytest.raises(ValueError, match=f"a.npy: .*{message}"):
        list(stacks.read_stack(tmp_path / "a.npy"))


def test_a_compressed_array_is_never_in_memory_whole(tmp_path):
    archive = zipfile.ZipFile(tmp_path / "a.npz", "w", zipfile.ZIP_DEFLATED, compresslevel=1)
    with archive:
        archive.writestr("x.npy", header_only((400, 256, 256)) + bytes(400 * 256**2))
    tracemalloc.start()
    count = sum(1 for _ in stacks.read_stack(tmp_path / "a.npz"))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert count == 400
    assert peak < 16 * 256**2


def test_the_reservoir_is_uniform_and_bounded():
    counts = [30] * 1000 + [30_000] + [3000] * 10  # Three thirds, in very unequal portions.
    reservoir, start = Reservoir(3000, np.random.default_rng(0)), 0
    for count in counts:
        if len(chosen := reservoir.choose(count)):
            reservoir.add(start + chosen)
        assert sum(map(len, reservoir._rows)) <= 2.5 * 3000
        start += count
    sample = reservoir.sample()
    assert len(set(sample)) == 3000
    assert np.bincount(sample // 15_000) == pytest.approx(500, abs=4 * 500**0.5)
