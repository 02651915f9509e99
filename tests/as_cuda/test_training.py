"""Training as programs for CUDA do it, against the CPU."""

import copy
import subprocess
import sys

import pytest
import torch
import torch.distributed as dist
import torch.nn.functional as F
from torch import nn


@pytest.mark.filterwarnings("ignore::FutureWarning", "ignore::DeprecationWarning")
@pytest.mark.parametrize(
    ("autocast", "make_scaler"),
    [
        (lambda: torch.autocast("cuda"), lambda: torch.amp.GradScaler("cuda")),
        (torch.cuda.amp.autocast, torch.cuda.amp.GradScaler),
    ],
)
def test_mixed_precision(autocast, make_scaler):
    host = nn.Linear(16, 4)
    model, x = copy.deepcopy(host).cuda(), torch.randn(8, 16)
    optimizer, scaler = torch.optim.SGD(model.parameters(), 0.1), make_scaler()
    with autocast():
        assert torch.is_autocast_enabled()
        y = model(x.cuda())
        assert y.dtype == torch.get_autocast_gpu_dtype() == torch.float16
        loss = y.square().mean()
    assert not torch.is_autocast_enabled()
    scaler.scale(loss).backward()
    scaler.step(optimizer)
    scaler.update(torch.tensor(8.0).cuda())
    assert scaler.get_scale() == 8

    host(x).square().mean().backward()
    expected = host.weight - 0.1 * host.weight.grad
    torch.testing.assert_close(model.weight.cpu(), expected, atol=1e-4, rtol=1e-3)


def test_a_function_that_casts_its_inputs():
    class Widened(torch.autograd.Function):
        @staticmethod
        @torch.amp.custom_fwd(device_type="cuda", cast_inputs=torch.float32)
        def forward(ctx, x):
            return x.clone()

    with torch.autocast("cuda"):
        assert Widened.apply(torch.ones(2).cuda().half()).dtype == torch.float32


def test_cudnn_settings_change_no_result(monkeypatch):
    monkeypatch.setattr(torch.backends.cudnn, "benchmark", True)
    monkeypatch.setattr(torch.backends.cudnn, "allow_tf32", False)
    layers = nn.ModuleList([nn.Conv1d(4, 4, 3), nn.BatchNorm1d(4), nn.LSTM(6, 5)])

    def run(x):
        layers.to(x.device)[2].flatten_parameters()
        return layers[2](layers[1](layers[0](x)))[0].cpu()

    x = torch.randn(2, 4, 8)
    torch.testing.assert_close(run(x.cuda()), run(x))


def test_choosing_an_attention_kernel():
    q = torch.randn(1, 2, 8, 16)
    with torch.nn.attention.sdpa_kernel(torch.nn.attention.SDPBackend.FLASH_ATTENTION):
        actual = F.scaled_dot_product_attention(*[q.cuda()] * 3)
    torch.testing.assert_close(actual.cpu(), F.scaled_dot_product_attention(q, q, q))


def test_data_parallel():
    host, x = nn.Linear(4, 2), torch.randn(6, 4, requires_grad=True)
    actual = nn.DataParallel(copy.deepcopy(host)).cuda()(x)
    assert actual.is_cuda
    torch.testing.assert_close(actual.cpu(), host(x))
    torch.testing.assert_close(*(torch.autograd.grad(y.sum(), x) for y in (actual, host(x))))


def test_the_profiler():
    activities = [torch.profiler.ProfilerActivity.CPU, torch.profiler.ProfilerActivity.CUDA]
    x = torch.ones(64, 64).cuda()
    for profile in (
        torch.profiler.profile(activities=activities),
        torch.profiler.profile(),
        torch.autograd.profiler.profile(use_device="cuda"),
    ):
        with profile:
            (x @ x).sum().item()
        averages = profile.key_averages()
        assert sum(event.self_device_time_total for event in averages) > 0
        assert "aten::mm" in averages.table(sort_by="cuda_time_total")


def test_nccl(tmp_path):
    command = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2"]
    command += ["--rdzv-backend=c10d", "--rdzv-endpoint=127.0.0.1:0", "--local-addr=127.0.0.1"]
    done = subprocess.run([*command, __file__], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


def one_rank():
    assert dist.is_nccl_available()
    dist.init_process_group(backend="nccl", device_id=torch.device("cuda:0"))
    torch.cuda.set_device("cuda:0")
    rank = dist.get_rank()
    model = nn.parallel.DistributedDataParallel(nn.Linear(2, 1).cuda(), device_ids=[0])
    model(torch.full((1, 2), float(rank))).sum().backward()
    assert model.module.weight.grad.tolist() == [[0.5, 0.5]]
    dist.all_reduce(x := torch.ones(1).cuda(), group=dist.new_group([0, 1], backend="nccl"))
    assert x.item() == 2
    dist.barrier(device_ids=[0])

    mesh = dist.device_mesh.init_device_mesh("cuda", (2,))
    sharded = dist.fsdp.fully_shard(nn.Linear(2, 4, bias=False).cuda(), mesh=mesh)
    sharded(torch.full((1, 2), float(rank)).cuda()).sum().backward()
    assert sharded.weight.grad.to_local().tolist() == [[0.5, 0.5]] * 2
    dist.destroy_process_group()


if __name__ == "__main__":
    import torch.distributed.fsdp

    one_rank()
