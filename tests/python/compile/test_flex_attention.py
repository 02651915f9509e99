import pytest
import torch
import torch.nn.functional as F
from torch.nn.attention.flex_attention import (
    AuxRequest,
    BlockMask,
    create_block_mask,
    flex_attention,
)


def positions(query, key):
    sizes = *query.shape[:3], key.size(2)
    return torch.meshgrid(*map(torch.arange, sizes), indexing="ij")


def by_definition(query, key, value, score, is_visible):
    """The output and the logarithm of each query's total, in float64."""
    key, value = (it.repeat_interleave(query.size(1) // it.size(1), 1) for it in (key, value))
    scores = query.double() @ key.double().mT / query.size(3) ** 0.5
    place = positions(query, key)
    if score is not None:
        scores = score(scores, *place)
    scores = scores.masked_fill(~is_visible(*place), -torch.inf)
    return torch._safe_softmax(scores, -1) @ value.double(), scores.logsumexp(-1)


def check_flex(sizes, functions, block=128, dtype=torch.float32, tolerance=2e-5, attend=None):
    """`functions` gets a function that moves a tensor, and returns the score's and the mask's."""
    batch, heads, key_heads, queries, keys = sizes
    shapes = (batch, heads, queries), *[(batch, key_heads, keys)] * 2
    tensors = [torch.randn(*shape, 16).to(dtype).requires_grad_(queries > 2) for shape in shapes]
    on_device = [it.detach().ocl().requires_grad_(it.requires_grad) for it in tensors]
    score, is_visible = functions(torch.Tensor.ocl)
    mask = create_block_mask(is_visible, batch, heads, queries, keys, "ocl", block)
    attend = attend or torch.compile(flex_attention, fullgraph=True)
    actual = [attend(*on_device, score, mask, enable_gqa=True)]
    expected = [by_definition(*tensors, *functions(lambda it: it))[0]]
    if queries > 2:
        grad = torch.randn(expected[0].shape).to(dtype)
        actual += torch.autograd.grad(actual[0], on_device, grad.ocl())
        expected += torch.autograd.grad(expected[0], tensors, grad.double())
    for ours, exact in zip(actual, expected, strict=True):
        assert (ours.cpu().double() - exact).abs().max() <= tolerance * exact.abs().max()


SLOPES = torch.tensor([0.5, 0.25, 0.1, 0.01])
DOCUMENTS = torch.arange(600).div(170, rounding_mode="floor")


def window_with_slopes(move):
    slopes = move(SLOPES)
    return (
        lambda score, b, h, q, k: score - slopes[h] * (q - k),
        lambda b, h, q, k: (q >= k) & (q - k <= 9 + 100 * h + b),
    )


def capped_documents(move):
    documents = move(DOCUMENTS)
    return (
        lambda score, b, h, q, k: 2 * torch.tanh(score / 2),
        lambda b, h, q, k: documents[q] == documents[k],
    )


def table_for_a_window(move):
    table = move(torch.linspace(0, 3, 20))
    return (
        lambda score, b, h, q, k: score * table[q - k if q.dim() == 0 else (q - k) % 20],
        lambda b, h, q, k: (q >= k) & (q - k < 20) & (q != 7),
    )


def test_a_window_for_each_of_some_shared_heads():
    check_flex((2, 4, 2, 330, 330), window_with_slopes)


@pytest.mark.parametrize("block", [64, (50, 70)])
def test_capped_scores_within_documents(block):
    check_flex((1, 2, 2, 530, 410), capped_documents, block)


def test_bfloat16():
    check_flex((1, 2, 1, 300, 300), capped_documents, dtype=torch.bfloat16, tolerance=2**-6)


def test_decoding():
    check_flex((2, 4, 2, 1, 600), capped_documents)


def test_hidden_scores_may_index_out_of_range_and_a_query_may_see_nothing():
    check_flex((1, 1, 1, 200, 200), table_for_a_window)


def test_a_visible_score_may_not_index_out_of_range():
    x, table = torch.randn(1, 1, 40, 16).ocl(), torch.randn(30).ocl()
    with pytest.raises(RuntimeError, match="out of bounds"):
        torch.compile(flex_attention)(x, x, x, lambda s, b, h, q, k: s + table[k]).cpu()


def test_dynamic_sizes():
    attend = torch.compile(flex_attention, fullgraph=True, dynamic=True)
    for length in (140, 390):
        check_flex((2, 2, 2, length, length), capped_documents, attend=attend)


def test_hidden_blocks_are_not_read_and_full_ones_not_masked():
    query, key, value = torch.randn(3, 1, 1, 384, 16)
    expected = F.scaled_dot_product_attention(query, key[:, :, 128:256], value[:, :, 128:256])
    key[:, :, :128] = value[:, :, 256:] = torch.nan
    counts = torch.ones(1, 1, 3, dtype=torch.int32).ocl()
    indices = torch.tensor([1, 0, 2], dtype=torch.int32).repeat(1, 1, 3, 1).ocl()
    mask = BlockMask.from_kv_blocks(
        0 * counts, indices, counts, indices, mask_mod=lambda b, h, q, k: q < k
    )
    actual = torch.compile(flex_attention)(query.ocl(), key.ocl(), value.ocl(), block_mask=mask)
    torch.testing.assert_close(actual.cpu(), expected)


def test_the_logarithm_of_the_total_and_keys_that_a_batch_shares():
    tensors = [torch.randn(batch, 2, 70, 16, requires_grad=True) for batch in (3, 1, 1)]
    on_device = [it.detach().ocl().requires_grad_() for it in tensors]
    mask = create_block_mask(lambda b, h, q, k: q >= k, 3, None, 70, 70, "ocl")
    attend = torch.compile(flex_attention)
    out, more = attend(*on_device, block_mask=mask, return_aux=AuxRequest(lse=True))
    expected = by_definition(*tensors, None, lambda b, h, q, k: q >= k)

    def with_gradients(out, log_totals, inputs):
        loss = (out.sum(3) * log_totals).sum()
        return [it.float() for it in (out, log_totals, *torch.autograd.grad(loss, inputs))]

    torch.testing.assert_close(
        with_gradients(out, more.lse, on_device), with_gradients(*expected, tensors),
        check_device=False, rtol=1e-4, atol=1e-4,
    )  # fmt: skip


def test_a_learned_bias():
    x, bias = torch.randn(1, 2, 30, 16), torch.randn(30, 30, requires_grad=True)
    own = bias.detach().ocl().requires_grad_()
    out = torch.compile(flex_attention)(*[x.ocl()] * 3, lambda s, b, h, q, k: s + own[q, k])
    out.square().sum().backward()
    F.scaled_dot_product_attention(x, x, x, bias).square().sum().backward()
    torch.testing.assert_close(own.grad.cpu(), bias.grad, rtol=1e-4, atol=1e-5)


def test_memory_is_linear_in_the_sequence():
    length = 4096
    x = torch.randn(1, 1, length, 16, device="ocl", requires_grad=True)
    mask = create_block_mask(lambda b, h, q, k: (q - k).abs() < 9, 1, 1, length, length, "ocl")
    attend = torch.compile(flex_attention)
    attend(x, x, x, block_mask=mask).sum().backward()
    torch.ocl.reset_peak_memory_stats()
    before = torch.ocl.memory_allocated()
    attend(x, x, x, block_mask=mask).sum().backward()
    assert torch.ocl.max_memory_allocated() - before < 16 * x.nbytes
