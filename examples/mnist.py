"""Trains a small convolutional network on MNIST-style images and prints its test accuracy."""

import argparse
import gzip
import math
import struct
import sys
import zlib
from pathlib import Path

import torch
import torch.nn.functional as F
from torch import nn
from tqdm import tqdm

import torch_ocl  # noqa: F401

# Where Debian's and Ubuntu's package dataset-fashion-mnist puts Zalando's Fashion-MNIST.
DEFAULT_DATA = Path("/usr/share/datasets/fashion-mnist")
CLASSES = 10


class Network(nn.Sequential):
    def __init__(self) -> None:
        def block(inputs: int, outputs: int) -> nn.Module:
            convolution = nn.Conv2d(inputs, outputs, 3, padding=1, bias=False)
            return nn.Sequential(convolution, nn.BatchNorm2d(outputs), nn.ReLU(), nn.MaxPool2d(2))

        super().__init__(
            block(1, 16),
            block(16, 32),
            nn.Flatten(),
            nn.Dropout(0.25),
            nn.Linear(32 * 7 * 7, 64),
            nn.ReLU(),
            nn.Linear(64, CLASSES),
        )


def read_idx(folder: Path, name: str, *item_shape: int) -> torch.Tensor:
    """Reads an IDX file of bytes, gzipped or not, that holds items of this shape."""
    plain, zipped = folder / name, folder / f"{name}.gz"
    try:
        data = plain.read_bytes() if plain.is_file() else gzip.decompress(zipped.read_bytes())
        if data[:3] != b"\0\0\x08":
            raise ValueError("it does not start as an IDX file of bytes does")
        if len(data) < 4 or len(data) < 4 + 4 * data[3]:
            raise ValueError("it ends within its header")
        shape = struct.unpack_from(f">{data[3]}I", data, 4)
        if not shape or shape[1:] != item_shape:
            raise ValueError(f"its shape is {shape}, and each item's should be {item_shape}")
        if shape[0] == 0:
            raise ValueError("it holds no items")
        body = data[4 + 4 * len(shape) :]
        if len(body) != math.prod(shape):
            raise ValueError(f"it has {len(body)} bytes for the shape {shape}")
    except (FileNotFoundError, NotADirectoryError):
        sys.exit(f"There is no {name}[.gz] in {folder}. Give --data a folder of MNIST's IDX files.")
    except (OSError, EOFError, ValueError, zlib.error) as error:
        sys.exit(f"Cannot read {name} in {folder}: {error}")
    return torch.frombuffer(bytearray(body), dtype=torch.uint8).view(shape)


def load(
    folder: Path, part: str, limit: int | None, device: str
) -> tuple[torch.Tensor, torch.Tensor]:
    images = read_idx(folder, f"{part}-images-idx3-ubyte", 28, 28)
    labels = read_idx(folder, f"{part}-labels-idx1-ubyte")
    if len(images) != len(labels):
        sys.exit(
            f"The {part} files in {folder} have {len(images)} images and {len(labels)} labels."
        )
    if (largest := int(labels.max())) >= CLASSES:
        sys.exit(
            f"The {part} labels in {folder} must be from 0 to {CLASSES - 1}, "
            f"but label {int(labels.argmax())} is {largest}."
        )
    return images[:limit].to(device).unsqueeze(1) / 255, labels[:limit].to(device).long()


def train(
    model: nn.Module, images: torch.Tensor, labels: torch.Tensor, epochs: int, batch_size: int
) -> None:
    optimizer = torch.optim.AdamW(model.parameters(), lr=2e-3)
    model.train()
    for epoch in range(1, epochs + 1):
        order = torch.randperm(len(images), device=images.device)
        progress = tqdm(order.split(batch_size), desc=f"Epoch {epoch}", unit="batch")
        for step, batch in enumerate(progress):
            optimizer.zero_grad()
            loss = F.cross_entropy(model(images[batch]), labels[batch])
            loss.backward()
            optimizer.step()
            if step % 20 == 0:  # reading the loss waits for the device
                progress.set_postfix(loss=f"{loss.item():.3f}")


@torch.no_grad()
def accuracy(
    model: nn.Module, images: torch.Tensor, labels: torch.Tensor, batch_size: int
) -> float:
    model.eval()
    guesses = torch.cat([model(batch).argmax(1) for batch in images.split(batch_size)])
    return (guesses == labels).float().mean().item()


def positive(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError("must be at least 1")
    return int(text)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--data", type=Path, default=DEFAULT_DATA, metavar="DIR", help="IDX files")
    parser.add_argument("--epochs", type=positive, default=1)
    parser.add_argument("--batch-size", type=positive, default=64)
    parser.add_argument("--limit", type=positive, metavar="N", help="use only the first N images")


def run(arguments: argparse.Namespace) -> None:
    torch.manual_seed(0)
    training = load(arguments.data, "train", arguments.limit, arguments.device)
    testing = load(arguments.data, "t10k", arguments.limit, arguments.device)
    model = Network().to(arguments.device)
    train(model, *training, arguments.epochs, arguments.batch_size)
    print(f"Test accuracy: {accuracy(model, *testing, arguments.batch_size):.1%}")


if __name__ == "__main__":
    command_line = argparse.ArgumentParser(description=__doc__)
    command_line.add_argument("--device", default="ocl")
    add_arguments(command_line)
    run(command_line.parse_args())
