import os
import signal
import subprocess
import sys

from faults import LAYER, run

WAITS = """
        x, large = torch.ones(64).ocl().neg(), torch.ones(1 << 18)
        on_device, event = large.ocl(), torch.ocl.Event()
        event.record()
        waits = [
            torch.ocl.synchronize,
            torch.ocl.current_stream().synchronize,
            event.synchronize,
            x.cpu,
            x[0].item,
            on_device.cpu,
            lambda: on_device.copy_(large),
            lambda: [x.neg() for _ in range(3000)],
        ]
"""


def test_a_signal_handler_interrupts_every_wait():
    code = """
        import signal
        signal.signal(signal.SIGALRM, signal.default_int_handler)
        for wait in waits:
            os.environ["LAYER_DEVICE"] = "stuck"
            signal.setitimer(signal.ITIMER_REAL, 0.1)
            with pytest.raises(KeyboardInterrupt):
                wait()
            del os.environ["LAYER_DEVICE"]
            assert x.tolist() == [-1] * 64
    """
    run(WAITS + code)


def test_a_handler_that_does_not_raise_lets_the_wait_go_on():
    code = """
        import signal
        signal.signal(signal.SIGALRM, lambda *_: os.environ.pop("LAYER_DEVICE"))
        os.environ["LAYER_DEVICE"] = "stuck"
        signal.setitimer(signal.ITIMER_REAL, 0.1)
        assert x.tolist() == [-1] * 64
    """
    run(WAITS + code)


def test_a_lost_device_is_an_error_for_good():
    code = """
        os.environ["LAYER_DEVICE"] = "lost"
        for wait in waits:
            with pytest.raises(RuntimeError, match="is lost: .* CL_OUT_OF_RESOURCES"):
                wait()
            os.environ.pop("LAYER_DEVICE", None)
        del waits, x, on_device
        torch.ocl.empty_cache()
    """
    run(WAITS + code)


def test_a_loss_that_the_driver_hides_is_found():
    code = """
        import time
        x, large = torch.ones(4).ocl(), torch.ones(1 << 18).ocl()
        assert x.tolist() == [1] * 4
        os.environ["LAYER_READS_ZEROS"] = "1"
        time.sleep(0.1)  # as a driver's timeout would
        for wait in (x.cpu, large.cpu, torch.ocl.synchronize):
            with pytest.raises(RuntimeError, match="is lost"):
                wait()
            os.environ.pop("LAYER_READS_ZEROS", None)
    """
    run(code, LAYER_DISGUISE="zink")


def start(code):
    return subprocess.Popen(
        [sys.executable, "-c", "import os, torch, torch_ocl\n" + code],
        env=os.environ | {"OPENCL_LAYERS": LAYER},
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    )


def test_ctrl_c_ends_a_script_whose_device_never_will():
    code = """x = torch.ones(2).ocl(); os.environ["LAYER_DEVICE"] = "stuck"
import signal, threading; signal.signal(signal.SIGINT, signal.default_int_handler)
threading.Timer(0.2, os.kill, (os.getpid(), signal.SIGINT)).start(); x.cpu()"""
    with start(code) as process:
        try:
            assert process.communicate(timeout=120)[1].endswith("KeyboardInterrupt\n")
        finally:
            process.kill()
    assert process.returncode == -signal.SIGINT


def test_exit_is_clean_with_work_queued():
    code = """x = torch.ones(1 << 20).ocl()
for stream in (None, torch.ocl.Stream()):
    with torch.ocl.stream(stream):
        kept = [x.neg().to("cpu", non_blocking=True) for _ in range(20)]"""
    with start(code) as process:
        assert process.communicate(timeout=120) == ("", "")
    assert process.returncode == 0


def test_exit_waits_until_autograd_has_dropped_its_tensors():
    # On a shared core an idle-class thread yields to the one that it wakes, and so drops last.
    code = """import time, weakref
core = {min(os.sched_getaffinity(0))}
def give_way(_):
    os.sched_setaffinity(0, core)
    os.sched_setscheduler(0, os.SCHED_IDLE, os.sched_param(0))
def linger(_):
    time.sleep(1)
    print("dropped")
x = torch.ones(2).ocl().requires_grad_()
x.register_hook(give_way)
os.sched_setaffinity(0, core)
watcher = weakref.ref(torch.autograd.grad(x.neg().sum(), x)[0], linger)
torch.set_grad_enabled(False)"""
    with start(code) as process:
        assert process.communicate(timeout=120) == ("dropped\n", "")
    assert process.returncode == 0


def test_a_queue_that_is_never_synchronised_stays_bounded():
    code = """
        x, index, event = torch.ones(64).ocl(), torch.tensor([1]).ocl(), torch.ocl.Event()
        most = 0
        for _ in range(4000):
            x.neg()[index].to("cpu", non_blocking=True)
            torch.ones(2).to("ocl", non_blocking=True)
            event.record()
            most = max(most, layer().live_references())
        assert most < 2048
    """
    run(code)


def test_threads_with_streams_of_their_own_train_at_once():
    code = """
        from concurrent.futures import ThreadPoolExecutor

        def descend(target):
            with torch.ocl.stream(torch.ocl.Stream()):
                x = torch.zeros(64).ocl().requires_grad_()
                for _ in range(30):
                    (gradient,) = torch.autograd.grad((x - target).square().sum(), x)
                    x = (x - gradient / 4).detach().requires_grad_()
                return x.tolist()

        with ThreadPoolExecutor(4) as pool:
            for target, reached in enumerate(pool.map(descend, range(4))):
                assert reached == pytest.approx([target] * 64)
    """
    run(code)
