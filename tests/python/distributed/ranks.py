"""What each of two ranks runs under torchrun."""

import os

import pytest
import torch
import torch.distributed as dist
from torch.distributed.fsdp import fully_shard
from torch.nn.parallel import DistributedDataParallel

import torch_ocl  # noqa: F401


def on_device(*values):
    return torch.tensor(values, dtype=torch.float32, device="ocl")


def reductions(rank):
    for op, expected in [("SUM", [1, 8]), ("MAX", [1, 4]), ("AVG", [0.5, 4])]:
        x = on_device(rank, 4)
        dist.all_reduce(x, getattr(dist.ReduceOp, op))
        assert x.tolist() == expected
    gapped = on_device(rank, 7, 2, 7)
    dist.reduce(gapped[::2], 1)
    assert gapped.tolist() == [[0, 7, 2, 7], [1, 7, 4, 7]][rank]
    share = on_device(0)
    dist.reduce_scatter_tensor(share, on_device(1, 2))
    assert share.tolist() == [[2], [4]][rank]
    uneven = torch.empty(1 + rank, device="ocl")
    dist.reduce_scatter(uneven, [on_device(1), on_device(2, 3)])
    assert uneven.tolist() == [[2], [4, 6]][rank]
    on_host = torch.ones(2)
    dist.all_reduce(on_host, async_op=True).get_future().wait()
    assert on_host.tolist() == [2, 2]


def movements(rank):
    def pair():
        return [on_device(9), on_device(9)]

    x = on_device(rank)
    dist.broadcast(x, 1)
    assert x.tolist() == [1]
    dist.all_gather(pieces := pair(), on_device(rank))
    assert torch.cat(pieces).tolist() == [0, 1]
    dist.all_gather_into_tensor(stacked := torch.empty(2, 2, device="ocl"), on_device(rank, 5))
    assert stacked.tolist() == [[0, 5], [1, 5]]
    dist.gather(on_device(rank), pieces := (pair() if rank == 0 else None))
    assert rank == 1 or torch.cat(pieces).tolist() == [0, 1]
    dist.scatter(x, [on_device(3), on_device(4)] if rank == 0 else None)
    assert x.tolist() == [3 + rank]
    dist.all_to_all_single(mixed := on_device(0, 0), on_device(rank, 10 + rank))
    assert mixed.tolist() == [10 * rank, 10 * rank + 1]
    dist.all_to_all(pieces := pair(), [on_device(rank), on_device(10 + rank)])
    assert torch.cat(pieces).tolist() == [10 * rank, 10 * rank + 1]
    dist.all_gather_object(names := [None, None], f"rank {rank}")
    assert names == ["rank 0", "rank 1"]


def both_receive_before_they_send(rank):
    x = on_device(9)
    for work in [dist.irecv(x, 1 - rank), dist.isend(on_device(rank), 1 - rank)]:
        work.wait()
    assert x.tolist() == [1 - rank]
    if rank == 0:
        assert (dist.recv(x), x.tolist()) == (1, [6])
    else:
        dist.send(on_device(6), 0)


def every_type_moves(rank):
    for name in [
        "bool",
        "int16",
        "uint16",
        "uint32",
        "uint64",
        "bfloat16",
        "float8_e5m2",
        "complex64",
        "complex128",
    ]:
        dtype = getattr(torch, name)

        def piece(*values, dtype=dtype):
            return torch.tensor(values).to(dtype).ocl()

        dist.broadcast(one := piece(rank)[0], 1)
        dist.all_gather(gathered := [piece(1), piece(0)], piece(rank))
        dist.all_gather_into_tensor(whole := piece(1, 0), piece(rank))
        dist.scatter(share := piece(1 - rank), [piece(0), piece(1)] if rank == 0 else None)
        dist.gather(share, at_root := ([piece(1), piece(0)] if rank == 0 else None))
        dist.all_to_all_single(mixed := piece(1, 0), piece(rank, rank))
        dist.all_to_all(pieces := [piece(1), piece(0)], [piece(rank), piece(rank)])
        (dist.recv if rank == 0 else dist.send)(sent := piece(rank), 1 - rank)
        for parts in [
            gathered,
            [whole],
            at_root or [whole],
            [mixed],
            pieces,
            [piece(0), one, sent],
        ]:
            values = [x for part in parts for x in part.cpu().view(-1).tolist()]
            assert values == [0, 1, 1][: len(values)], name
    with pytest.raises(RuntimeError, match="same dtype"):
        dist.group.WORLD.allgather([[on_device(0), on_device(0)]], [torch.zeros(1).int().ocl()])


def every_type_adds(rank):
    for name in ["int16", "uint16", "uint32", "uint64", "float16", "float8_e5m2", "complex64"]:
        x = torch.tensor([1, 3]).to(getattr(torch, name)).ocl()
        dist.reduce_scatter_tensor(share := torch.empty(1, dtype=x.dtype).ocl(), x)
        dist.all_reduce(x)
        assert (x.tolist(), share.item()) == ([2, 6], [2, 6][rank]), name
    dist.all_reduce(flags := torch.tensor([True, rank == 0, False]).ocl())
    assert flags.view(torch.uint8).tolist() == [1, 1, 0]


