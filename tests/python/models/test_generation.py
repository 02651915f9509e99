import copy

import pytest
import torch
from zoo import GENERATORS, VOCABULARY, to_ocl

import torch_ocl


def prepare(build):
    model, batch = build()
    del batch["labels"]
    if "attention_mask" in batch:
        batch["attention_mask"] = batch["attention_mask"].flip(1)  # decoders pad on the left
    with torch.no_grad():
        # With their usual small weights, untrained models repeat one token.
        for parameter in model.parameters():
            if parameter.dim() > 1:
                parameter.normal_(std=0.3)
    return model.eval(), batch


def generate(model, batch, count, **options):
    return model.generate(**batch, min_new_tokens=count, max_new_tokens=count, **options).cpu()


@pytest.mark.parametrize(
    "options", [{}, {"num_beams": 3, "repetition_penalty": 1.3}], ids=["greedy", "beams"]
)
@pytest.mark.parametrize("build", GENERATORS)
def test_tokens_equal_the_cpus(build, options):
    model, batch = prepare(build)
    expected = generate(model, batch, 6, **options)
    actual = generate(copy.deepcopy(model).to("ocl"), to_ocl(batch), 6, **options)
    assert torch.equal(actual, expected)


@pytest.mark.parametrize("build", GENERATORS)
def test_sampling_follows_the_seed(build):
    model, batch = prepare(build)
    model, batch = model.to("ocl"), to_ocl(batch)

    def sample(seed):
        torch.manual_seed(seed)
        return generate(model, batch, 4, do_sample=True, temperature=0.9, top_k=20, top_p=0.9)

    first = sample(1)
    assert first.min() >= 0
    assert first.max() < VOCABULARY
    assert torch.equal(sample(1), first)
    assert not torch.equal(sample(2), first)


@pytest.mark.parametrize("build", GENERATORS)
def test_64_more_tokens_compile_nothing(build):
    model, batch = prepare(build)
    model, batch = model.to("ocl"), to_ocl({name: value[:1] for name, value in batch.items()})
    generate(model, batch, 64)
    # Unlike compile_count, this also counts kernels that an earlier run left in the disk cache.
    before = torch_ocl._C.kernel_count()
    generate(model, batch, 128)
    assert torch_ocl._C.kernel_count() == before
