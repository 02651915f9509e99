import os
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from pathlib import Path

import torch
import torch.distributed as dist

from torch_ocl import _C

ENVIRONMENT = {"GLOO_SOCKET_IFNAME": "lo", "POCL_DEVICES": "pthread pthread"}


def test_collectives_ddp_and_fsdp_under_torchrun():
    torchrun = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2"]
    loopback = ["--rdzv-backend=c10d", "--rdzv-endpoint=127.0.0.1:0", "--local-addr=127.0.0.1"]
    done = subprocess.run(
        [*torchrun, *loopback, Path(__file__).with_name("ranks.py")],
        env=os.environ | ENVIRONMENT,
        capture_output=True,
        text=True,
        timeout=600,
    )
    assert done.returncode == 0, done.stderr
    assert done.stdout.count("is done") == 2


def test_sums_of_three_ranks_are_rounded_once(monkeypatch):
    monkeypatch.setenv("GLOO_SOCKET_IFNAME", "lo")
    store, everyone = dist.HashStore(), threading.Barrier(3)
    # In some order of each column's terms, a 16-bit sum overflows or drops the ones.
    terms = torch.tensor([[2048, 60000], [1, 60000], [1, -60000]], dtype=torch.float16)
    terms = torch.cat([terms.roll(shift, 0) for shift in range(3)], 1)

    def reduce(rank):
        backend = _C.make_backend(dist.ProcessGroupGloo(store, rank, 3, timedelta(seconds=100)))
        results = []
        for kind in (dist.ReduceOp.SUM, dist.ReduceOp.AVG):
            backend.allreduce(x := terms[rank].ocl(), kind).wait()
            results.append(x.cpu())
        everyone.wait(100)
        return torch.stack(results)

    with ThreadPoolExecutor(3) as pool:
        for results in pool.map(reduce, range(3)):
            exact = torch.stack([terms.double().sum(0), terms.double().mean(0)])
            assert torch.equal(results, exact.half())


def test_a_killed_rank_gives_the_other_an_error(tmp_path):
    code = f"""if True:
        import os, signal, sys, torch, torch.distributed as dist, torch_ocl
        rank = int(sys.argv[1])
        dist.init_process_group("ocl", "file://{tmp_path}/store", rank=rank, world_size=2)
        x = torch.ones(4).ocl()
        dist.all_reduce(x)
        if rank == 1:
            os.kill(os.getpid(), signal.SIGKILL)
        try:
            dist.all_reduce(x)
        except RuntimeError:
            print("raised", x.tolist())
    """
    ranks = [
        subprocess.Popen(
            [sys.executable, "-c", code, rank],
            env=os.environ | ENVIRONMENT,
            stdout=subprocess.PIPE,
            text=True,
        )
        for rank in "01"
    ]
    try:
        printed = ranks[0].communicate(timeout=200)[0]
    finally:
        for process in ranks:
            process.kill()
            process.communicate()
    assert "raised [2.0, 2.0, 2.0, 2.0]" in printed
    assert ranks[0].returncode == 0
