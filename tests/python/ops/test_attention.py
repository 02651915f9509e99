import functools

import pytest
import torch
import torch.nn.functional as F
from checks import check, check_against_float64, needs_fp64, run_on, sample
from torch.nn.attention import SDPBackend, sdpa_kernel


def attention(query, key, value, mask=None, **options):
    """On the CPU this is PyTorch's composition, which is the definition."""
    backend = SDPBackend.MATH if query.is_cpu else SDPBackend.FLASH_ATTENTION
    with sdpa_kernel(backend):
        return F.scaled_dot_product_attention(query, key, value, mask, **options)


def inputs(queries, keys, width=24, value_width=None, heads=(2, 2), dtype=torch.float32):
    return (
        sample(2, queries, heads[0], width, dtype=dtype).transpose(1, 2),
        sample(2, heads[1], keys, width, dtype=dtype),
        sample(2, heads[1], keys, value_width or width, dtype=dtype),
    )


causal_grouped = functools.partial(attention, is_causal=True, enable_gqa=True)


@pytest.mark.parametrize(("queries", "keys"), [(9, 2), (70, 131), (131, 70), (64, 64), (20, 2500)])
def test_ragged_lengths(queries, keys):
    check_against_float64(attention, *inputs(queries, keys), grad=True)


@pytest.mark.parametrize(("width", "value_width"), [(3, 5), (40, 20), (64, 64)])
def test_head_widths(width, value_width):
    scaled = functools.partial(attention, scale=0.2)
    check_against_float64(scaled, *inputs(33, 67, width, value_width), grad=True)


@pytest.mark.parametrize(("queries", "keys"), [(70, 131), (131, 70), (2, 5), (600, 600)])
def test_causal_grouped_queries(queries, keys):
    check_against_float64(causal_grouped, *inputs(queries, keys, heads=(6, 2)), grad=True)


@pytest.mark.parametrize("scale", [0.125, -0.125])
def test_float16_logits_that_keep_growing(scale):
    query = torch.ones(1, 2, 70, 64) + sample(1, 2, 70, 64) / 8
    key = torch.linspace(-4, 4, 600).view(1, 1, 600, 1).expand(1, 2, 600, 64)
    check_against_float64(
        lambda *t: F.scaled_dot_product_attention(*t, scale=scale),
        *(t.half() for t in (query, key, sample(1, 2, 600, 64))),
    )


def test_wide_bfloat16_heads():
    check_against_float64(attention, *inputs(37, 70, 72, 136, dtype=torch.bfloat16), grad=True)


@needs_fp64
def test_float64():
    check(attention, *inputs(37, 70, 40, dtype=torch.float64), rtol=1e-12, atol=1e-12)


@pytest.mark.parametrize("keys", [1, 37, 3000])
def test_decoding(keys):
    check_against_float64(attention, *inputs(1, keys, 64))
    grouped = functools.partial(attention, enable_gqa=True)
    mask = torch.rand(2, 1, 2, keys) < 0.5
    check_against_float64(grouped, *inputs(2, keys, 40, heads=(3, 1), dtype=torch.float16), mask)


@pytest.mark.parametrize("shape", [(2, 1, 1, 70), (33, 70), (2, 2, 33, 1)])
@pytest.mark.parametrize("hidden", [-torch.inf, torch.finfo(torch.float32).min])
def test_masks_may_hide_whole_rows(shape, hidden):
    mask = sample(*shape).masked_fill(torch.rand(shape) < 0.3, hidden)
    mask[0] = hidden

    def masked(query, key, value):
        return attention(query, key, value, mask.to(query.device))

    check(masked, *inputs(33, 70), grad=True)


def band(queries, keys, behind, ahead):
    return torch.ones(2, 1, queries, keys, dtype=torch.bool).triu(-behind).tril(ahead)


@pytest.mark.parametrize(
    ("queries", "keys", "behind", "ahead"),
    [(300, 270, 300, 0), (260, 400, 0, 65), (400, 260, 64, -1), (257, 1100, -129, 130)],
)
@pytest.mark.parametrize("heads", [(2, 2), (3, 1)])
def test_masks_that_show_a_band(queries, keys, behind, ahead, heads):
    mask = band(queries, keys, behind, ahead)

    def masked(query, key, value):
        return attention(query, key, value, mask.to(query.device), enable_gqa=True)

    check_against_float64(masked, *inputs(queries, keys, heads=heads), grad=True)


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
@pytest.mark.parametrize("place", [(3, 299), (299, 3)])
def test_one_entry_far_from_the_band_is_seen(dtype, place):
    mask = torch.where(band(300, 300, 2, 2), 0, -torch.inf)
    mask[1, 0][place] = 1

    def masked(query, key, value):
        return attention(query, key, value, mask.to(query))

    check_against_float64(masked, *inputs(300, 300, 64, dtype=dtype), grad=True)


