"""Sparse COO and CSR tensors against the CPU's."""

import copy
import io

import pytest
import torch
import torch.nn.functional as F
from checks import counted_fallbacks
from torch import nn
from torch.utils._pytree import tree_leaves

pytestmark = pytest.mark.filterwarnings("ignore:Sparse")


def scattered(*shape, entries=40, sparse_dims=2):
    """In no order, and with some places twice."""
    indices = torch.stack([torch.randint(size, (entries,)) for size in shape[:sparse_dims]])
    return torch.sparse_coo_tensor(indices, torch.randn(entries, *shape[sparse_dims:]), shape)


def agrees(function, *arguments, grad=False, **tolerances):
    def results_on(device):
        inputs = [it.clone().to(device).requires_grad_(grad) for it in arguments]
        results = tree_leaves(function(*inputs))
        if grad:
            dense = results[0].to_dense()
            weights = torch.arange(dense.numel()).sin().view(dense.shape).to(dense)
            results += torch.autograd.grad(dense, inputs, weights)
        assert all(it.device.type == device for it in results)
        return [it.detach().cpu() for it in results]

    for actual, expected in zip(results_on("ocl"), results_on("cpu"), strict=True):
        assert actual.layout == expected.layout
        if actual.is_sparse and actual.is_coalesced():
            assert (
                torch.sparse_coo_tensor(actual.indices(), actual.values(), actual.shape)
                .coalesce()
                .indices()
                == actual.indices()
            ).all()
        torch.testing.assert_close(actual.to_dense(), expected.to_dense(), **tolerances)


UNARY = {
    "coalesce": lambda x: (x.coalesce().indices(), x.coalesce().values()),
    "dense and back": lambda x: (
        x.to_dense().to_sparse(),
        x.to_dense().to_sparse(1),
        x.to_dense().to_sparse_csr(),
    ),
    "layouts": lambda x: (
        x.to_sparse_csr(),
        x.to_sparse_csr().to_sparse_csc().to_sparse(),
        x.to_sparse_csr().t(),
    ),
    "pointwise": lambda x: (
        x.coalesce().sin(),
        -x * 2,
        x / 3,
        x.coalesce() ** 2,
        x.to_sparse_csr().relu(),
    ),
    "sums": lambda x: (
        x.sum(),
        x.sum(0),
        torch.sparse.sum(x, 1),
        x.to_sparse_csr().sum(1, keepdim=True),
    ),
    "select": lambda x: (
        x.index_select(1, torch.tensor([2, -1, 2], device=x.device)),
        x[3],
        x.t().narrow_copy(0, 1, 3),
    ),
    "cat": lambda x: (torch.cat([x, x], 1), torch.stack([x, x])),
    "types": lambda x: (x.coalesce().half(), x.bool().coalesce(), x.int().coalesce()),
}


@pytest.mark.parametrize("entries", [0, 40])
@pytest.mark.parametrize("name", UNARY)
def test_one_tensor(name, entries):
    agrees(UNARY[name], scattered(9, 7, entries=entries))


@pytest.mark.parametrize("layout", [torch.sparse_coo, torch.sparse_csr], ids=str)
def test_two_tensors(layout):
    a, b = (scattered(9, 7).to_sparse(layout=layout) for _ in range(2))
    agrees(lambda a, b: (a.add(b, alpha=3), a * b, a.clone().add_(b), a @ b.t()), a, b)
    agrees(
        lambda a, x: (x + a, x.clone().add_(a, alpha=-2), a * x, x.sparse_mask(a)),
        a,
        torch.randn(9, 7),
    )


@pytest.mark.parametrize(
    "function",
    [
        lambda x: torch.sparse.softmax(x, 1),
        lambda x: torch.sparse.log_softmax(x, 0),
        lambda x: torch.sparse.softmax(x, 2),
        lambda x: torch.sparse.sum(x, (0, 2)),
        lambda x: torch.sparse.sum(x, (0, 1)),
        lambda x: x * x + x,
    ],
)
def test_gradients_with_a_dense_dimension(function):
    agrees(function, scattered(9, 7, 3).coalesce(), grad=True)


@pytest.mark.parametrize("counts", [False, True])
def test_a_projection_onto_a_mask(counts):
    x, mask = scattered(5, 4).coalesce(), scattered(5, 4, entries=15)
    agrees(lambda x, mask: x._sparse_mask_projection(mask, counts), x, mask)


@pytest.mark.parametrize("layout", [torch.sparse_coo, torch.sparse_csr, torch.sparse_csc], ids=str)
def test_products(layout):
    a, x = scattered(9, 7).coalesce().to_sparse(layout=layout), torch.randn(7, 5)
    agrees(torch.sparse.mm, a, x, grad=layout != torch.sparse_csc)
    agrees(lambda a, x: (a @ x[:, 0], x.T @ a.t(), torch.addmm(x[0], a, x, beta=2, alpha=3)), a, x)


