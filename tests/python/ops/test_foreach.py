import pytest
import torch
from checks import check, sample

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


def test_autograd_sees_an_update_in_place():
    x = torch.ones(3, device="ocl", requires_grad=True)
    loss = (x * x).sum()
    with torch.no_grad():
        torch._foreach_mul_([x], 2.0)
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        loss.backward()
