"""Each function draws a call of one family of the kernels that make up layers."""

import dataclasses

import torch
import torch.nn.functional as F
from checks import FLOATS
from properties.calls import call
from properties.drawing import ORDINARY, TIED

WIDE_FLOATS = [torch.float32, torch.float64]


def _images(draw, rank, palette=None):
    shape = [*draw.shape(2, most=40), *(draw.size(17 if rank < 3 else 5) for _ in range(rank))]
    return draw.tensor(shape, draw.dtype(FLOATS), palette=palette)


def _of_rank(draw, names, rank):
    return getattr(F, f"{draw.pick(*names.split())}{rank}d")


def softmaxes(draw):
    x = draw.tensor(draw.shape(), draw.dtype(FLOATS))
    return call(draw.pick(torch.softmax, torch.log_softmax), x, draw.dim(x))


def norms(draw):
    # Rows of two or three elements would magnify every rounding error.
    x = draw.tensor([*draw.shape(2, most=200), draw.pick(9, 16, 35)], draw.dtype(FLOATS))
    channels, width = x.shape[1:]
    by_channel = [draw.tensor([channels], x.dtype, palette=ORDINARY) for _ in range(2)]
    by_column = [draw.tensor([width], x.dtype, palette=ORDINARY) for _ in range(2)]
    return draw.pick(
        call(F.layer_norm, x, [width], *by_column),
        call(F.rms_norm, x, [width], by_column[0], 1e-5),
        call(F.group_norm, x, draw.pick(1, max(channels, 1)), *by_channel),
        call(F.batch_norm, x, None, None, *by_channel, True),
    )


def losses(draw):
    x = draw.tensor(draw.shape(2, 3, 4), draw.dtype(FLOATS))
    classes = draw.indices([x.shape[0], *x.shape[2:]], x.shape[1], start=-1)
    reduction = draw.pick("mean", "none", "sum")
    comparing = draw.pick(F.mse_loss, F.smooth_l1_loss, F.huber_loss)
    return draw.pick(
        call(F.nll_loss, x, classes, ignore_index=-1, reduction=reduction),
        call(comparing, x, draw.tensor(x.shape, x.dtype, palette=ORDINARY), reduction=reduction),
    )


def products(draw):
    dtype = draw.dtype([*FLOATS, torch.int64, torch.int32])
    batch, rows, depth = draw.shape(3)
    columns = draw.size()
    a, b = draw.tensor([batch, rows, depth], dtype), draw.tensor([batch, depth, columns], dtype)
    matrix, weight = draw.tensor([rows, depth], dtype), draw.tensor([depth, columns], dtype)
    addend = draw.broadcastable([rows, columns], dtype)
    return draw.pick(
        call(torch.bmm, a, b),
        call(torch.addmm, addend, matrix, weight, beta=draw.pick(1, 0, 2), alpha=draw.pick(1, -2)),
        call(torch.mv, matrix, draw.tensor([depth], dtype)),
    )


