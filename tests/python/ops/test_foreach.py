import pytest
import torch
from checks import SPECIAL, check, check_against_float64, sample

SHAPES = [(), (0,), (3,), (5, 7), (8193,), (20_000,)] * 7


def tensors(dtype=torch.float32):
    return [sample(*shape, dtype=dtype) for shape in SHAPES]


def test_many_tensors_take_few_launches():
    xs = [x.to("ocl") for x in tensors()]
    before = torch.ocl.launch_count()
    torch._foreach_mul_(xs, 2.0)
    assert torch.ocl.launch_count() - before == 2


def test_lists_scalars_and_lists_of_scalars():
    def step(xs, ys, zs):
        torch._foreach_addcdiv_(xs, ys, zs, [i / 7 for i in range(len(xs))])
        return torch._foreach_add(xs, ys, alpha=-0.5), torch._foreach_lerp(ys, zs, 0.25)

    check(step, tensors(), tensors(), [z.abs() + 1 for z in tensors()])
    check(lambda xs: torch._foreach_mul_(xs, 0.1), tensors(torch.bfloat16))


def test_unaligned_tensors_leave_their_neighbours_alone():
    check(lambda x: torch._foreach_mul_([x[1:6], x[7:9000]], 3.0), sample(9005))


@pytest.mark.parametrize(
    "second",
    [sample(4, 3).t(), sample(4), sample(3, 4, dtype=torch.int64)],
    ids=["strides", "sizes", "type"],
)
def test_other_lists_take_the_single_operator(second):
    check(lambda x, y: torch._foreach_add([x, x], [x, y]), sample(3, 4), second)


def test_a_tensor_that_is_listed_twice_is_updated_twice():
    check(lambda x, y: torch._foreach_add_([x, y, x], 1.5), sample(9000), sample(3))


def test_each_call_sees_what_earlier_calls_wrote():
    def chain(x, y, z):
        torch._foreach_add_([y, z], [x, y])
        torch._foreach_mul_([x[:5000], x[4000:]], 2.0)
        torch._foreach_mul_([z[7], y], z[7])
        torch._foreach_copy_([x, y], [y, x])

    check(chain, sample(9000), sample(9000), sample(9000))


def test_a_partial_overlap_within_a_call_is_refused():
    x = torch.ones(9, device="ocl")
    with pytest.raises(RuntimeError, match="refer to a single memory location"):
        torch._foreach_add_([x[1:]], [x[:-1]])


def test_shared_inputs_keep_the_fast_path():
    xs, shared = [x.to("ocl") for x in sample(5, 3)], sample(3).to("ocl")
    before = torch.ocl.launch_count()
    torch._foreach_add_(xs, [shared] * 5)
    torch._foreach_add_(xs, xs)
    assert torch.ocl.launch_count() - before == 2


def test_clipping_gradients():
    def clip(*gradients):
        parameters = [torch.zeros_like(gradient) for gradient in gradients]
        for parameter, gradient in zip(parameters, gradients, strict=True):
            parameter.grad = gradient
        return torch.nn.utils.clip_grad_norm_(parameters, 1.0)

    gradients = [x for x in tensors() if x.numel() > 0]
    check_against_float64(clip, *gradients)
    gradients = [x.to("ocl") for x in gradients]
    before = torch.ocl.launch_count()
    torch._foreach_norm(gradients)
    assert torch.ocl.launch_count() - before == 4


def test_powers_of_special_values():
    exponents = [0.5, -0.5, 2, 3, 0]
    check(lambda x: torch._foreach_pow([x] * len(exponents), exponents), torch.tensor(SPECIAL))


def test_largest_elements():
    xs = [sample(20_001) - 9, sample(3), torch.tensor([1.0, torch.nan, 2.0])]
    check(torch._foreach_max, xs)


def test_copies_convert():
    check(lambda xs, ys: torch._foreach_copy_(xs, ys), tensors(torch.bfloat16), tensors())


def test_autograd_sees_an_update_in_place():
    x = torch.ones(3, device="ocl", requires_grad=True)
    loss = (x * x).sum()
    with torch.no_grad():
        torch._foreach_mul_([x], 2.0)
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        loss.backward()
