import pytest
import torch
import torch.nn.functional as F
from checks import sample, settled_memory
from compiling import check_compiled, launches_of
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.utils.checkpoint import checkpoint

SUMS = {"rtol": 1e-4, "atol": 1e-4}
attend = F.scaled_dot_product_attention


def heads(length, count=4):
    return sample(2, length, count, 16).transpose(1, 2)


def peak_bytes(function, *arguments):
    function(*arguments)
    before = settled_memory()
    torch.ocl.reset_peak_memory_stats()
    function(*arguments)
    return torch.ocl.max_memory_allocated() - before


@pytest.mark.parametrize("dynamic", [False, True])
def test_results_and_gradients(dynamic):
    def variants(query, key, value, mask):
        return (
            attend(query, key, value, is_causal=True, enable_gqa=True).transpose(1, 2).flatten(2),
            attend(query[:, :2] * 2, key, value, mask, scale=0.3),
        )

    mask = (torch.rand(9, 11) < 0.7).index_fill(1, torch.tensor(0), True)
    tensors = heads(9), heads(11, 2), heads(11, 2), mask
    check_compiled(variants, *tensors, grad=True, options={"dynamic": dynamic}, **SUMS)


def test_what_the_kernels_do_not_take_is_composed():
    def others(query, bias):
        return attend(query, query, query, bias), attend(query[0], query[0], query[0])

    check_compiled(others, heads(5), sample(5, 5), grad=True, **SUMS)


@pytest.mark.parametrize("mode", [torch.enable_grad, torch.no_grad, torch.inference_mode])
def test_it_launches_what_eager_mode_does(mode):
    with mode():
        x = heads(40).to("ocl")
        compiled = torch.compile(lambda x: attend(x, x, x))
        compiled(x)
        assert launches_of(compiled, x) == launches_of(attend, x, x, x)


def test_repeated_key_heads_are_shared_and_not_copied():
    def repeated(x, dim):
        return x.unsqueeze(dim).expand(*x.shape[:dim], 2, *x.shape[dim:]).reshape(2, 4, -1, 16)

    def attend_to(key_dim, value_dim):
        return lambda q, k, v: attend(q, repeated(k, key_dim), repeated(v, value_dim))

    tensors = heads(3), heads(11, 2), heads(11, 2)
    eager = launches_of(lambda *x: attend(*x, enable_gqa=True), *(it.ocl() for it in tensors))
    check_compiled(attend_to(2, 2), *tensors, launches=eager, **SUMS)
    check_compiled(attend_to(2, 2), *tensors, grad=True, **SUMS)
    for dims in (1, 1), (2, 1):  # these put the copies in another order
        check_compiled(attend_to(*dims), *tensors, **SUMS)


@pytest.mark.usefixtures("steady_memory")
def test_training_stores_no_scores():
    length = 512
    compiled = torch.compile(lambda x: attend(x, x, x, dropout_p=0.1).square().sum())
    x = sample(1, 1, length, 16).to("ocl").requires_grad_()
    assert peak_bytes(lambda: compiled(x).backward()) < 4 * length**2


@pytest.mark.usefixtures("steady_memory")
def test_the_math_backend_can_be_asked_for():
    x = heads(40).to("ocl")
    with sdpa_kernel(SDPBackend.MATH):
        compiled = torch.compile(lambda x: attend(x, x, -x))
        assert peak_bytes(compiled, x) >= 2 * 4 * 40 * 40 * 4


@pytest.mark.parametrize("recomputes", [False, True])
def test_dropout_draws_anew_and_its_gradient_sees_the_same_mask(recomputes):
    def weights(query, identity):
        return attend(query, query, identity, dropout_p=0.25)

    def step(*tensors):
        return (
            checkpoint(weights, *tensors, use_reentrant=False) if recomputes else weights(*tensors)
        )

    compiled = torch.compile(step, fullgraph=True)
    query = torch.zeros(2, 3, 32, 16, device="ocl")
    identity = torch.eye(32).repeat(2, 3, 1, 1).to("ocl").requires_grad_()
    first, second = (compiled(query, identity) for _ in range(2))
    assert not torch.equal(first, second)
    assert abs((first == 0).float().mean().item() - 0.25) < 0.03
    torch.testing.assert_close(first.max().item(), 1 / 32 / 0.75)
    (gradient,) = torch.autograd.grad(first, identity, identity.detach())
    torch.testing.assert_close(gradient, first.mT)


def test_transforms_and_export_see_pytorchs_operators():
    def gradient(x):
        return torch.func.grad(lambda x: attend(x, x, x).square().sum())(x)

    check_compiled(gradient, heads(5), **SUMS)

    class Layer(torch.nn.Module):
        def forward(self, x):
            return attend(x, x, x)

    program = torch.export.export(Layer(), (heads(5).to("ocl"),)).run_decompositions()
    assert "ops.ocl" not in program.graph_module.code
