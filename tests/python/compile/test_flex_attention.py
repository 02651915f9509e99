import torch
import torch.nn.functional as F
from torch.nn.attention.flex_attention import create_block_mask, flex_attention


def test_a_sliding_window_with_a_bias_and_shared_heads():
    tensors = [torch.randn(2, heads, 150, 16, requires_grad=True) for heads in (4, 2, 2)]
    slopes, grad = torch.rand(4), torch.randn(2, 4, 150, 16)
    distance = torch.arange(150)[:, None] - torch.arange(150)
    bias = (-slopes[:, None, None] * distance).masked_fill(
        (distance < 0) | (distance > 9), -torch.inf
    )
    expected = F.scaled_dot_product_attention(*tensors, bias, enable_gqa=True)

    on_device, own_slopes = [it.detach().ocl().requires_grad_() for it in tensors], slopes.ocl()
    mask = create_block_mask(
        lambda b, h, q, k: (q >= k) & (q - k <= 9), None, None, 150, 150, "ocl"
    )
    actual = torch.compile(flex_attention, fullgraph=True)(
        *on_device, lambda score, b, h, q, k: score - own_slopes[h] * (q - k), mask, enable_gqa=True
    )
    torch.testing.assert_close(
        [actual, *torch.autograd.grad(actual, on_device, grad.ocl())],
        [expected, *torch.autograd.grad(expected, tensors, grad)],
        check_device=False, rtol=1e-4, atol=1e-5,
    )  # fmt: skip
