import pytest
import torch
import torch.nn.functional as F
from checks import check, check_against_float64, sample

pytestmark = pytest.mark.filterwarnings("ignore:The PyTorch API of nested tensors")

LAYOUTS = pytest.mark.parametrize("layout", [torch.strided, torch.jagged], ids=str)
QUERIES, KEYS = [2, 0, 150, 1, 70], [3, 4, 90, 0, 130]


def nest(tokens, lengths, layout):
    return torch.nested.as_nested_tensor(list(tokens.split(lengths)), layout=layout)


def attend_to_each(queries, keys, values, **options):
    """To lists of (token, head, feature)."""
    heads = [[it.transpose(0, 1) for it in side] for side in (queries, keys, values)]
    results = [F.scaled_dot_product_attention(*it, **options) for it in zip(*heads, strict=True)]
    return torch.cat(results, 1).transpose(0, 1)


def attend_nested(*nested, **options):
    out = F.scaled_dot_product_attention(*(it.transpose(1, 2) for it in nested), **options)
    return out.transpose(1, 2)


@LAYOUTS
@pytest.mark.parametrize("is_causal", [False, True])
def test_attention(layout, is_causal):
    def attend(*tensors):
        options = {"is_causal": is_causal, "enable_gqa": True}
        sides = list(zip(tensors, (QUERIES, KEYS, KEYS), strict=True))
        if tensors[0].is_cpu:
            return attend_to_each(*(it.split(lengths) for it, lengths in sides), **options)
        return torch.cat(attend_nested(*(nest(*it, layout) for it in sides), **options).unbind())

    keys = sum(KEYS)
    tensors = sample(sum(QUERIES), 4, 8), sample(keys, 2, 8), sample(keys, 2, 6)
    check_against_float64(attend, *tensors, grad=True)


@pytest.mark.parametrize("compiles", [False, True])
def test_attention_reads_nothing_between_the_sequences(compiles):
    def on_device(x, offsets, lengths):
        x = torch.nested.nested_tensor_from_jagged(x, offsets, lengths, max_seqlen=6)
        return attend_nested(x, x, x).values()

    def attend(x):
        if x.is_cpu:
            out = attend_to_each(*[(x[1:4], x[6:12])] * 3)
            return torch.zeros_like(x).index_copy(0, torch.tensor([1, 2, 3, *range(6, 12)]), out)
        run = torch.compile(on_device, fullgraph=True) if compiles else on_device
        return run(x, torch.tensor([1, 6, 13]).ocl(), torch.tensor([3, 6]).ocl())

    x = sample(13, 2, 8)
    x[[0, 4, 5, 12]] = torch.nan
    check(attend, x, grad=True)


def test_a_sequence_that_is_longer_than_was_said_raises():
    offsets = torch.tensor([0, 3, 12]).ocl()
    x = torch.nested.nested_tensor_from_jagged(sample(12, 2, 8).ocl(), offsets, max_seqlen=5)
    with pytest.raises(RuntimeError, match="out of bounds"):
        attend_nested(x, x, x).values().cpu()


def test_dropout_is_the_same_in_both_passes():
    x, values = sample(40, 1, 8).ocl(), sample(40, 1, 8).ocl().requires_grad_()
    nested = [nest(it, [15, 25], torch.jagged) for it in (x, x, values)]
    out = attend_nested(*nested, dropout_p=0.5).values()
    assert not torch.allclose(out, attend_nested(*nested).values())
    grad = torch.randn_like(out)
    out.backward(grad)
    torch.testing.assert_close((values.grad * values).sum(), (grad * out).sum())


@LAYOUTS
def test_layers(layout):
    def run(tokens, weight, bias):
        x = F.gelu(F.linear(nest(tokens, [3, 1, 5], layout), weight, bias))
        x = F.layer_norm(x * 2 + x, [4], bias, bias).softmax(-1)
        return torch.nested.to_padded_tensor(x, -1.0)

    check(run, sample(9, 6), sample(4, 6), sample(4), grad=True)


def test_strided_items_that_differ_in_two_dimensions():
    def run(a, b):
        x = torch.nested.as_nested_tensor([a, b])
        return (x @ x.transpose(-1, -2)).to_padded_tensor(0), x.relu().narrow(0, 1, 1).unbind()[0]

    check(run, sample(2, 3, 4), sample(2, 5, 6))


def test_jagged_reductions_and_padding():
    def run(tokens):
        x = nest(tokens, [3, 1, 5], torch.jagged)
        padded = x.to_padded_tensor(2.0)
        again = torch.nested.narrow(padded, 1, 0, x.offsets().diff(), layout=torch.jagged)
        return x.detach().sum(1), x.amax(1), x.softmax(1).values(), padded, *again.unbind()

    check(run, sample(9, 6), grad=True)
    check(lambda it: nest(it, [3, 6], torch.jagged).amin(1), sample(9, 2, dtype=torch.int64))
