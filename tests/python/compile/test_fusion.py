import pytest
import torch
import torch.nn.functional as F
from checks import SPECIAL, sample
from compiling import check_compiled

SUMS = {"rtol": 1e-4, "atol": 1e-4}


def test_rms_norm_with_a_residual_is_one_launch():
    def block(x, residual, weight):
        total = x + residual
        return F.rms_norm(total, weight.shape, weight, 1e-6), total

    check_compiled(block, sample(4, 9, 200), sample(4, 9, 200), sample(200), launches=1)


def test_masked_scaled_softmax_is_one_launch():
    def weights(scores, mask):
        return (scores * 0.125).masked_fill(mask, -torch.inf).softmax(-1)

    mask = torch.ones(33, 70, dtype=torch.bool).triu(1)
    check_compiled(weights, sample(2, 3, 33, 70), mask, launches=1)


@pytest.mark.parametrize("rows", [1, 70])
def test_linear_with_bias_and_gelu_is_one_launch(rows):
    def layer(x, weight, bias):
        return F.gelu(F.linear(x, weight, bias))

    check_compiled(layer, sample(2, rows, 48), sample(72, 48), sample(72), launches=1, **SUMS)


def test_a_permuting_copy_is_one_launch():
    x = sample(100, 32, 128, dtype=torch.float16)
    check_compiled(lambda x: x.permute(1, 0, 2).contiguous(), x, launches=1, rtol=0, atol=0)


def test_transposed_operands_go_through_tiles():
    def mixed(a, b, c, keep):
        return torch.where(keep.mT, a + b.mT.float(), c).contiguous()

    a, b, c = sample(2, 150, 70), sample(2, 70, 150, dtype=torch.bfloat16), sample(70)
    check_compiled(mixed, a, b, c, sample(2, 70, 150, dtype=torch.bool), launches=1)


def test_an_update_in_place_is_made_once_beside_a_transposed_operand():
    check_compiled(lambda a, b: a.add_(b.T), sample(150, 133), sample(133, 150))


def test_a_split_product_finishes_each_sum_once():
    def layer(x, weight, residual):
        y = x @ weight
        return y, (y * 0.1).tanh() + residual + torch.arange(8, device=x.device)

    check_compiled(layer, sample(8, 20_000), sample(20_000, 8), sample(8, 8), rtol=1e-4, atol=1e-3)


def _int8(x, levels, scales):
    return F.linear(x, levels.to(x.dtype) * scales[:, None])


def _int4(x, pairs, scales):
    levels = torch.stack([pairs >> 4, pairs & 15], -1).view(len(pairs), -1, 32)
    return F.linear(x, ((levels.to(x.dtype) - 8) * scales[..., None]).flatten(1))


@pytest.mark.parametrize("rows", [1, 40])
def test_dequantizing_fuses_into_the_product(rows):
    x = sample(rows, 128)
    check_compiled(_int8, x, sample(72, 128, dtype=torch.int8), sample(72), launches=1, **SUMS)
    pairs = torch.randint(256, (72, 64), dtype=torch.uint8)
    check_compiled(_int4, x, pairs, sample(72, 4), launches=1, **SUMS)


