import pytest
import torch
from checks import check, needs_fp64, sample


def check_transform(transform, x):
    """An FFT's error is a few roundings of the spectrum's typical size, at any length."""
    expected = transform(x.to(torch.complex128 if x.is_complex() else torch.float64))
    actual = transform(x.to("ocl")).cpu()
    assert (actual.shape, actual.dtype) == (expected.shape, transform(x).dtype)
    assert (actual - expected).norm() <= 8 * torch.finfo(x.dtype).eps * expected.norm()


def signal(*shape, dtype=torch.complex64):
    return torch.randn(shape, dtype=dtype)


@pytest.mark.parametrize("length", [1, 2, 16, 105, 143, 67, 4096, 2**17, 30011])
def test_any_length(length):
    check_transform(torch.fft.fft, signal(length))
    check_transform(torch.fft.ifft, signal(length))


@pytest.mark.parametrize("length", [1, 2, 15, 48])
def test_real_signals(length):
    check_transform(lambda x: torch.fft.rfft(x, norm="ortho"), sample(length))
    check_transform(torch.fft.fft, sample(length))
    check_transform(lambda x: torch.fft.irfft(x, length), signal(length // 2 + 1))


@pytest.mark.parametrize(("shape", "dim"), [((11, 256), 1), ((256, 11), 0), ((3, 768), 1)], ids=str)
def test_lengths_with_a_factor_of_256(shape, dim):
    check_transform(lambda x: torch.fft.ifft(x, dim=dim), signal(*shape))
    check_transform(lambda x: torch.fft.rfft(x, dim=dim), sample(*shape))


def test_several_strided_dimensions():
    check_transform(lambda x: torch.fft.fftn(x[:, ::2], dim=(2, 0)), signal(16, 5, 3))
    check_transform(lambda x: torch.fft.irfft2(torch.fft.rfft2(x.mT)), sample(2, 16, 3))


@needs_fp64
def test_float64():
    check_transform(torch.fft.fft, signal(67, dtype=torch.complex128))


def test_gradient_of_a_spectrogram():
    def spectrogram(x, window):
        return torch.view_as_real(
            torch.stft(x, 16, window=window, center=False, return_complex=True)
        )

    check(spectrogram, sample(100), torch.hann_window(16), grad=True)