def averages_do_not_overflow(_rank):
    for dtype in (torch.float16, torch.bfloat16, torch.float32):
        largest = torch.finfo(dtype).max
        for device in ("ocl", "cpu"):
            x = torch.tensor([largest, -largest], dtype=dtype).to(device)
            dist.reduce_scatter_tensor(share := x[:1].clone(), x, dist.ReduceOp.AVG)
            dist.all_reduce(x, dist.ReduceOp.AVG)
            assert (x.tolist(), abs(share.item())) == ([largest, -largest], largest)


def collectives_see_earlier_results(rank):
    for device in ("ocl", "cpu"):
        x, whole = torch.ones(4).to(device), torch.zeros(4).to(device)
        works = [dist.all_reduce(part, async_op=True) for part in (x, x[1:], x[::2])]
        works.append(dist.all_gather_into_tensor(whole, x[:2], async_op=True))
        works.append(dist.isend(x, 1) if rank == 0 else dist.irecv(x, 0))
        for work in works[::-1]:
            work.wait()
        assert (x.tolist(), whole.tolist()) == ([4, 4, 8, 4], [4] * 4)


def a_barrier_ends_after_earlier_collectives(rank):
    received = on_device(0)
    pending = dist.irecv(received, 1 - rank)  # which it must not wait for
    for _ in range(3):
        x = torch.ones(1024, 2048).ocl()[:, ::2]
        work = dist.all_reduce(x, async_op=True)
        dist.barrier()
        assert work.is_completed()
        assert x[-1, -1].item() == 2
    dist.send(on_device(5), 1 - rank)
    pending.wait()
    assert received.item() == 5


def edge_columns_are_exchanged(rank):
    grid = torch.full((3, 2), float(rank)).ocl()
    for work in [dist.irecv(grid[:, 0], 1 - rank), dist.isend(grid[:, 1], 1 - rank)]:
        work.wait()
    assert grid.tolist() == [[1 - rank, rank]] * 3


def storage_and_kernel_errors(_rank):
    source = on_device(1)
    dist.all_reduce(clone := torch._lazy_clone(source))
    assert (source.item(), clone.item()) == (1, 2)
    clone.untyped_storage().resize_(0)
    with pytest.raises(RuntimeError, match="was freed"):
        dist.all_reduce(clone)
    wrong = source[torch.tensor([7]).ocl()]
    dist.all_reduce(wrong)
    with pytest.raises(RuntimeError, match="out of bounds"):
        wrong.item()


def computing_goes_on_during_a_collective(rank):
    """Rank 1 joins only after rank 0 has computed, and said so."""
    x, side_channel = on_device(1), dist.new_group(backend="gloo")
    if rank == 0:
        work = dist.all_reduce(x, async_op=True)
        assert (on_device(2) + on_device(3)).tolist() == [5]
        assert not work.is_completed()
    dist.barrier(side_channel)
    (work if rank == 0 else dist.all_reduce(x, async_op=True)).wait()
    assert x.tolist() == [2]


def bad_arguments_raise():
    with pytest.raises(RuntimeError, match="2 times its elements"):
        dist.all_gather_into_tensor(on_device(0, 0, 0), on_device(1))
    with pytest.raises(RuntimeError, match="average integers"):
        dist.all_reduce(torch.tensor([1]).ocl(), dist.ReduceOp.AVG)
    dist.barrier()


def trained_weights(wrap, share):
    torch.manual_seed(0)
    layers = torch.nn.Linear(8, 12), torch.nn.ReLU(), torch.nn.Linear(12, 5)
    model, batches = wrap(torch.nn.Sequential(*layers).ocl()), torch.randn(3, 16, 8)
    optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
    for batch in batches:
        optimizer.zero_grad()
        model(batch[share].ocl()).square().mean().backward()
        optimizer.step()
    return [getattr(p, "full_tensor", p.detach)().cpu() for p in model.parameters()]


def sharded(model):
    fully_shard(model[0])
    return fully_shard(model)


def training(rank):
    alone = trained_weights(lambda model: model, slice(None))
    for wrap in (DistributedDataParallel, sharded):
        torch.testing.assert_close(trained_weights(wrap, slice(rank, None, 2)), alone)


def main():
    torch.ocl.set_device(int(os.environ["LOCAL_RANK"]) % torch.ocl.device_count())
    assert dist.get_default_backend_for_device("ocl") == "ocl"
    dist.init_process_group("ocl")
    rank = dist.get_rank()
    for check in (
        reductions,
        movements,
        both_receive_before_they_send,
        every_type_moves,
        every_type_adds,
        averages_do_not_overflow,
        collectives_see_earlier_results,
        a_barrier_ends_after_earlier_collectives,
        edge_columns_are_exchanged,
        storage_and_kernel_errors,
        computing_goes_on_during_a_collective,
        training,
    ):
        check(rank)
    bad_arguments_raise()
    dist.destroy_process_group()
    print(f"rank {rank} is done\n", end="")


if __name__ == "__main__":
    main()
