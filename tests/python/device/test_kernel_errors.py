"""A kernel's error is raised by a later call: in which thread, as what, and to what harm."""

import os
import pickle
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import safetensors.torch
import torch


def ones():
    return torch.ones(4).ocl()


def look_up(index):
    return ones()[torch.tensor([index]).ocl()]


def raises(index):
    return pytest.raises(RuntimeError, match=f"index {index} is out of bounds")


@pytest.fixture
def other_thread():
    """Calls a function on a thread that stays alive."""
    with ThreadPoolExecutor(1) as pool:
        yield lambda function, *arguments: pool.submit(function, *arguments).result()


def test_it_does_not_pass_for_the_end_of_a_sequence():
    class Rows:
        def __getitem__(self, i):
            return look_up(i).item()

    with raises(4):
        list(Rows())


def test_another_thread_neither_takes_nor_gets_it(other_thread):
    shared, wrong = ones(), look_up(7)
    assert other_thread(lambda: shared.tolist() + look_up(1).tolist()) == [1] * 5
    other_thread(torch.ocl.synchronize)
    other_thread(lambda: torch.ocl.current_stream().record_event().synchronize())
    with raises(7):
        wrong.item()


def test_each_thread_gets_its_own(other_thread):
    other_thread(look_up, 7)
    look_up(8)
    with raises(8):
        torch.ocl.synchronize()
    assert look_up(0).item() == 1
    with raises(7):
        other_thread(torch.ocl.synchronize)
    assert other_thread(lambda: look_up(0).item()) == 1


def test_whoever_uses_a_pools_result_gets_it_too(other_thread):
    written = ones()
    for work in (
        lambda: look_up(7),
        lambda: written.index_put_([torch.tensor([7]).ocl()], torch.tensor(2.0).ocl()),
    ):
        result = other_thread(work)
        with raises(7):
            result.neg().cpu()
        assert other_thread(look_up, 0).item() == 1
        with raises(7):
            other_thread(torch.ocl.synchronize)


def test_it_outlives_its_thread():
    for index in range(10, 30):
        thread = threading.Thread(target=look_up, args=[index])
        thread.start()
        thread.join()
        with raises(index):
            ones().cpu()


def test_a_backward_pass_reports_to_its_caller(other_thread):
    x, threads = ones().requires_grad_(), []

    def hook(_gradient):
        threads.append(threading.current_thread())
        look_up(7)

    x.register_hook(hook)
    loss = x.sum()
    other_thread(loss.backward)
    assert threads[0] not in (threading.current_thread(), other_thread(threading.current_thread))
    torch.ocl.synchronize()
    with raises(7):
        other_thread(torch.ocl.synchronize)


def into_file(write, mode="wb"):
    def save(tensor, path):
        with open(path, mode) as file:
            write(tensor, file)

    return save


def save_traced(tensor, path):
    layer = torch.nn.Linear(4, 1)
    layer.register_buffer("kept", tensor)
    torch.jit._script.script(layer).save(path)


WRITERS = {
    "torch": torch.save,
    "torch's old format": lambda x, path: torch.save(x, path, _use_new_zipfile_serialization=False),
    "torch, opened": into_file(torch.save),
    "torch.jit": save_traced,
    "safetensors": lambda x, path: safetensors.torch.save_file({"x": x}, path),
    "pickle": into_file(pickle.dump),
    "numpy": into_file(lambda x, file: np.save(file, x.cpu())),
    "text": into_file(lambda x, file: print(x, file=file), "w"),
}


@pytest.mark.filterwarnings("ignore:.*torch.jit")
@pytest.mark.parametrize("writer", WRITERS)
def test_it_is_raised_before_a_checkpoint_is_overwritten(writer, tmp_path):
    path = tmp_path / "checkpoint"
    WRITERS[writer](ones(), str(path))
    good, wrong = path.read_bytes(), look_up(7)
    with raises(7):
        WRITERS[writer](wrong, str(path))
    assert path.read_bytes() == good
    WRITERS[writer](ones().neg(), str(path))
    assert path.read_bytes() != good


def test_a_thread_that_saves_in_the_background_spares_the_checkpoint(other_thread, tmp_path):
    path = tmp_path / "checkpoint"
    path.write_text("good")
    with raises(7):
        other_thread(torch.save, look_up(7), path)
    assert path.read_text() == "good"
    with raises(7):
        torch.ocl.synchronize()


def test_a_file_that_loses_nothing_opens_as_ever(tmp_path):
    look_up(7)
    for mode in "wa":
        with open(tmp_path / "log", mode) as file:
            file.write(mode)
    assert (tmp_path / "log").read_text() == "wa"
    with open(os.devnull, "w"), raises(7):
        torch.ocl.synchronize()


def test_a_program_that_never_sees_it_fails():
    code = "import torch, torch_ocl; torch.ones(4).ocl()[torch.tensor([7]).ocl()]; print('end')"
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, timeout=300)
    assert (done.returncode, done.stdout) == (1, "end\n")
    assert "index 7 is out of bounds" in done.stderr
