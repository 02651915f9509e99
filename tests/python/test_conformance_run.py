"""The conformance run must be able to fail."""

import os
import subprocess
import sys
import textwrap

import pytest
import torch
from checks import counted_fallbacks
from trials import Case, Trial, judge

X = torch.tensor([1.0, 2.0, 1e6])


def verdict(on_cpu, on_device, **options):
    def run(place):
        return (on_cpu if place.device == "cpu" else on_device)(place(X))

    with counted_fallbacks():
        return judge(Case("operator", "", X.dtype, lambda: [Trial("", run, **options)]))["verdict"]


def refuse(_):
    raise ValueError("refused")


@pytest.mark.parametrize(
    ("on_device", "expected"),
    [
        (lambda x: x, "device"),
        (lambda x: x * x[0].to(torch.float8_e5m2).float(), "fallback"),
        (lambda x: x.cpu() + torch.tensor([1e-4, 0, 0]), "wrong"),
        (lambda x: x.cpu() * torch.nan, "wrong"),
        (lambda x: x.cpu().double(), "wrong"),
        (lambda x: x[:2], "wrong"),
        (refuse, "error"),
    ],
)
def test_verdicts(on_device, expected):
    assert verdict(lambda x: x, on_device, elementwise=True) == expected


def test_an_error_input_must_raise_the_cpus_error():
    raises = ValueError, "refused"
    assert verdict(refuse, lambda x: x, raises=raises) == "wrong"
    assert verdict(refuse, lambda x: x[9], raises=raises) == "error"


def run_beside_the_harness(code):
    """In a process that has loaded no driver, and so may fork."""
    folder = os.path.dirname(sys.modules["trials"].__file__)
    command = [sys.executable, "-c", textwrap.dedent(code)]
    return subprocess.check_output(command, cwd=folder, text=True).split()


def test_the_run_outlives_a_crash_and_a_hang():
    printed = run_beside_the_harness("""
        import os, time
        from supervisor import Supervisor
        jobs = [lambda: os._exit(3), lambda: time.sleep(600), lambda: {"verdict": "device"}]
        with Supervisor(lambda: None, lambda number: jobs[number](), timeout=3) as child:
            print(*(child.run(number)["verdict"] for number in range(3)))
    """)
    assert printed == ["crash", "crash", "device"]


def test_the_child_is_replaced_before_it_holds_too_many_kernels():
    printed = run_beside_the_harness("""
        import collections, os
        from supervisor import JOBS_PER_CHILD, Supervisor
        with Supervisor(lambda: None, lambda _: os.getpid(), timeout=60) as child:
            jobs = collections.Counter(child.run(0) for _ in range(2 * JOBS_PER_CHILD))
        print(*(count / JOBS_PER_CHILD for count in jobs.values()))
    """)
    assert printed == ["1.0", "1.0"]
