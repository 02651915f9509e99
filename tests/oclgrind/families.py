"""A small, ragged call of each kernel family and schedule."""

import torch
import torch.nn.functional as F
from checks import check, sample


def close(function, *arguments, grad=False):
    check(function, *arguments, grad=grad, rtol=1e-3, atol=1e-3)


def positive(size):
    root = sample(size, size)
    return root @ root.T + size * torch.eye(size)


def maps():
    close(lambda a, b: a * b.t() + 1, sample(9, 37), sample(37, 9))
    close(torch.neg, sample(1027, dtype=torch.float16))
    close(lambda x: F.max_pool2d(x, 3, 2, 1), sample(1, 2, 7, 9), grad=True)
    close(lambda x, i: x[i], sample(9, 5), torch.tensor([8, 0, 8]), grad=True)
    assert 0.3 < torch.rand(1001, device="ocl").cpu().mean() < 0.7


def rows():
    for shape, dim in [((5, 37), 1), ((37, 5), 0), ((1, 40_003), 1), ((1301, 3), 0)]:
        close(torch.sum, sample(*shape), dim)
    for shape in [(3, 301), (70, 197), (1, 9001)]:
        close(torch.log_softmax, sample(*shape), 1, grad=True)
    close(lambda x, w: F.layer_norm(x, (37,), w), sample(5, 37), sample(37), grad=True)


def products():
    close(torch.bmm, sample(2, 35, 19), sample(2, 19, 67))
    close(torch.mm, sample(9, 1100), sample(17, 1100).t())
    close(torch.mv, sample(9, 37), sample(37))


def convolutions():
    close(
        lambda x, w: F.conv2d(x, w, padding=1), sample(1, 9, 5, 7), sample(10, 9, 3, 3), grad=True
    )
    close(lambda x, w: F.conv2d(x, w, groups=3), sample(2, 3, 9, 11), sample(3, 1, 3, 3), grad=True)


def many_tensors():
    tensors = [sample(size) for size in (1, 37, 1031)]
    close(lambda *all: torch._foreach_mul(all, 2), *tensors)
    close(lambda *all: torch._foreach_norm(all), *tensors)
    close(lambda *all: torch.cat(all), *tensors)


def transposes():
    close(lambda x: x.t().contiguous(), sample(131, 70))


def attention():
    def attend(query, key, value):
        return F.scaled_dot_product_attention(query, key, value, is_causal=query.size(2) > 1)

    close(attend, sample(1, 1, 19, 8), sample(1, 1, 19, 8), sample(1, 1, 19, 8), grad=True)
    close(attend, sample(1, 2, 1, 8), sample(1, 2, 70, 8), sample(1, 2, 70, 8))

    def in_sequences(tokens):
        x = torch.nested.as_nested_tensor([it.transpose(0, 1) for it in tokens.split([3, 0, 9])])
        return F.scaled_dot_product_attention(x, x, x).unbind()[2]

    close(in_sequences, sample(12, 1, 8))


def scans_and_sorts():
    for length in (9, 2301):
        close(torch.cumsum, sample(2, length), 1)
        close(lambda x: x.sort(stable=True), sample(2, length))
    close(lambda x: x.topk(5), sample(2301))
    close(torch.nonzero, sample(301, dtype=torch.bool))


def scatters():
    index = torch.randint(7, (37,))
    close(lambda x, i, y: x.index_add(0, i, y), sample(7, 5), index, sample(37, 5))
    close(lambda x, i, y: x.scatter_reduce(0, i, y, "amax"), sample(7), index, sample(37))
    close(F.embedding, index, sample(7, 5), grad=True)


def resampling():
    close(lambda x: F.interpolate(x, (7, 9), mode="bilinear"), sample(1, 2, 4, 5), grad=True)
    close(lambda x: F.pad(x, (2, 1), mode="reflect"), sample(1, 2, 5), grad=True)


def linear_algebra():
    close(torch.linalg.cholesky, positive(35))
    close(torch.linalg.solve, positive(35), sample(35, 2))
    close(lambda x: torch.linalg.lu_factor(x)[0], sample(37, 35))
    close(lambda x: torch.matmul(*torch.linalg.qr(x)), sample(9, 5))
    close(torch.linalg.svdvals, sample(7, 5))
    close(torch.linalg.eigvalsh, positive(7))
    close(lambda x: torch.linalg.eig(x)[1].abs().sum(), sample(7, 7))
    close(lambda x: torch.linalg.ldl_factor(x)[0], positive(7))


def fourier():
    for length in (60, 101, 256):
        close(torch.fft.rfft, sample(2, length))


def sequences_and_boxes():
    import torchvision

    def ctc(scores, targets):
        return F.ctc_loss(scores.log_softmax(2), targets, [9, 7], [3, 2])

    close(ctc, sample(9, 2, 5), torch.randint(1, 5, (2, 3)), grad=True)
    corners = torch.rand(37, 2)
    close(torchvision.ops.nms, torch.cat([corners, corners + 0.4], 1), sample(37), 0.5)
    regions = torch.tensor([[0, -1, 1, 3, 9.0], [0, 2, 2, 4, 3]])
    image, pools = sample(1, 4, 5, 6), torchvision.ops
    close(lambda x: pools.roi_pool(x, regions.to(x.device), 2), image, grad=True)
    # Its gradient has four compare-and-swap loops, whose first reads would pass for races.
    close(lambda x: pools.ps_roi_align(x, regions.to(x.device), 2), image)


def sparse_products():
    close(lambda a, x: a.to_sparse_csr() @ x, sample(9, 11).relu(), sample(11, 3))


def packed_weights():
    from torch_ocl.packed import operators

    # Blocks of these sizes end anywhere in a word, and so does the whole tensor.
    for format, (weights, size) in operators.BLOCKS.items():
        if size % 4 != 0:
            blocks = torch.zeros(3, size, dtype=torch.uint8).ocl()
            assert not operators.linear(sample(2, weights).ocl(), blocks, format).any()
    blocks, x = torch.zeros(5, 54, dtype=torch.uint8).ocl(), sample(17, 96).ocl()
    assert not operators.linear(x, blocks, "q4_0").any()
    assert not operators.unpack(blocks, "q4_0", torch.float32).any()
    for is_gated in (False, True):
        arguments = [blocks, blocks], ["q4_0", "iq4_nl"], x[0], 1e-5, is_gated, None
        assert not torch.ops.ocl.fused_packed_matmul(x[:3], *arguments).any()


FAMILIES = [
    maps,
    rows,
    products,
    convolutions,
    many_tensors,
    transposes,
    attention,
    scans_and_sorts,
    scatters,
    resampling,
    linear_algebra,
    fourier,
    sequences_and_boxes,
    sparse_products,
    packed_weights,
]
