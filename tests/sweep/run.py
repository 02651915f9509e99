"""Records the operator calls of full-size models, and checks each on the device against the CPU."""

import argparse
import collections
import concurrent.futures
import fnmatch
import hashlib
import json
import math
import os
import sys
import time
from pathlib import Path

import calls as recordings
import checking
import torch

from torch_ocl.cli.check.worker import Worker, WorkerError

BUILD = Path(__file__).parents[2] / "build"


def parse_arguments():
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("operators", nargs="*", help="shell patterns, such as 'convolution*'")
    add("--model", action="append", help="a shell pattern, such as 'timm.*'; may be repeated")
    add("--record", type=Path, metavar="FILE", help="only write the calls there")
    add("--calls", type=Path, metavar="FILE", help="check those calls; needs no model library")
    add("--most-work", type=float, default=math.inf, help="leave out calls with more work")
    add("--first", type=int, metavar="N", help="take the first N calls, which differ most")
    add("--workers", type=int, default=1, help="how many processes check calls at once")
    add("--seconds", type=float, default=math.inf, help="stop checking after that long")
    add("--timeout", type=float, default=600, help="seconds after which a call counts as failed")
    add("--results", type=Path, default=BUILD / "sweep.jsonl", help="a line for each call")
    add("--resume", action="store_true", help="keep the calls that were right, and run the others")
    return parser.parse_args()


def matches(name, patterns):
    return not patterns or any(fnmatch.fnmatchcase(name, pattern) for pattern in patterns)


def record(patterns):
    from models import MODELS
    from recording import calls_of, merge

    def calls_by_model():
        for name, build in MODELS.items():
            if matches(name, patterns):
                torch.manual_seed(0)
                with torch.device("meta"):
                    step = build()
                calls = calls_of(step)
                print(f"{name}: {len(calls)} calls", flush=True)
                yield name, calls

    return merge(calls_by_model())


def select(calls, options):
    chosen = [
        call
        for call in calls
        if matches(call["operator"].partition(".")[0], options.operators)
        and any(matches(model, options.model) for model in call["models"])
        and call["work"] <= options.most_work
    ]
    return recordings.in_covering_order(chosen)[: options.first]


def name_of(call):
    return hashlib.sha256(recordings.key_of(call).encode()).hexdigest()[:16]


def load_results(path):
    # A run that was killed may have left half a line.
    lines = path.read_text().splitlines() if path.exists() else []
    results = [json.loads(line) for line in lines if line.endswith("}")]
    return {result["call"]: result for result in results if result["verdict"] == "right"}


def check(calls, results, options):
    """Adds to `results`, and returns the device's name."""
    deadline = time.monotonic() + options.seconds
    waiting = collections.deque(call for call in calls if name_of(call) not in results)

    def judge(worker, call):
        started = time.monotonic()
        seconds = min(options.timeout, deadline - started)
        try:
            verdict, details = worker.call(checking.judge, call, seconds=seconds)
        except WorkerError as error:
            if time.monotonic() >= deadline:
                return
            verdict, details = "failed", str(error)
        if details:
            details = f"{recordings.describe(call)}: {details}"
            print(f"{verdict}: {details}", flush=True)
        result = {"call": name_of(call), "verdict": verdict, "details": details}
        results[result["call"]] = result | {"seconds": round(time.monotonic() - started, 2)}
        log.write(json.dumps(results[result["call"]]) + "\n")

    def serve(_):
        with Worker() as worker:
            device = worker.call(checking.device_name, seconds=options.timeout)
            while time.monotonic() < deadline:
                try:
                    call = waiting.popleft()
                except IndexError:
                    break
                judge(worker, call)
            return device

    options.results.parent.mkdir(parents=True, exist_ok=True)
    with (
        options.results.open("w", buffering=1) as log,
        concurrent.futures.ThreadPoolExecutor(options.workers) as threads,
    ):
        log.writelines(json.dumps(result) + "\n" for result in results.values())
        try:
            device, *_ = threads.map(serve, range(options.workers))
            return device
        finally:
            waiting.clear()


def count(calls):
    operators = {call["operator"] for call in calls}
    models = {model.partition("/")[0] for call in calls for model in call["models"]}
    return f"{len(calls)} calls of {len(operators)} operators in {len(models)} models"


def main():
    options = parse_arguments()
    recorded = recordings.load(options.calls) if options.calls else record(options.model)
    if options.record:
        recordings.save(recorded, options.record)
        print(f"Recorded {count(recorded)}.")
        return 0

    os.environ.setdefault("OMP_NUM_THREADS", str(max(os.cpu_count() // options.workers, 1)))
    calls = select(recorded, options)
    results = load_results(options.results) if options.resume else {}
    device = check(calls, results, options)
    checked = [call for call in calls if name_of(call) in results]
    verdicts = collections.Counter(results[name_of(call)]["verdict"] for call in checked)
    print(f"\n{device}\nRecorded: {count(recorded)}\nChosen:   {count(calls)}")
    print(f"Checked:  {count(checked)}")
    print(", ".join(f"{verdicts[it]} {it}" for it in ("right", "wrong", "failed", "untested")))
    return set(verdicts) != {"right"}


if __name__ == "__main__":
    sys.exit(main())
