"""`torch-ocl compile` on a program that torch.export saved."""

import argparse
import zipfile
from pathlib import Path

import torch

from torch_ocl.exporting import export


def add_command(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", type=Path, help="from torch.export.save; it is code, so trust it")
    parser.add_argument(
        "-o", dest="output", type=Path, help="by default FILE with the ending .oclm"
    )
    parser.set_defaults(run=_compile)


def _compile(arguments: argparse.Namespace) -> None:
    source: Path = arguments.file
    output: Path = arguments.output or source.with_suffix(".oclm")
    with source.open("rb") as file:
        if not zipfile.is_zipfile(file):
            raise RuntimeError(f"{source} is not a file from torch.export.save, or is truncated")
    if output.exists() and output.samefile(source):
        raise RuntimeError(f"the output would replace {source}")
    try:
        program = torch.export.load(source)
    except Exception as error:  # a damaged archive raises errors of any kind
        raise RuntimeError(f"cannot load {source}: {error}") from error
    try:
        export(program, None, output)
    except ValueError as error:
        raise RuntimeError(str(error)) from error
