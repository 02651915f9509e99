"""Calls functions in another process, since a driver may crash or hang."""

import multiprocessing
import os
import signal
from collections.abc import Callable
from multiprocessing.connection import Connection
from multiprocessing.process import BaseProcess
from typing import Any, TypeVar

Result = TypeVar("Result")

# A driver holds megabytes for each kernel that it has built, until the process ends.
CALLS_PER_PROCESS = 500


class WorkerError(RuntimeError):
    """The function raised, or its process died or gave no answer in time."""


def describe(error: Exception) -> str:
    first_line = str(error).strip().partition("\n")[0]
    return f"{type(error).__name__}: {first_line}"


def _serve(pipe: Connection) -> None:
    os.dup2(2, 1)  # some drivers print, and standard output is the caller's
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    while True:
        function, arguments = pipe.recv()
        try:
            pipe.send((function(*arguments), None))
        except Exception as error:
            pipe.send((None, describe(error)))


class Worker:
    """After any failure the next call gets a new process: the device may have been lost."""

    def __init__(self) -> None:
        self._process: BaseProcess | None = None
        self._calls = 0

    def __enter__(self) -> "Worker":
        return self

    def __exit__(self, *_: object) -> None:
        self._stop()

    def call(self, function: Callable[..., Result], *arguments: Any, seconds: float) -> Result:  # noqa: ANN401
        if self._process is None or self._calls == CALLS_PER_PROCESS:
            self._start()
        self._calls += 1
        result: Result
        try:
            self._pipe.send((function, arguments))
            if self._pipe.poll(seconds):
                result, failure = self._pipe.recv()
            else:
                failure = f"no answer in {seconds:.0f} s"
        except (EOFError, ConnectionError):
            status = self._stop(patience=seconds)
            ending = signal.strsignal(-status) if status < 0 else f"status {status}"
            failure = f"the process ended: {ending}"
        if failure is not None:
            self._stop()
            raise WorkerError(failure)
        return result

    def _start(self) -> None:
        self._stop()
        context = multiprocessing.get_context("spawn")  # drivers do not survive a fork
        self._pipe, theirs = context.Pipe()
        self._process = context.Process(target=_serve, args=(theirs,), daemon=True)
        self._process.start()
        theirs.close()
        self._calls = 0

    def _stop(self, patience: float = 0) -> int:
        process, self._process = self._process, None
        if process is None:
            return 0
        process.join(patience)
        process.kill()
        process.join(5)  # a process that waits for a hung GPU cannot be killed
        self._pipe.close()
        return process.exitcode or 0