@pytest.mark.parametrize(("rows", "bits", "depth"), [(1, 4, 96), (40, 2, 96), (40, 4, 70)])
def test_packed_weights_are_read_in_runs_of_any_depth(rows, bits, depth):
    def project(x, packed, shifts, scales):
        levels = (packed.int()[..., None] >> shifts & 2**bits - 1).view(len(packed), 2, -1)
        return F.linear(x, (levels * scales[..., None]).flatten(1))

    packed = torch.randint(256, (24, depth * bits // 8), dtype=torch.uint8)
    shifts = torch.arange(0, 8, bits, dtype=torch.int32)
    check_compiled(project, sample(rows, depth), packed, shifts, sample(24, 2), launches=1, **SUMS)


@pytest.mark.parametrize(
    ("channels", "taps", "groups", "layout"),
    [
        (24, 1, 1, torch.channels_last),
        (16, 3, 1, torch.contiguous_format),
        (16, 3, 16, torch.contiguous_format),
        (16, 3, 16, torch.channels_last),
    ],
)
def test_an_epilogue_fuses_into_a_convolution(channels, taps, groups, layout):
    def block(x, weight, bias):
        y = F.conv2d(x, weight, bias, padding="same", groups=groups)
        return (y + x).relu().contiguous(memory_format=layout)

    x = sample(2, channels, 18, 35).contiguous(memory_format=layout)
    weight = sample(channels, channels // groups, taps, taps)
    check_compiled(block, x, weight, sample(channels), launches=1, **SUMS)


def test_convolutions_keep_channels_last_backward_and_transposed():
    def block(x, weight):
        return F.conv_transpose2d(F.conv2d(x, weight, stride=2).tanh(), weight, stride=2)

    x = sample(2, 5, 9, 11).contiguous(memory_format=torch.channels_last)
    check_compiled(block, x, sample(6, 5, 3, 3), grad=True, **SUMS)


@pytest.mark.parametrize("shape", [(3, 70_000), (70_000, 4)])
def test_long_rows_take_several_reductions(shape):
    def statistics(x):
        dim = x.shape.index(70_000)
        variance, mean = torch.var_mean(x, dim, keepdim=True)
        return (x - mean) / variance, x.argmax(dim), (x - mean).abs().sum(dim), x.amin(dim)

    check_compiled(statistics, sample(*shape), **SUMS)


def test_an_arg_maximum_counts_in_logical_order():
    check_compiled(lambda x: (x.permute(2, 0, 1).argmax(), x.mT.argmin()), sample(5, 6, 7))


def test_padding_concatenation_and_rolling():
    def shifted(x):
        halves = torch.cat([-x[..., 20:], x[..., :20]], -1)
        return F.pad(halves, (3, 2, 1, 0), value=7).roll(5, -1), F.pad(x, (2, 2), "reflect")

    check_compiled(shifted, sample(3, 5, 40), grad=True)


def test_gathers_and_scatters():
    def lookups(table, rows, x):
        found = F.embedding(rows, table) * 2
        return found, x.index_put((rows[:3],), found[:3]), x.index_add(0, rows, found)

    check_compiled(lookups, sample(9, 20), torch.tensor([4, 0, 8, 4, 1]), sample(9, 20), grad=True)


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.int8])
def test_narrow_types_add_at_their_indices(dtype):
    def sums(x, places):
        added = x.scatter_add(0, places, x)
        return added, x.scatter_reduce(0, places, x, "sum"), x.index_add(0, places, x)

    check_compiled(sums, torch.arange(6).to(dtype), torch.tensor([4, 0, 4, 4, 1, 0]))


def test_widened_integers_are_ordered_against_literals():
    def ordered(x):
        wide = x.long()
        return wide < 5, wide >= 0, wide.clamp(-2, 6), wide >> 63, wide.fmod(2)

    check_compiled(ordered, torch.tensor([-3, 0, 5, 7], dtype=torch.int32))


def test_many_operands_fit_the_parameters():
    def window(x):
        return sum(x[i : i + 9, j : j + 9] * (i - j) for i in range(7) for j in range(7))

    check_compiled(window, sample(15, 15), **SUMS)


def test_special_values_survive():
    def extremes(x):
        return x * 0.0, x.clamp(-1, 1), x.amax(), x.relu(), x // 0.3, x % -2, x.sign()

    check_compiled(extremes, torch.tensor(SPECIAL))


def test_ldexp_is_exact_over_the_whole_range():
    x = torch.tensor([1e-37, 3e38, 1.5, -1.5, 0, 3, 3, torch.inf])
    exponents = torch.tensor([240, -250, 127, 128, 999, 2**40, -(2**40), -999])
    expected = torch.ldexp(x.double(), exponents.clamp(-999, 999).double()).float()
    assert torch.equal(torch.compile(torch.ldexp)(x.to("ocl"), exponents.to("ocl")).cpu(), expected)


def test_a_cast_rounds():
    check_compiled(lambda x: (x.half().float() - x) * 1e4, sample(50), rtol=0, atol=0)
    check_compiled(lambda x: x.bfloat16().half(), sample(50), rtol=0, atol=0)
    check_compiled(lambda x: x.half().float(), torch.arange(2040, 2060), rtol=0, atol=0)


def test_indices_beyond_32_bits_are_exact():
    def squares(x):
        steps = torch.arange(len(x), device=x.device) * 100_003
        return steps * steps % 2**40 + x

    check_compiled(squares, sample(999, dtype=torch.int64))


def test_a_bad_index_raises_and_stores_nothing():
    @torch.compile
    def put(x, places):
        x[places] = 1.0

    memory = torch.zeros(12, device="ocl")
    with pytest.raises(RuntimeError, match=r"fused_index_.*index 7 is out of bounds"):  # noqa: PT012
        put(memory[:5], torch.tensor([1, 7, -1], device="ocl"))
        torch.ocl.synchronize()
    assert memory.nonzero().flatten().tolist() == [1, 4]


def test_only_a_real_division_by_zero_raises():
    padded = torch.compile(lambda x: F.pad(12 // x, (1, 1)))
    assert padded(torch.tensor([3, -5], device="ocl")).tolist() == [0, 4, -3, 0]
    with pytest.raises(RuntimeError, match="ZeroDivisionError"):
        padded(torch.tensor([3, 0], device="ocl")).cpu()


@pytest.mark.parametrize("sizes", [(64, 16, 1), (7, 100, 33)])
def test_small_kernels_of_different_sizes_share_a_launch(sizes):
    def updates(total, x, table, rows):
        return total.add_(1), x.sin(), table[rows] // 2

    first, second, third = sizes
    table, rows = torch.arange(9), torch.randint(9, (third,))
    check_compiled(updates, sample(first), sample(second), table, rows, launches=1)


def test_a_small_kernel_waits_for_what_it_reads_or_overwrites():
    def chain(x, y):
        sums = x[:5] + x[-5:]
        x.mul_(2)
        y[:5] = sums.flip(0)
        return x[1:] - x[:-1], y.roll(3), sums

    check_compiled(chain, sample(300), sample(40))


def test_draws_are_those_of_their_own_seed_in_a_shared_launch():
    def draws(x, y):
        return torch.rand_like(x), torch.randn_like(y)

    def drawn(size):
        torch.manual_seed(0)
        tensors = (torch.empty(it, device="ocl") for it in (64, size))
        return torch.compile(draws, dynamic=False)(*tensors)

    (first, second), (first_alone, second_alone) = drawn(256), drawn(1 << 15)
    torch.testing.assert_close((first, second), (first_alone, second_alone[:256]))
