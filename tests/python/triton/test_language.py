"""One small kernel for each part of the language."""

import math

import pytest
import torch
import triton.language as tl
from checks import sample
from triton.language.extra import libdevice
from triton.tools.tensor_descriptor import TensorDescriptor

import triton


def run(kernel, *arguments, grid=(1,), **named):
    """Returns the tensors among the arguments, as they are afterwards."""
    moved = [it.to("ocl") if isinstance(it, torch.Tensor) else it for it in arguments]
    kernel[grid](*moved, **named)
    return [it.cpu() for it in moved if isinstance(it, torch.Tensor)]


def ints(*shape):
    return torch.randint(-99, 99, shape, dtype=torch.int32)


@pytest.mark.parametrize(("start", "divisor"), [(-48, 16), (-45, 7), (2**31 - 100, 48)])
def test_division_in_addresses(start, divisor):
    """Below zero and past the largest int32, what looks like a run is none."""

    @triton.jit
    def kernel(x, out, start, divisor):
        i = tl.arange(0, 1024)
        n = start + i
        near = tl.load(x + 64 + n % divisor) + tl.load(x + 64 + n % 16)
        tl.store(out + i, near + tl.load(x + 64 + n // 16 % 32))

    x = ints(128)
    n = (start + torch.arange(1024)).int()
    quotient = n.div(16, rounding_mode="trunc")
    expected = x[64 + n.fmod(divisor)] + x[64 + n.fmod(16)] + x[64 + quotient.fmod(32)]
    assert torch.equal(run(kernel, x, ints(1024), start, divisor)[1], expected)


def test_masked_gathers_and_scatters():
    @triton.jit
    def kernel(x, places, out):
        i = tl.arange(0, 256)
        j = tl.load(places + i)
        wild = tl.where(j % 3 == 0, j, 1 << 30)
        both = tl.load(x + wild, j % 3 == 0) + tl.load(x + i, i < 101, other=1000)
        tl.store(out + j, both // tl.load(x + i, i < 0, other=1), j != 5)

    x, places, out = ints(256), torch.randperm(256).int(), ints(256)
    expected = out.clone()
    expected[places] = x[places] * (places % 3 == 0) + x.where(torch.arange(256) < 101, 1000)
    expected[5] = out[5]
    assert torch.equal(run(kernel, x, places, out)[2], expected)


def test_pointers_through_loops_and_branches():
    @triton.jit
    def kernel(a, b, out, rounds):
        if tl.program_id(0) == 2:
            return
        i = tl.arange(0, 16)
        here, there = a + i, b + i
        if tl.program_id(0) == 1:
            here = b + 16 + i
        total = tl.zeros([16], tl.int32)
        while rounds > 0:
            total = 2 * total + tl.load(here)
            here, there = there, here + 16
            rounds -= 1
        tl.store(out + 16 * tl.program_id(0) + i, total)

    a, b, out = ints(3, 16), ints(3, 16), ints(3, 16)
    expected = torch.stack([4 * a[0] + 2 * b[0] + a[1], 4 * b[1] + 2 * b[0] + b[2], out[2]])
    assert torch.equal(run(kernel, a, b, out, 3, grid=(3,))[2], expected)


def test_pointers_as_integers_and_as_other_types():
    @triton.jit
    def kernel(octets, table, out, numbers):
        i = tl.arange(0, 256)
        words = (octets + 3).to(tl.pointer_type(tl.int32))
        tl.store(out + i, tl.load(words + i) + tl.load(tl.load(table).to(tl.pi32_t) + 4 + i))
        tl.store(numbers + i, (tl.load(numbers + i).to(tl.pi32_t) + 1).to(tl.int64))

    x, numbers = ints(260), ints(256).long()
    on_device = x.to("ocl")
    octets, table = on_device.view(torch.uint8)[1:], torch.tensor([on_device.data_ptr()])
    *_, out, moved = run(kernel, octets, table, ints(256), numbers)
    assert torch.equal(out, x[1:257] + x[4:])
    assert torch.equal(moved, numbers + 4)
    with pytest.raises(RuntimeError, match="a pointer leads into none of the kernel's tensors"):
        run(kernel, octets, table * 0, ints(256), numbers)


def test_a_program_sees_its_own_stores():
    @triton.jit
    def kernel(x):
        i = tl.arange(0, 512)
        for _ in range(3):
            tl.store(x + i, tl.load(x + 511 - i) + i)

    x = expected = ints(512)
    for _ in range(3):
        expected = expected.flip(0) + torch.arange(512)
    assert torch.equal(run(kernel, x)[0], expected)


@pytest.mark.parametrize("dtype", [torch.float32, torch.float16, torch.int8])
@pytest.mark.parametrize(("end", "shift"), [(2, 0), (3, 0), (11, 0), (12, 3)])
def test_loads_that_start_an_iteration_early(dtype, end, shift):
    """On a GPU they do, if a transposition sends them through local memory."""

    @triton.jit
    def kernel(x, out, end, shift: tl.constexpr):
        square = tl.arange(0, 32)[:, None] * 32 + tl.arange(0, 32)
        sums = tl.zeros([32, 32], tl.int32)
        place, gap = 0, 1
        for i in range(2, end, 3):
            block = tl.load(x + shift + place * 1024 + square, square < 1024 - shift * i, other=i)
            sums += (block + tl.trans(block)).to(tl.int32) * gap
            place, gap = place + gap, gap + i % 2
        tl.store(out + square, sums)

    x = (ints(8, 1024) // 2).to(dtype)
    expected, place, gap = torch.zeros(32, 32, dtype=torch.int32), 0, 1
    for i in range(2, end, 3):
        block = x.flatten()[shift + place * 1024 :][:1024].int()
        block = block.where(torch.arange(1024) < 1024 - shift * i, i).view(32, 32)
        expected += (block + block.T) * gap
        place, gap = place + gap, gap + i % 2
    assert torch.equal(run(kernel, x, ints(32, 32), end, shift)[1], expected)


def test_an_iteration_sees_the_stores_of_the_one_before():
    @triton.jit
    def kernel(x, count):
        square = tl.arange(0, 32)[:, None] * 32 + tl.arange(0, 32)
        for _ in range(count):
            block = tl.load(x + square)
            tl.store(x + square, block + 2 * tl.trans(block))

    x = expected = ints(32, 32)
    for _ in range(3):
        expected = expected + 2 * expected.T
    assert torch.equal(run(kernel, x, 3)[0], expected)


def test_descriptors():
    @triton.jit
    def kernel(source, out):
        target = tl.make_tensor_descriptor(out, [12, 20], [20, 1], [16, 16])
        target.store([0, 16 * tl.program_id(0)], source.load([-2, 16 * tl.program_id(0) + 8]))

    x, out = sample(9, 24), torch.zeros(13, 20, device="ocl")
    kernel[(2,)](TensorDescriptor.from_tensor(x.to("ocl"), [16, 16], padding="nan"), out)
    expected = torch.full((13, 20), torch.nan)
    expected[2:11, :16], expected[12] = x[:, 8:], 0
    torch.testing.assert_close(out.cpu(), expected, equal_nan=True, rtol=0, atol=0)


@triton.jit
def compose(scale, shift, next_scale, next_shift):
    return scale * next_scale, shift * next_scale + next_shift


@pytest.mark.parametrize(("axis", "reverse"), [(0, False), (1, True)])
def test_scans_and_reductions_of_two_operands(axis, reverse):
    @triton.jit
    def kernel(a, b, scanned, largest, axis: tl.constexpr, reverse: tl.constexpr):
        i = tl.arange(0, 8)[:, None] * 64 + tl.arange(0, 64)[None, :]
        x, y = tl.load(a + i), tl.load(b + i)
        tl.store(scanned + i, tl.associative_scan((x, y), axis, compose, reverse)[1])
        tl.store(largest + tl.arange(0, x.shape[1 - axis]), tl.argmax(y, axis))

    a, b = ints(8, 64), ints(8, 64)
    expected, state = torch.empty_like(b), 0
    for i in range(b.shape[axis])[:: -1 if reverse else 1]:
        state = expected.select(axis, i).copy_(state * a.select(axis, i) + b.select(axis, i))
    *_, scanned, largest = run(kernel, a, b, ints(8, 64), ints(b.shape[1 - axis]), axis, reverse)
    assert torch.equal(scanned, expected)
    assert torch.equal(largest, b.argmax(axis))


def test_rearranging():
    @triton.jit
    def kernel(x, out):
        i = tl.arange(0, 32)
        values = tl.load(x + i)
        even, odd = tl.split(values.reshape(16, 2))
        tl.store(out + i, tl.join(odd, even).reshape(4, 8).T.reshape(32))
        tl.store(out + 32 + i, tl.gather(values, values & 31, 0))
        tl.store(out + 64 + i, tl.histogram(values, 32))
        tl.store(out + 96 + tl.arange(0, 8), tl.sort(tl.load(x + tl.arange(0, 8))))

    x = ints(32) // 3
    parts = run(kernel, x, ints(104))[1].split(32)
    assert torch.equal(parts[0], x.view(16, 2).flip(1).reshape(4, 8).T.flatten())
    assert torch.equal(parts[1], x[x & 31])
    assert torch.equal(parts[2], x[(x >= 0) & (x < 32)].bincount(minlength=32))
    assert torch.equal(parts[3], x[:8].sort().values)


def test_atomics():
    @triton.jit
    def kernel(halves, largest, counter, tickets, lock, guarded):
        i, program = tl.arange(0, 8), tl.program_id(0)
        tl.atomic_add(halves + 1 + i % 3, 0.5, i < 7)
        tl.atomic_max(largest, (program * 7 % 10 - 20).to(tl.float32))
        tl.store(tickets + program * 8 + i, tl.atomic_add(counter, 8) + i)
        while tl.atomic_cas(lock, 0, 1) == 1:
            pass
        tl.store(guarded + i, tl.load(guarded + i) + i)
        tl.atomic_xchg(lock, 0)

    counter, tickets, lock, guarded = (torch.zeros(n, dtype=torch.int32) for n in (1, 80, 1, 8))
    floats = torch.zeros(5, dtype=torch.float16), torch.tensor([-99.0])
    results = run(kernel, *floats, counter, tickets, lock, guarded, grid=(10,))
    assert results[0].tolist() == [0, 15, 10, 10, 0]
    assert results[1].item() == -11
    assert sorted(results[3].tolist()) == list(range(80))
    assert results[5].tolist() == list(range(0, 80, 10))


def test_library_functions():
    @triton.jit
    def kernel(x, out):
        i = tl.arange(0, 64)
        v = tl.load(x + i)
        results = (
            libdevice.tanh(v), libdevice.erfinv(v / 9), libdevice.cbrt(v), libdevice.round(v),
            libdevice.ldexp(v, i - 32), libdevice.remainder(v, 0.75), libdevice.ilogb(v),
            libdevice.popc(i), libdevice.float2int_rd(v), libdevice.pow(v, i % 4),
            libdevice.cospi(v), libdevice.tgamma(v), libdevice.llrint(v),
        )  # fmt: skip
        for row in tl.static_range(len(results)):
            tl.store(out + 64 * row + i, results[row])

    x, i = torch.arange(-4.0625, 3.9, 0.125), torch.arange(64)
    x[:2] = torch.tensor([-2.5, 0.5])
    expected = [
        x.tanh(), (x / 9).erfinv(), x.sign() * x.abs() ** (1 / 3),
        x.sign() * (x.abs() + 0.5).floor(),
        x.ldexp(i - 32), x - (x / 0.75).round() * 0.75, x.frexp().exponent - 1,
        torch.tensor([n.bit_count() for n in range(64)]), x.floor(), x ** (i % 4),
        (x.double() * torch.pi).cos(), torch.tensor([math.gamma(v) for v in x.tolist()]), x.round(),
    ]  # fmt: skip
    torch.testing.assert_close(run(kernel, x, sample(13, 64))[1], torch.stack(expected).float())


@pytest.mark.parametrize(
    ("ours", "theirs"), [(tl.float8e4nv, torch.float8_e4m3fn), (tl.float8e5, torch.float8_e5m2)]
)
def test_eight_bit_floats(ours, theirs):
    @triton.jit
    def kernel(x, codes, decoded, dtype: tl.constexpr):
        i = tl.arange(0, 256)
        tl.store(codes + i, tl.load(x + i).to(dtype).to(tl.uint8, bitcast=True))
        tl.store(decoded + i, i.to(tl.uint8).to(dtype, bitcast=True).to(tl.float32))

    every = torch.arange(256).to(torch.uint8)
    values = every.view(theirs).float()
    ties = ((values + values.roll(1)) / 2).nan_to_num(0, 0, 0)
    _, codes, decoded = run(kernel, ties, every, sample(256), ours)
    assert torch.equal(codes, ties.to(theirs).view(torch.uint8))
    torch.testing.assert_close(decoded, values, equal_nan=True, rtol=0, atol=0)


def test_scaled_dot():
    @triton.jit
    def kernel(a, scales, b, out):
        i, k = tl.arange(0, 16)[:, None], tl.arange(0, 64)[:, None]
        packed = tl.load(a + i * 32 + tl.arange(0, 32)[None, :])
        powers = tl.load(scales + i * 2 + tl.arange(0, 2)[None, :])
        product = tl.dot_scaled(packed, powers, "e2m1", tl.load(b + k * 16 + i.T), None, "bf16")
        tl.store(out + i * 16 + i.T, product)

    a, scales = ints(16, 32).to(torch.uint8), (127 + ints(16, 2) % 3).to(torch.uint8)
    b = (ints(64, 16) % 5).bfloat16()
    sizes = torch.tensor([0, 0.5, 1, 1.5, 2, 3, 4, 6])
    left = torch.cat([sizes, -sizes])[torch.stack([a & 15, a >> 4], -1).view(16, 64).long()]
    left *= (2 ** (scales - 127.0)).repeat_interleave(32, 1)
    assert torch.equal(run(kernel, a, scales, b, sample(16, 16))[3], left @ b.float())


def test_assertions_and_printing(capfd):
    @triton.jit(debug=True)
    def kernel(x):
        values = tl.load(x + tl.arange(0, 2))
        tl.device_print("x", values)
        tl.device_assert(values < 5, "too large")

    run(kernel, torch.tensor([-3, 4]))
    lines = ["pid (0, 0, 0) idx (0) x: -3", "pid (0, 0, 0) idx (1) x: 4"]
    assert sorted(capfd.readouterr().out.splitlines()) == lines
    with pytest.raises(RuntimeError, match=r"test_language.py:\d+:\d+: too large"):
        run(kernel, torch.tensor([1, 5]))


def test_inline_assembly_is_refused():
    @triton.jit
    def kernel(x):
        tl.store(x, tl.inline_asm_elementwise("mov.b32 $0, 1;", "=r", [], tl.int32, True, 1))

    with pytest.raises(NotImplementedError, match=r"tt.elementwise_inline_asm.*inline assembly"):
        run(kernel, ints(1))
