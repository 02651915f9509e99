"""torch.compile on ocl, against the rival's eager mode and against its own torch.compile."""

import functools
import inspect
from collections.abc import Callable, Iterator

import torch
import torch.nn.functional as F
import transformers
from model_cases import gpt2, training, training_tasks
from transformers.initialization import no_init_weights
from workload import Case, Workload, kernel, random_tensor, with_gradients

Tensor = torch.Tensor
PROMPT, NEW_TOKENS, CACHE_LENGTH = 16, 32, 256


def _residual_rms_norm(x: Tensor, residual: Tensor, weight: Tensor) -> Tensor:
    x = x + residual
    return x * (x.square().mean(-1, keepdim=True) + 1e-6).rsqrt() * weight


def _residual_layer_norm(x: Tensor, residual: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
    return F.layer_norm(x + residual, weight.shape, weight, bias)


def _masked_softmax(scores: Tensor, mask: Tensor) -> Tensor:
    return (scores * 0.125).masked_fill(mask > 1, -torch.inf).softmax(-1)


def _rotary(x: Tensor, cos: Tensor, sin: Tensor) -> Tensor:
    first, second = x.chunk(2, -1)
    return x * cos + torch.cat([-second, first], -1) * sin


def _cross_entropy(logits: Tensor) -> Tensor:
    labels = torch.arange(len(logits), device=logits.device) % logits.shape[1]
    return F.cross_entropy(logits, labels, label_smoothing=0.1)


def _chains(rows: int, width: int) -> Iterator[Case]:
    matrix, line = (rows, width), (width,)
    heads, angles = (rows * width // (512 * 128), 512, 128), (512, 128)

    def case(
        name: str,
        make: Callable[..., Callable[[str], Workload]],
        function: Callable[..., Tensor],
        *shapes: tuple[int, ...],
    ) -> Case:
        compiled = make(torch.compile(function, dynamic=False), *shapes)
        return Case("compiled chains", name, make(function, *shapes), 1e-4, compiled=compiled)

    yield case("residual and RMS norm", kernel, _residual_rms_norm, matrix, matrix, line)
    yield case("masked, scaled softmax", kernel, _masked_softmax, matrix, line)
    yield case("bias and GELU", kernel, lambda x, b: F.gelu(x + b), matrix, line)
    yield case("SwiGLU", kernel, lambda a, b: F.silu(a) * b, matrix, matrix)
    yield case("rotary embedding", kernel, _rotary, heads, angles, angles)
    both = with_gradients
    yield case("layer norm, with backward", both, _residual_layer_norm, matrix, matrix, line, line)
    yield case("cross entropy, with backward", both, _cross_entropy, matrix)


def llama() -> torch.nn.Module:
    """Llama 3.2 1B's sizes. Its own initialization would take a minute."""
    config = transformers.LlamaConfig(
        vocab_size=128_256,
        hidden_size=2048,
        intermediate_size=8192,
        num_hidden_layers=16,
        num_attention_heads=32,
        num_key_value_heads=8,
        tie_word_embeddings=True,
    )
    with no_init_weights():
        model: torch.nn.Module = transformers.LlamaForCausalLM(config)
    for weight in model.parameters():
        if weight.dim() > 1:
            weight.data = random_tensor(weight.shape, "cpu", torch.float32) * 0.02
    model.get_submodule("lm_head").weight = model.get_parameter("model.embed_tokens.weight")
    return model


def decoding(
    make: Callable[[], torch.nn.Module], dtype: torch.dtype, compiles: bool
) -> Callable[[str], Workload]:
    """The tokens are given, so that both sides see the same ones whatever their rounding."""

    def build(device: str) -> Workload:
        model = make().eval().to(device, dtype)
        cache = transformers.StaticCache(model.config, max_cache_len=CACHE_LENGTH)
        tokens = torch.randint(3, 30_000, (1, PROMPT + NEW_TOKENS)).to(device)
        steps = [it.clone() for it in tokens[:, PROMPT:].split(1, 1)]

        is_renamed = "cache" in inspect.signature(model.forward).parameters
        options = {"cache" if is_renamed else "past_key_values": cache}

        def forward(tokens: Tensor) -> Tensor:
            logits: Tensor = model(tokens, **options, use_cache=True).logits
            return logits

        step = torch.compile(forward, mode="reduce-overhead", disable=not compiles)
        with torch.no_grad():
            forward(tokens[:, :PROMPT])

        @torch.no_grad()
        def run() -> list[Tensor]:
            for layer in cache.layers:
                layer.cumulative_length.fill_(PROMPT)
            for token in steps:
                logits = step(token)
                logits.argmax().item()  # as generating does, it waits for each token
            return [logits.float()]

        return Workload(run, run)

    return build


def compiled_cases(on_gpu: bool) -> Iterator[Case]:
    yield from _chains(*((16384, 4096) if on_gpu else (2048, 1024)))
    for name, task in training_tasks(on_gpu).items():
        compiled = training(task, compiles=True)
        yield Case("compiled float32 training", name, training(task), 1e-2, compiled=compiled)
    for name, task in training_tasks(on_gpu).items() if on_gpu else ():
        eager, compiled = (training(task, autocast=True, compiles=it) for it in (False, True))
        yield Case("compiled bfloat16 training", name, eager, 1e-1, compiled=compiled)
    models = [("GPT-2", gpt2, torch.float32, 1e-3)]
    models += [("Llama 1B, bfloat16", llama, torch.bfloat16, 1e-1)] * on_gpu
    for name, make, dtype, tolerance in models:
        build = functools.partial(decoding, make, dtype)
        label = f"{name}, {NEW_TOKENS} tokens"
        yield Case("replayed decoding", label, build(False), tolerance, compiled=build(True))
