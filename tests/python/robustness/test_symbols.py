"""What our libraries share with the others in a process."""

import subprocess
from pathlib import Path

import pytest

from torch_ocl import _C


@pytest.mark.launches_nothing
def test_no_other_release_of_fmt_can_replace_our_tables():
    extension = Path(_C.__file__)
    for library in (extension, extension.with_name("libtorch_ocl_core.so")):
        command = ["nm", "--dynamic", "--defined-only", "--demangle", library]
        symbols = subprocess.check_output(command, text=True).splitlines()
        names = [line.split(maxsplit=2)[2] for line in symbols]
        assert any(name.startswith("ocl::") for name in names)
        assert [name for name in names if name.startswith("fmt::")] == []
