import pytest
import safetensors.torch
import torch

pytestmark = pytest.mark.launches_nothing


@pytest.fixture
def file(tmp_path):
    tensors = {"a": torch.arange(12.0).view(3, 4).bfloat16(), "b": torch.tensor([True])}
    safetensors.torch.save_file(
        {name: it.to("ocl") for name, it in tensors.items()}, tmp_path / "f", {"by": "test"}
    )
    return tmp_path / "f", tensors


@pytest.mark.parametrize("device", ["ocl", "ocl:0", 0, torch.device("ocl"), "cpu"], ids=repr)
def test_loading(file, device):
    path, tensors = file
    expected = {name: tensor.to(device) for name, tensor in tensors.items()}
    torch.testing.assert_close(safetensors.torch.load_file(path, device=device), expected)
    with safetensors.safe_open(path, "pt", device=device) as opened:
        assert isinstance(opened, safetensors.safe_open)
        assert (opened.keys(), opened.metadata()) == (["a", "b"], {"by": "test"})
        assert opened.get_slice("a").get_shape() == [3, 4]
        torch.testing.assert_close(opened.get_slice("a")[1:, :2], expected["a"][1:, :2])


def test_the_librarys_errors_stay(file):
    with pytest.raises(safetensors.SafetensorError, match="device nonsense is invalid"):
        safetensors.safe_open(file[0], "pt", "nonsense")
