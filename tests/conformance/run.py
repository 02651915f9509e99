"""Checks the ocl device against the CPU, on PyTorch's own test databases."""

import argparse
import fnmatch
import importlib
import json
import os
import sys
import time
import warnings
from pathlib import Path

import report
import torch
from supervisor import Supervisor
from trials import judge

ROOT = Path(__file__).parents[2]
SUITES = {
    "operator": "op_cases",
    "module": "module_cases",
    "optimizer": "optimizer_cases",
    "architecture": "architecture_cases",
    "sparse": "sparse_cases",
    "compiled": "compiled_cases",
    "export": "export_cases",
}
EAGER_SUITES = list(SUITES)[:-2]
DTYPES = ["float32", "float16", "bfloat16", "int64", "bool", "float64", "complex64"]
# The CPU runs no sample of a few cases. If that is so of many, the run itself is broken.
LEAST_TESTED = 0.95


def parse_arguments():
    parser = argparse.ArgumentParser(description=__doc__, fromfile_prefix_chars="@")
    add = parser.add_argument
    add("names", nargs="*", help="shell patterns, such as 'linalg.*'; a name takes in its variants")
    add("--dtype", action="append", help=f"may be repeated; default: {', '.join(DTYPES)}")
    add("--suite", action="append", choices=SUITES, help="may be repeated; default: the eager ones")
    add("--samples", type=int, help="the most samples for each check; default: all")
    add("--no-forms", action="store_true", help="leave out other layouts, in-place and out=")
    add("--shard", default="1/1", metavar="I/N", help="run the I-th of N parts")
    add("--results", type=Path, default=ROOT / "build/conformance.jsonl", help="a line a case")
    add("--resume", action="store_true", help="keep the results, and run the cases that they lack")
    add("--timeout", type=float, default=600, help="seconds after which a case counts as a crash")
    add("--faults", type=int, default=3, help="how many of a case's faults to print")
    add("--no-fallback", action="store_true", help="fail if a case falls back")
    add("--table", type=Path, help="write the operator table there, if no case was left out")
    return parser.parse_args()


def select_cases(options):
    dtypes = [getattr(torch, name) for name in options.dtype or DTYPES]
    cases = [
        case
        for suite in options.suite or EAGER_SUITES
        for case in importlib.import_module(SUITES[suite]).cases(dtypes, options)
    ]
    named = set()
    for pattern in options.names:
        patterns = pattern, f"{pattern}.*"
        found = {c.name for c in cases if any(fnmatch.fnmatchcase(c.name, p) for p in patterns)}
        if not found:
            sys.exit(f"No case of these suites and types is named {pattern}")
        named |= found
    part, parts = map(int, options.shard.split("/"))
    if not 1 <= part <= parts:
        sys.exit(f"There is no shard {options.shard}")
    return [case for case in cases if case.name in named or not named][part - 1 :: parts]


def load_results(path):
    # A run that was killed may have left half a line.
    lines = path.read_text().splitlines() if path.exists() else []
    records = [json.loads(line) for line in lines if line.endswith('"done": true}')]
    return {(r["suite"], r["name"], r["dtype"]): r for r in records}


def start_device():
    os.environ["TORCH_OCL_FALLBACK"] = "quiet"
    warnings.simplefilter("ignore")
    importlib.import_module("torch_ocl")


def describe_setup(options):
    device = torch.ocl.get_device_properties()
    extent = f"at most {options.samples} samples a check" if options.samples else "all samples"
    extent += ", in the plain form only" if options.no_forms else ""
    return (
        f"{device.name} ({device.platform} {device.driver_version}), "
        f"with torch {torch.__version__} and {extent}"
    )


def show(record, most_faults):
    fallbacks = " ".join(record.get("fallbacks", []))
    print(f"{report.outcome(record):9}{record['name']} {record['dtype']}", fallbacks, flush=True)
    if report.outcome(record) != "excepted":
        for fault in record["faults"][:most_faults]:
            print(f"    {fault}", flush=True)


def main():
    options = parse_arguments()
    torch.set_num_threads(1)  # a pool of threads would not survive the fork
    torch.cuda.is_available = lambda: False  # nor would CUDA, which the databases would start
    cases = select_cases(options)
    results = load_results(options.results) if options.resume else {}

    def work(number):
        return judge(cases[number]) | {"setup": describe_setup(options)}

    options.results.parent.mkdir(parents=True, exist_ok=True)
    with options.results.open("w") as log, Supervisor(start_device, work, options.timeout) as child:
        log.writelines(json.dumps(record) + "\n" for record in results.values())
        for number, case in enumerate(cases):
            if case.key in results:
                continue
            log.flush()
            started = time.monotonic()
            record = dict(zip(("suite", "name", "dtype"), case.key, strict=True)) | child.run(
                number
            )
            results[case.key] = record | {
                "seconds": round(time.monotonic() - started, 2),
                "done": True,
            }
            log.write(json.dumps(results[case.key]) + "\n")
            show(record, options.faults)

    records = [results[case.key] for case in cases]
    print("\n" + report.shares(records))
    if options.table and not (options.names or options.suite) and options.shard == "1/1":
        options.table.write_text(report.page(records))
    tested = sum(record["verdict"] != "untested" for record in records)
    if tested < max(LEAST_TESTED * len(records), 1):
        sys.exit(f"Only {tested} of {len(records)} cases were tested.")
    allowed = {"device", "excepted", "untested"} | (set() if options.no_fallback else {"fallback"})
    return any(report.outcome(record) not in allowed for record in records)


if __name__ == "__main__":
    sys.exit(main())
