"""Runs work in a child process, and starts another if that one dies, hangs or grows old."""

import multiprocessing
import traceback

# A driver holds megabytes for each kernel that it has built, until the process ends.
JOBS_PER_CHILD = 100


def _serve(pipe, start, work):
    start()
    while True:
        number = pipe.recv()
        try:
            pipe.send(work(number))
        except Exception:
            pipe.send({"verdict": "error", "faults": [traceback.format_exc(limit=-3)]})


class Supervisor:
    """The child is forked, which saves importing PyTorch's databases again. Drivers do not survive
    a fork, so only `start` and `work`, which run in the child, may load one."""

    def __init__(self, start, work, timeout):
        self._jobs = start, work
        self._timeout = timeout
        self._child = None
        self._jobs_given = 0

    def __enter__(self):
        return self

    def __exit__(self, *_):
        if self._child:
            self._stop()

    def run(self, number):
        if self._child and self._jobs_given == JOBS_PER_CHILD:
            self._stop()
        if not self._child:
            self._jobs_given = 0
            context = multiprocessing.get_context("fork")
            self._pipe, theirs = context.Pipe()
            self._child = context.Process(target=_serve, args=(theirs, *self._jobs), daemon=True)
            self._child.start()
            theirs.close()
        self._jobs_given += 1
        try:
            self._pipe.send(number)
            if self._pipe.poll(self._timeout):
                return self._pipe.recv()
            self._stop()
            fault = f"no answer in {self._timeout} s"
        except (EOFError, ConnectionError):
            self._child.join(self._timeout)
            fault = f"the process ended with status {self._stop()}"
        return {"verdict": "crash", "faults": [fault]}

    def _stop(self):
        child, self._child = self._child, None
        child.kill()
        child.join()
        return child.exitcode
