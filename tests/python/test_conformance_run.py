"""The conformance run must be able to fail."""

import os
import subprocess
import sys
import textwrap

import pytest
import torch
from checks import counted_fallbacks
from exceptions import reason_for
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
        (lambda x: x * x[0].to(torch.float8_e5m2).abs().float(), "fallback"),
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


@pytest.mark.parametrize(
    ("factor", "is_excepted"), [(1.01, True), (1.1, False), (torch.nan, False)]
)
def test_an_exception_covers_errors_up_to_its_size(factor, is_excepted):
    def run(place):
        return place(X).cpu() * (1 if place.device == "cpu" else factor)

    record = judge(Case("operator", "", X.dtype, lambda: [Trial("", run)]))
    assert record["verdict"] == "wrong"
    assert bool(reason_for(record | {"name": "special.i1e", "dtype": "float16"})) == is_excepted


@pytest.mark.parametrize(
    ("fault", "is_excepted"), [("error input 1: raised IndexError", True), ("other", False)]
)
def test_an_exception_covers_only_its_own_error(fault, is_excepted):
    record = {"name": "narrow_copy", "dtype": "bool", "verdict": "error", "faults": [fault]}
    assert bool(reason_for(record)) == is_excepted


def test_a_run_that_tests_too_little_fails(tmp_path):
    code = f"""
        import pytest, run, sys, trials
        sys.argv[1:] = ["--results", {str(tmp_path / "results")!r}]
        run.select_cases = lambda _: [trials.Case("operator", "add", "float32", list)]
        with pytest.raises(SystemExit) as ending:
            run.main()
        print(ending.value)
    """
    assert " ".join(run_beside_the_harness(code)).endswith("Only 0 of 1 cases were tested.")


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
