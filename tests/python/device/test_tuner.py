import os
import subprocess
import sys

MULTIPLY = """
    a = torch.randint(-3, 4, (131, 139)).float()
    assert torch.equal((a.ocl() @ a.ocl().T).cpu(), a @ a.T)
    """


def command(folder, *arguments):
    environment = os.environ | {"TORCH_OCL_TUNING_DIR": str(folder), "TORCH_OCL_LOG": "devices"}
    return subprocess.run(
        [sys.executable, *arguments], env=environment, capture_output=True, text=True, timeout=600
    )


def multiply(folder):
    done = command(folder, "-c", "import torch, torch_ocl\nif True:" + MULTIPLY)
    assert done.returncode == 0, done.stderr
    return done.stderr


def test_results_are_stored_used_and_reset(tmp_path):
    done = command(tmp_path, "-m", "torch_ocl", "tune", "--only", "products")
    assert done.returncode == 0, done.stderr
    assert "[" + "#" * 30 + "]" in done.stderr
    assert "GFLOP/s" in done.stdout
    assert "rejected" not in done.stdout
    [stored] = tmp_path.iterdir()
    assert f"is tuned by {stored}" in multiply(tmp_path)

    stored.write_text(stored.read_text()[:-9])
    assert "it is cut short" in multiply(tmp_path)

    assert command(tmp_path, "-m", "torch_ocl", "tune", "--reset").returncode == 0
    assert not stored.exists()


def test_a_missing_device_is_an_error(tmp_path):
    done = command(tmp_path, "-m", "torch_ocl", "tune", "--device", "99")
    assert done.returncode == 1
    assert "99" in done.stderr
    assert "Traceback" not in done.stderr