def test_one_key_gets_all_the_weight():
    check(attention, *inputs(9, 1), grad=True)


def test_few_queries_have_weights_that_add_up_to_one_in_the_backward_pass():
    query, key, value = ((30 * t).ocl().requires_grad_() for t in inputs(3, 6))
    attention(query, key, value).sum().backward()
    torch.testing.assert_close(value.grad.sum(2).cpu(), torch.full((2, 2, 24), 3.0))


def test_gradient_of_a_mask():
    check(attention, *inputs(33, 70), sample(2, 33, 70), grad=True)


def test_nan_spoils_only_its_own_row():
    query, key, value = inputs(33, 70)
    query[0, 0, 5, 3] = torch.nan
    check(attention, query, key, value)


@pytest.mark.parametrize(
    ("query_batch", "key_batch"), [((), ()), ((3,), (3,)), ((2, 3, 2), (1, 3, 2)), ((2, 2), (1, 2))]
)
def test_any_batch_dimensions(query_batch, key_batch):
    tensors = sample(*query_batch, 11, 8), sample(*key_batch, 13, 8), sample(*key_batch, 13, 8)
    check(attention, *tensors, grad=True)
    check(attention, *tensors, sample(*query_batch, 1, 13))


def test_dropout_uses_one_mask_in_every_pass():
    query, key, value = inputs(70, 64, 64)
    probability = 0.3

    def dropped(*tensors):
        torch.manual_seed(3)
        return attention(*tensors, dropout_p=probability)

    # With the identity as values, the output is the weights.
    identity = torch.eye(64).expand_as(value)
    kept = run_on("ocl", dropped, (query, key, identity), False)[0] != 0
    for dim in (2, 3):
        assert (kept.float().mean(dim) - 0.7).std() == pytest.approx(0.056, abs=0.008)
    assert kept.float().mean() == pytest.approx(1 - probability, abs=0.01)

    def reference(query, key, value):
        return (query @ key.mT / 8).softmax(-1) * kept / (1 - probability) @ value

    expected = run_on("cpu", reference, (query, key, value), True)
    torch.testing.assert_close(run_on("ocl", dropped, (query, key, value), True), expected)

    leaves = [tensor.to("ocl").requires_grad_() for tensor in (query, key, value)]
    out = dropped(*leaves)
    fused = torch.autograd.grad(out.sum(), leaves, retain_graph=True)
    torch.testing.assert_close(torch.autograd.grad(out.sum(), leaves, create_graph=True), fused)
    assert not torch.equal(out, attention(*leaves, dropout_p=probability))
    assert not attention(*leaves, dropout_p=1.0).any()


def test_second_derivatives():
    def penalty(query, key, value):
        out = causal_grouped(query, key, value)
        return torch.autograd.grad(out.sum(), (query, key), create_graph=True)

    check(penalty, *inputs(11, 13, heads=(6, 2)), grad=True, atol=1e-4, rtol=1e-4)


def test_transforms_see_the_composition():
    def derivative(query, key, value):
        return torch.func.vmap(torch.func.grad(lambda q: attention(q, key, value).sum()))(
            query[None]
        )

    check(derivative, *(tensor.contiguous() for tensor in inputs(11, 13)))


@pytest.mark.usefixtures("steady_memory")
def test_memory_is_linear_in_the_length():
    length = 2048
    leaves = [sample(1, 1, length, 8).to("ocl").requires_grad_() for _ in range(3)]
    torch.ocl.reset_peak_memory_stats()
    before = torch.ocl.memory_allocated()
    attention(*leaves).sum().backward()
    assert torch.ocl.max_memory_allocated() - before < 4 * length * length / 10


def test_bad_arguments_raise():
    query, key, value = (tensor.to("ocl") for tensor in inputs(11, 13, heads=(4, 2)))
    with pytest.raises(RuntimeError, match="must match"):
        F.scaled_dot_product_attention(query, key, value)
    with pytest.raises(RuntimeError, match="same dtype"):
        F.scaled_dot_product_attention(key, key, value.half())
    with pytest.raises(RuntimeError, match="between 0 and 1"):
        F.scaled_dot_product_attention(key, key, value, dropout_p=2.0)


def test_joined_projections_split_into_heads():
    check(torch._transform_bias_rescale_qkv, sample(2, 5, 36), sample(36), 3)
