"""The `torch-ocl` command."""

import argparse
import sys

from torch_ocl.cli import tune


def main() -> None:
    parser = argparse.ArgumentParser(prog="torch-ocl", description="PyTorch on any OpenCL device.")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    tune.add_command(commands.add_parser("tune", help=tune.__doc__, description=tune.__doc__))
    arguments = parser.parse_args()
    try:
        arguments.run(arguments)
    except RuntimeError as error:
        sys.exit(f"torch-ocl: {error}")
    except KeyboardInterrupt:
        sys.exit("\ntorch-ocl: interrupted")
