"""The demo reads a user's IDX files, or says in a line what is wrong with them."""

import gzip
import math
import struct

import mnist
import pytest

IMAGES, LABELS = "t10k-images-idx3-ubyte", "t10k-labels-idx1-ubyte"


def idx(*shape, value=9):
    return struct.pack(f">3sB{len(shape)}I", b"\0\0\x08", len(shape), *shape) + bytes(
        [value] * math.prod(shape)
    )


@pytest.fixture
def folder(tmp_path):
    (tmp_path / f"{IMAGES}.gz").write_bytes(gzip.compress(idx(2, 28, 28, value=255)))
    (tmp_path / f"{LABELS}.gz").write_bytes(gzip.compress(idx(2)))
    return tmp_path


def test_good_files(folder):
    images, labels = mnist.load(folder, "t10k", None, "cpu")
    assert (images.shape, images.min(), labels.tolist()) == ((2, 1, 28, 28), 1, [9, 9])


@pytest.mark.parametrize(
    ("name", "contents", "message"),
    [
        (LABELS, idx(2, value=10), "from 0 to 9, but label 0 is 10"),
        (LABELS, idx(3), "2 images and 3 labels"),
        (LABELS, idx(2, 1), "its shape is"),
        (LABELS, idx(), "its shape is"),
        (LABELS, idx(0), "no items"),
        (LABELS, idx(2)[:6], "within its header"),
        (LABELS, b"9\r\n9\r\n", "does not start as an IDX file"),
        (IMAGES, idx(2, 28, 27), "its shape is"),
        (IMAGES, idx(2, 28, 28)[:-1], "1567 bytes"),
        (f"{LABELS}.gz", idx(2), "Not a gzipped file"),
        (f"{LABELS}.gz", gzip.compress(idx(2))[:-9], "ended before"),
        (f"{LABELS}.gz", gzip.compress(idx(2))[:10] + b"\xff" * 20, "while decompressing"),
    ],
    ids=lambda it: it if isinstance(it, str) else "",
)
def test_bad_files(folder, name, contents, message):
    (folder / name).write_bytes(contents)
    with pytest.raises(SystemExit, match=message):
        mnist.load(folder, "t10k", None, "cpu")


def test_a_missing_folder(folder):
    for missing in (folder / "absent", folder / f"{LABELS}.gz"):
        with pytest.raises(SystemExit, match="There is no"):
            mnist.load(missing, "t10k", None, "cpu")
