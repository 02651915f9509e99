import pytest
import torch
from checks import check, sample


def contiguous(x):
    return x.contiguous()


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
@pytest.mark.parametrize("shape", [(128, 128), (131, 197), (1031, 65), (71, 1033)])
def test_large_transposes(shape, dtype):
    check(contiguous, sample(*shape, dtype=dtype).t(), rtol=0, atol=0)


@pytest.mark.parametrize("channels", [3, 19, 70])
def test_to_and_from_channels_last(channels):
    images = sample(3, channels, 45, 47)
    check(lambda x: x.contiguous(memory_format=torch.channels_last), images)
    check(contiguous, images.contiguous(memory_format=torch.channels_last))


def test_transposing_between_gapped_views_leaves_the_gaps_alone():
    def copy(to, source):
        to[:, 1:, 2:-3, 5:-1].copy_(source[1:, 2:, 3:].mT.unsqueeze(1))

    check(copy, sample(2, 4, 72, 51), sample(3, 47, 70))


@pytest.mark.parametrize("dim", [0, 1, 2])
def test_cat_of_many_pieces(dim):
    def piece(length):
        return sample(*(length if d == dim else 3 + d for d in range(3)))

    small = [piece(length) for length in [1, 0, 7, 2, 33] * 6]
    check(lambda xs: torch.cat(xs, dim), [*small, piece(30_000), piece(6).mT.contiguous().mT])
    small = [x.to("ocl") for x in small]
    before = torch.ocl.launch_count()
    torch.cat(small, dim)
    assert torch.ocl.launch_count() - before == 2