@pytest.mark.parametrize("width", [33, 48])
def test_a_graph_with_long_and_empty_rows(width):
    rows = (torch.rand(300_000) ** 8 * 20_000).long()
    a = torch.sparse_coo_tensor(
        [rows.tolist(), torch.randint(5000, rows.shape).tolist()],
        torch.ones(len(rows)),
        (20_000, 5000),
    )
    x = torch.randint(-4, 5, (5000, width)).float()
    exactly = {"rtol": 0, "atol": 0}
    agrees(lambda a, x: (a @ x, a.to_sparse_csr() @ x, a.to_sparse_csc() @ x), a, x, **exactly)
    agrees(lambda a, x: a @ x.flatten()[1 : 5000 * 32 + 1].view(5000, 32), a, x, **exactly)
    agrees(torch.bmm, scattered(3, 9, 7, sparse_dims=3), torch.randn(3, 7, 2))


@pytest.mark.parametrize("reduce", ["sum", "mean", "amax", "amin"])
def test_reducing_and_sampled_products(reduce):
    a = scattered(9, 7, entries=14).to_sparse_csr()
    agrees(lambda a, x: torch.sparse.mm(a, x, reduce), a, torch.randn(7, 5), grad=True)
    agrees(torch.sparse.sampled_addmm, a, torch.randn(9, 4), torch.randn(4, 7), grad=True)


def test_a_bad_index_is_reported():
    a = torch.sparse_coo_tensor([[0], [7]], [1.0], (2, 7), device="ocl", check_invariants=False)
    with pytest.raises(RuntimeError, match="out of"):
        (a @ torch.ones(7, 3, device="ocl")).cpu()


@pytest.mark.parametrize("make", [nn.Embedding, nn.EmbeddingBag])
def test_sparse_gradients_train(make):
    model, words = make(50, 6, sparse=True, padding_idx=1), torch.randint(9, (4, 5))

    def train(device):
        layer = copy.deepcopy(model).to(device)
        optimizer, scaler = (
            torch.optim.SparseAdam(layer.parameters(), 0.1),
            torch.amp.GradScaler(device),
        )
        for _ in range(3):
            optimizer.zero_grad()
            for half in words.to(device).chunk(2):
                scaler.scale(F.softplus(layer(half)).sum()).backward()
            assert layer.weight.grad.is_sparse
            scaler.step(optimizer)
            scaler.update()
        return layer.weight.cpu()

    torch.testing.assert_close(train("ocl"), train("cpu"))


@pytest.mark.parametrize("layout", [torch.sparse_coo, torch.sparse_csr], ids=str)
def test_buffers_move_print_and_save(layout):
    module = nn.Module()
    module.register_buffer("heads", torch.eye(3, dtype=torch.bool).to_sparse(layout=layout))
    assert "device='ocl:" in repr(module.to("ocl").heads)
    torch.save(module.state_dict(), file := io.BytesIO())
    for place in (None, "cpu"):
        loaded = torch.load(io.BytesIO(file.getvalue()), map_location=place)["heads"]
        assert (loaded.device.type, loaded.layout) == (place or "ocl", layout)
        assert torch.equal(loaded.to_dense().cpu(), torch.eye(3, dtype=torch.bool))


def test_other_operators_fall_back_or_are_refused():
    with counted_fallbacks() as counts:
        agrees(torch.hspmm, scattered(9, 7), torch.randn(7, 2))
    assert counts.keys() == {"aten::hspmm"}
    with pytest.raises(NotImplementedError, match="does not support sparse layouts"):
        scattered(9, 7).to("ocl").cos()


def test_layouts_with_blocks_are_refused_when_they_are_made():
    dense = torch.eye(4)
    blocks = dense.to_sparse_bsr((2, 2))
    parts = [it.ocl() for it in (blocks.crow_indices(), blocks.col_indices(), blocks.values())]
    for make in (
        lambda: blocks.to("ocl"),
        lambda: torch.sparse_bsr_tensor(*parts, (4, 4)),
        lambda: torch.sparse_compressed_tensor(*parts, layout=torch.sparse_bsc),
        lambda: dense.ocl().to_sparse_bsc((2, 2)),
        lambda: dense.ocl().to_sparse(layout=torch.sparse_bsr, blocksize=(2, 2)),
        lambda: dense.ocl().to_sparse_csr().to_sparse_bsr((2, 2)),
    ):
        with pytest.raises(NotImplementedError, match="no sparse layouts with blocks"):
            make()
