"""Products with packed weights take in their neighbours."""

import functools

import pytest
import torch
import torch.nn.functional as F
import transformers
from compiling import launches_of
from torch import nn

import torch_ocl
from torch_ocl.packed.operators import unpack


def layer(inputs, outputs, format):
    return torch_ocl.quantize(nn.Sequential(nn.Linear(inputs, outputs, bias=False)), format).to(
        "ocl"
    )


@pytest.mark.parametrize(("rows", "dtype"), [(1, torch.float32), (3, torch.float16)], ids=str)
@torch.no_grad()
def test_siblings_norms_gates_and_sums(rows, dtype):
    siblings = [layer(256, *it) for it in [(37, "q4_k"), (5, "q4_0"), (18, "q6_k")]]
    gate, up, down = layer(256, 96, "q4_k"), layer(256, 96, "q8_0"), layer(96, 256, "q4_0")
    gains = torch.rand(256).add(0.5).to("ocl", dtype)

    def block(x):
        normed = F.rms_norm(x, [256], gains, 0.25)
        x = x + down(up(normed) * F.silu(gate(normed)))
        normed = F.rms_norm(x, [256], gains, 0.25)
        return torch.cat([it(normed) * (i + 1) for i, it in enumerate(siblings)], -1)

    x = torch.randn(rows, 256).to("ocl", dtype)
    compiled = torch.compile(block, fullgraph=True)
    tolerance = {torch.float32: 1e-5, torch.float16: 1e-2}[dtype]
    torch.testing.assert_close(compiled(x), block(x), rtol=0, atol=tolerance)
    assert launches_of(compiled, x) < launches_of(block, x) / 1.5


@pytest.mark.parametrize("format", ["q4_0", "q6_k"])
@torch.no_grad()
def test_a_gate_of_one_format_at_a_real_size(format):
    gate, up = (layer(4096, 3203, format) for _ in "ab")
    weights = [it[0].get_buffer(format) for it in (gate, up)]
    x = torch.randn(1, 4096)
    first, second = (F.linear(x, unpack(it, format, torch.float32).cpu()) for it in weights)
    fused = torch.ops.ocl.fused_packed_matmul(x.ocl(), weights, [format] * 2, None, 0, True, None)
    torch.testing.assert_close(fused.cpu(), F.silu(first) * second)


@pytest.mark.parametrize(
    "function",
    [
        lambda x, gains, a, b: F.silu(a(x)) * b(x) + gains,  # an addend that broadcasts
        lambda x, gains, a, b: (F.silu(y := a(x)) * b(x), y),  # a product that is also a result
        lambda x, gains, a, b: F.silu(y := a(x)) * y + b(x),
        lambda x, gains, a, b: torch.add(x, a(x), alpha=2),
        lambda x, gains, a, b: (y := a(x)) + y,
        lambda x, gains, a, b: a(
            gains * (x * (x.pow(2).mean(0, True) + 0.1).rsqrt())
        ),  # by columns
        lambda x, gains, a, b: a(gains * (x * ((x + 1).pow(2).mean(-1, True) + 0.1).rsqrt())),
        lambda x, gains, a, b: a(F.rms_norm(x.half().float(), [64], gains, 0.1)),
    ],
)
@torch.no_grad()
def test_what_only_looks_alike(function):
    arguments = (
        torch.randn(2, 64).ocl(),
        torch.randn(64).ocl(),
        *(layer(64, 64, "q4_0") for _ in "ab"),
    )
    torch.testing.assert_close(
        torch.compile(function, fullgraph=True)(*arguments), function(*arguments)
    )


def test_generate_with_a_static_cache_compiles_by_itself():
    sizes = {"hidden_size": 256, "intermediate_size": 512, "num_hidden_layers": 2, "vocab_size": 96}
    config = transformers.LlamaConfig(**sizes, num_attention_heads=4, num_key_value_heads=2)
    model = torch_ocl.quantize(transformers.LlamaForCausalLM(config), "q4_k").to("ocl").eval()

    def generate(tokens, **options):
        prompt = torch.tensor([[5, 9, 3]]).ocl()
        options |= {"output_logits": True, "return_dict_in_generate": True}
        return model.generate(
            prompt, min_new_tokens=tokens, max_new_tokens=tokens, **options
        ).logits

    static = functools.partial(generate, cache_implementation="static")
    torch.testing.assert_close(static(12), generate(12))
    assert launches_of(static, 12) < 0.7 * launches_of(generate, 12)
