import itertools

import pytest
import torch
from checks import same_layout, sample
from torch._subclasses import FakeTensorMode

from torch_ocl import repack_int4

# Rows, depth and columns that are ragged for each schedule. Up to 32 rows are few.
FEW, MANY = 7, 45
DEPTH, COLUMNS = 4352, 72


def pairs_of(levels):
    return (levels[:, ::2] << 4 | levels[:, 1::2]).to(torch.uint8)


def assert_product(actual, x, weights):
    """Within a few steps of its type, relative to the largest element."""
    expected = x.double() @ weights.T
    assert (actual.dtype, actual.shape) == (x.dtype, expected.shape)
    steps = 32 if x.dtype == torch.float32 else 1
    limit = steps * torch.finfo(x.dtype).eps * expected.abs().max()
    assert (actual.cpu().double() - expected).abs().max() <= limit


def check_int4(x, group_size, tiles=8, place=lambda packed: packed):
    levels = torch.randint(16, (COLUMNS, x.shape[1]))
    scales = sample(COLUMNS, x.shape[1] // group_size, 2, dtype=x.dtype).transpose(0, 1)
    scale, zero = scales.double().repeat_interleave(group_size, 0).permute(2, 1, 0)
    packed = place(torch._convert_weight_to_int4pack(pairs_of(levels).to("ocl"), tiles))
    actual = torch._weight_int4pack_mm(
        same_layout(x, "ocl"), packed, group_size, same_layout(scales, "ocl")
    )
    assert_product(actual, x, (levels - 8) * scale + zero)


def check_int8(x, levels):
    scales = sample(len(levels), dtype=x.dtype) / 64
    actual = torch._weight_int8pack_mm(*(same_layout(t, "ocl") for t in (x, levels, scales)))
    assert_product(actual, x, levels * scales.double()[:, None])


def int8_levels(*shape):
    return torch.randint(-128, 128, shape, dtype=torch.int8)


@pytest.mark.parametrize(
    ("rows", "dtype", "group_size"),
    [
        (1, torch.float32, 32),
        (1, torch.bfloat16, 128),
        (2, torch.float16, 256),
        (FEW, torch.bfloat16, 64),
        (MANY, torch.float32, 32),
        (MANY, torch.bfloat16, 128),
    ],
)
def test_int4(rows, dtype, group_size):
    # With a mean, so that a bias left in the levels would not cancel.
    check_int4(sample(rows, DEPTH, dtype=dtype) + 1, group_size)


@pytest.mark.parametrize(
    ("rows", "dtype"), [(1, torch.float32), (FEW, torch.bfloat16), (MANY, torch.float32)]
)
def test_int4_keeps_an_infinite_activation(rows, dtype):
    levels = torch.randint(16, (COLUMNS, DEPTH))
    scales = torch.tensor([1, 0.5], dtype=dtype).repeat(DEPTH // 32, COLUMNS, 1)
    x = sample(rows, DEPTH, dtype=dtype)
    x[-1, 77] = torch.inf
    packed = torch._convert_weight_to_int4pack(pairs_of(levels).ocl(), 8)
    actual = torch._weight_int4pack_mm(x.ocl(), packed, 32, scales.ocl()).cpu()
    assert torch.equal(actual[-1], ((levels[:, 77] - 7.5) * torch.inf).to(dtype))
    assert actual[:-1].isfinite().all()


def test_int4_at_any_offset():
    def shifted(packed):
        return torch.cat([packed.flatten()[:1], packed.flatten()])[1:].view(packed.shape)

    x = sample(1, 193)[:, 1::2]
    check_int4(x, 32, tiles=2)
    check_int4(x, 32, tiles=2, place=shifted)


@pytest.mark.parametrize(
    ("rows", "dtype"), [(1, torch.float16), (FEW, torch.float32), (MANY, torch.bfloat16)]
)
def test_int8(rows, dtype):
    check_int8(sample(rows, 2064, dtype=dtype), int8_levels(37, 2080)[:, 16:])


def test_int8_in_any_layout():
    check_int8(sample(3, 45), int8_levels(37, 45))
    check_int8(sample(3, 48), int8_levels(48, 36).T)


def test_the_packed_layout_never_changes():
    pairs = torch.arange(9 * 32).view(9, 32).to(torch.uint8)
    packed = torch._convert_weight_to_int4pack(pairs.to("ocl"), 4).cpu()
    assert (packed.dtype, packed.shape) == (torch.int32, (2, 1, 8, 8))
    assert packed.flatten()[:2].tolist() == [0x03020100, 0x07060504]
    padded = torch.cat([pairs, torch.zeros(7, 32, dtype=torch.uint8)])
    assert torch.equal(packed.view(torch.uint8).view(16, 32), padded)


def packed_as_in_release_0_1(levels, tiles):
    return pairs_of(levels).view(torch.int32).view(len(levels) // 8, -1, 32, tiles // 2)


def packed_as_on_cuda(levels, tiles):
    """A word at a time: lane 4 * row + c holds weights 2c and 2c + 1 of each 8 in a run of 32."""
    packed = torch.zeros(len(levels) // 8, levels.shape[1] // (16 * tiles), 32, tiles // 2).long()
    for lane, word, field in itertools.product(range(32), range(tiles // 2), range(8)):
        first = 32 * word + 2 * (lane % 4) + 8 * (field % 4) + field // 4
        packed[:, :, lane, word] |= levels[lane // 4 :: 8, first :: 16 * tiles] << 4 * field
    return packed.int()


@pytest.mark.parametrize(
    ("packed_by", "pack"),
    [("cuda", packed_as_on_cuda), ("torch-ocl 0.1", packed_as_in_release_0_1)],
)
def test_other_layouts_are_refused_until_they_are_repacked(packed_by, pack):
    # At a depth of 256 or 1024, many a shape would be the same in both layouts.
    for tiles, depth in [(2, 256), (4, 64), (8, 1024)]:
        levels = torch.randint(16, (24, depth))
        foreign = pack(levels, tiles)
        x, scales = sample(1, depth).ocl(), sample(depth // 32, 24, 2).ocl()
        with pytest.raises(RuntimeError, match=r"torch_ocl\.repack_int4"):
            torch._weight_int4pack_mm(x, foreign.ocl(), 32, scales)
        ours = torch._convert_weight_to_int4pack(pairs_of(levels).ocl(), tiles)
        with pytest.raises(RuntimeError, match="must match"):
            ours.copy_(foreign)  # as load_state_dict would
        assert torch.equal(repack_int4(foreign, packed_by=packed_by), ours.cpu())
        experts = repack_int4(foreign.expand(2, *foreign.shape), packed_by=packed_by)
        assert torch.equal(experts, ours.cpu().expand(2, *ours.shape))
    assert torch.equal(repack_int4(foreign.ocl(), packed_by=packed_by).cpu(), ours.cpu())


def test_repacking_refuses_what_it_cannot_convert():
    foreign = torch.zeros(1, 1, 32, 1, dtype=torch.int32)
    for message, packed, packed_by in [
        ("packed_by must be", foreign, "rocm"),
        ("Expected int32", foreign.long(), "cuda"),
        ("Expected int32", foreign[0], "cuda"),
        ("already", repack_int4(foreign, packed_by="cuda"), "cuda"),
    ]:
        with pytest.raises(ValueError, match=message):
            repack_int4(packed, packed_by=packed_by)


def test_fake_tensors_have_the_real_shapes():
    def shapes(pairs, x, scales):
        packed = torch._convert_weight_to_int4pack(pairs, 2)
        return packed.shape, packed.dtype, torch._weight_int4pack_mm(x, packed, 32, scales).shape

    real = [it.ocl() for it in (torch.ones(9, 32).byte(), sample(1, 64), sample(2, 16, 2))]
    expected = shapes(*real)
    with FakeTensorMode() as mode:
        assert shapes(*map(mode.from_tensor, real)) == expected
        elsewhere = torch.empty(16, 32, dtype=torch.uint8, device="meta")
        assert torch._convert_weight_to_int4pack(elsewhere, 2).shape == (2, 2, 32, 1)


def test_int4_means_what_it_does_on_the_cpu():
    levels, x, scales = torch.randint(16, (16, 64)), sample(1, 64), sample(2, 16, 2)
    for_cpu = torch._convert_weight_to_int4pack_for_cpu(levels.int(), 2)
    packed = torch._convert_weight_to_int4pack(pairs_of(levels).to("ocl"), 2)
    actual = torch._weight_int4pack_mm(x.to("ocl"), packed, 32, scales.to("ocl"))
    expected = torch._weight_int4pack_mm_for_cpu(x, for_cpu, 32, scales)
    torch.testing.assert_close(actual.cpu(), expected, rtol=0, atol=2e-4)


@pytest.mark.usefixtures("steady_memory")
def test_weights_are_not_expanded():
    packed = torch.zeros(256, 1, 8, 64, dtype=torch.int32, device="ocl")
    scales = torch.zeros(16, 2048, 2, device="ocl")
    x = torch.zeros(1, 512, device="ocl")
    torch.ocl.reset_peak_memory_stats()
    torch._weight_int4pack_mm(x, packed, 32, scales)
    assert torch.ocl.max_memory_allocated() - torch.ocl.memory_allocated() < packed.nbytes / 4


@pytest.mark.parametrize(("rows", "depth", "columns"), [(0, 16, 3), (2, 0, 3), (2, 16, 0)])
def test_empty(rows, depth, columns):
    tensors = sample(rows, depth), int8_levels(columns, depth), sample(columns)
    out = torch._weight_int8pack_mm(*(t.to("ocl") for t in tensors))
    assert torch.equal(out.cpu(), torch.zeros(rows, columns))


def test_bad_arguments_are_errors():
    def zeros(*shape, dtype=torch.float32):
        return torch.zeros(shape, dtype=dtype).to("ocl")

    pack, int4 = torch._convert_weight_to_int4pack, torch._weight_int4pack_mm
    int8 = torch._weight_int8pack_mm
    pairs, levels = zeros(8, 32, dtype=torch.uint8), zeros(8, 64, dtype=torch.int8)
    x, packed, scales = zeros(1, 64), pack(pairs, 2), zeros(2, 8, 2)
    for message, function, *arguments in [
        ("uint8", pack, levels, 2),
        ("2, 4 or 8", pack, pairs, 3),
        ("multiple of innerKTiles", pack, pairs, 8),
        ("result of _convert", int4, x, pairs, 32, scales),
        ("weights take 64", int4, zeros(1, 32), packed, 32, scales),
        ("qGroupSize must be", int4, x, packed, 16, scales),
        ("multiple of qGroupSize", int4, x, packed, 128, scales),
        (r"size \[1, 8, 2\]", int4, x, packed, 64, scales),
        ("same device", int4, x, packed, 32, scales.cpu()),
        ("int8 weights", int8, x, pairs, zeros(8)),
        ("x to be float32", int8, levels, levels, zeros(8)),
        ("8 scales", int8, x, levels, zeros(7)),
    ]:
        with pytest.raises(RuntimeError, match=message):
            function(*arguments)