def convolutions(draw):
    # No special values: the CPU multiplies NaN by its padding.
    rank, palette = draw.pick(2, 1, 3), draw.pick(ORDINARY, TIED)
    x = _images(draw, rank, palette)
    groups = draw.pick(1, max(x.shape[1], 1))
    taps = [draw.integer(1, 3) for _ in range(rank)]
    geometry = {"stride": draw.integer(1, 3), "dilation": draw.integer(1, 2), "groups": groups}
    transposed, each = draw.flag(), draw.size(5 if groups > 1 else 17)
    sizes = [x.shape[1], each] if transposed else [groups * each, x.shape[1] // groups]
    weight = draw.tensor([*sizes, *taps], x.dtype, palette=palette)
    bias = draw.pick(draw.tensor([groups * each], x.dtype, palette=palette), None)
    function = _of_rank(draw, "conv_transpose" if transposed else "conv", rank)
    return call(function, x, weight, bias, padding=draw.integer(0, 2), **geometry)


def attention(draw):
    dtype, heads = draw.dtype(FLOATS), draw.shape(2, most=8)
    queries, keys, width = draw.size(), draw.size(), draw.size(64)
    q, k, v = (
        draw.tensor([*heads, length, width], dtype, palette=ORDINARY)
        for length in (queries, keys, keys)
    )
    seen = torch.rand(queries, keys, generator=draw.generator) < 0.7
    seen[draw.integer(0, queries - 1)] = False  # a query that sees nothing
    masking = draw.pick({"attn_mask": draw.laid_out(seen)}, {"is_causal": True}, {})
    return call(F.scaled_dot_product_attention, q, k, v, **masking)


def pooling(draw):
    rank = draw.pick(2, 1, 3)
    x = _images(draw, rank)
    size = draw.integer(1, 4)
    window = size, draw.integer(1, 3), draw.integer(0, size // 2)
    plane = [draw.integer(1, 6) for _ in range(rank)]
    rounding = {"ceil_mode": draw.flag()}
    return draw.pick(
        call(_of_rank(draw, "max_pool", rank), x, *window, return_indices=True, **rounding),
        call(
            _of_rank(draw, "avg_pool", rank), x, *window, count_include_pad=draw.flag(), **rounding
        ),
        call(_of_rank(draw, "adaptive_avg_pool adaptive_max_pool", rank), x, plane),
    )


def resampling(draw):
    rank = draw.pick(2, 1, 3)
    x = _images(draw, rank)
    plane = [draw.size(17 if rank < 3 else 5) for _ in range(rank)]
    margins = [draw.integer(0, 3) for _ in range(2 * rank)]
    # Whether a weight of zero meets an infinity depends on the order of the taps.
    finite = draw.tensor(x.shape, x.dtype, palette=ORDINARY)
    blend = draw.pick(*[["linear"], ["bilinear", "bicubic"], ["trilinear"]][rank - 1])
    return draw.pick(
        call(F.interpolate, finite, plane, mode=blend, align_corners=draw.flag()),
        call(F.interpolate, x, plane, mode=draw.pick("nearest", "nearest-exact")),
        call(F.pad, x, margins, draw.pick("reflect", "replicate", "constant")),
    )


def windows(draw):
    x = _images(draw, 2, ORDINARY)
    grid = draw.tensor([x.shape[0], draw.size(5), draw.size(5), 2], x.dtype, palette=ORDINARY)
    blend, outside = draw.pick("bilinear", "bicubic"), draw.pick("zeros", "border", "reflection")
    geometry = [draw.integer(1, 3), draw.integer(1, 2), draw.integer(0, 2), draw.integer(1, 3)]
    return draw.pick(
        call(F.grid_sample, x, grid, blend, outside, draw.flag()), call(F.unfold, x, *geometry)
    )


def embeddings(draw):
    table = draw.tensor([draw.size(), draw.size()], draw.dtype(FLOATS), palette=ORDINARY)
    ids = draw.indices(draw.shape(2, most=200), len(table), dtype=draw.pick(torch.long, torch.int))
    padding = draw.pick(None, 0)
    return draw.pick(
        call(F.embedding, ids, table, padding),
        call(
            F.embedding_bag, ids, table, mode=draw.pick("sum", "mean", "max"), padding_idx=padding
        ),
    )


def distances(draw):
    batch, dtype, width = draw.shape(1, most=4), draw.dtype(WIDE_FLOATS), draw.size(33)
    a, b = (draw.tensor([*batch, draw.size(17), width], dtype, palette=ORDINARY) for _ in range(2))
    return call(torch.cdist, a, b, draw.pick(0, 1, 2, 3, torch.inf))


def recurrent_cells(draw):
    (batch,), dtype, width = draw.shape(1, most=17), draw.dtype(WIDE_FLOATS), draw.size(33)
    function, gates = draw.pick((torch.lstm_cell, 4), (torch.gru_cell, 3))
    x, state, memory = (draw.tensor([batch, width], dtype, palette=ORDINARY) for _ in range(3))
    shapes = [[gates * width, width]] * 2 + [[gates * width]] * 2
    weights = [draw.tensor(shape, dtype, palette=ORDINARY) for shape in shapes]
    return call(function, x, [state, memory] if gates == 4 else state, *weights)


def factorizations(draw):
    dtype, batch, n = draw.dtype(WIDE_FLOATS), draw.shape(1, most=4), draw.size(64)
    noise = draw.tensor([*batch, n, n], dtype, palette=ORDINARY)
    matrix = draw.laid_out(noise @ noise.mT / n + torch.eye(n, dtype=dtype))
    sides = draw.tensor([*batch, n, draw.size(17)], dtype, palette=ORDINARY)
    drawn = draw.pick(
        call(torch.linalg.solve, matrix, sides),
        call(torch.linalg.cholesky, matrix),
        call(torch.linalg.eigvalsh, matrix),
        call(torch.linalg.svdvals, sides),
    )
    return dataclasses.replace(drawn, has_gradients=False)


def spectrum(x, dim):
    return torch.view_as_real(torch.fft.rfft(x, dim=dim))


def transforms(draw):
    x = draw.tensor(draw.shape(2, 1, 3), draw.dtype(WIDE_FLOATS), palette=ORDINARY)
    return dataclasses.replace(call(spectrum, x, draw.dim(x)), has_gradients=False)


FAMILIES = [
    softmaxes,
    norms,
    losses,
    products,
    convolutions,
    attention,
    pooling,
    resampling,
    windows,
    embeddings,
    distances,
    recurrent_cells,
    factorizations,
    transforms,
]
