"""The `torch-ocl` command."""

import argparse
import sys

from torch_ocl.cli import cache, chat, check, compile_program, devices, doctor, tune


def main(native_commands: dict[str, str], compiles_program: bool) -> None:
    """The native commands are another program's, and are only listed here."""
    parser = argparse.ArgumentParser(prog="torch-ocl", description="PyTorch on any OpenCL device.")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for module in (chat, devices, doctor, check, tune, cache):
        name = module.__name__.rpartition(".")[2]
        module.add_command(
            commands.add_parser(name, help=module.__doc__, description=module.__doc__)
        )
    for name, summary in native_commands.items():
        native = commands.add_parser(name, help=summary)
        if name == "compile" and compiles_program:
            compile_program.add_command(native)
    arguments = parser.parse_args()
    try:
        arguments.run(arguments)
    except (RuntimeError, OSError) as error:
        sys.exit(f"torch-ocl: {error}")
    except KeyboardInterrupt:
        sys.exit("\ntorch-ocl: interrupted")
