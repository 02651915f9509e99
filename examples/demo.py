"""Trains a CNN and translates a sentence on an OpenCL device."""

import argparse
import sys

import mnist
import translate

from torch_ocl import ocl


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="ocl")
    mnist.add_arguments(parser)
    translate.add_arguments(parser)
    arguments = parser.parse_args()
    try:
        device = ocl.get_device_properties(arguments.device)
    except (RuntimeError, ValueError) as error:
        sys.exit(str(error))

    print(f"Device: {device.name} ({device.platform} {device.driver_version})", flush=True)
    mnist.run(arguments)
    translate.run(arguments)
    print(f"CPU fallbacks: {sum(ocl.fallback_counts().values())}")
    print(f"Kernels compiled: {ocl.compile_count()}")


if __name__ == "__main__":
    main()
