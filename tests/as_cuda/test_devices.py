"""Device names, tensor types, checkpoints and torch.cuda."""

import copy
import io
import pickle

import pytest
import torch


@pytest.mark.parametrize(
    "make",
    [
        lambda: torch.ones(2, device="cuda"),
        lambda: torch.ones(2, device="ocl"),
        lambda: torch.ones(2, device=0),
        lambda: torch.ones(2, device=torch.device("cuda", 0)),
        lambda: torch.tensor([1.0, 1.0], device="cuda:0"),
        lambda: torch.as_tensor([1.0, 1.0], device=torch.device(type="cuda")),
        lambda: torch.ones(2).to("cuda", non_blocking=True),
        lambda: torch.ones(2).pin_memory().cuda(),
        lambda: torch.ones(2).cuda(0, non_blocking=True),
        lambda: torch.ones(2).cuda(device="cuda:0"),
        lambda: torch.ones(2).new_ones(2, device="cuda"),
        lambda: torch.ops.aten.ones([2], device="cuda"),
        lambda: torch.ones(2, dtype=torch.int64).type(torch.cuda.FloatTensor),
        lambda: torch.ones(2).type("torch.cuda.FloatTensor"),
        lambda: torch.cuda.FloatTensor([1, 1]),
        lambda: torch.cuda.FloatTensor(2).fill_(1),
        lambda: copy.deepcopy(torch.ones(2).cuda()),
        lambda: pickle.loads(pickle.dumps(torch.ones(2).cuda())),
    ],
)
def test_every_way_onto_the_device(make):
    x = make()
    assert (x.is_cuda, x.is_ocl, x.device.type) == (True, True, "cuda")
    assert x.device == torch.device("cuda:0")
    assert (x.type(), x.tolist()) == ("torch.cuda.FloatTensor", [1, 1])
    assert isinstance(x, torch.cuda.FloatTensor)
    assert x.cuda() is x.to("cuda") is x


def test_a_device_calls_itself_cuda():
    device = torch.device("cuda:0")
    assert (str(device), f"{device}") == ("cuda:0", "cuda:0")
    assert repr(device) == "device(type='cuda', index=0)"
    assert torch.accelerator.current_accelerator().type == "cuda"


def test_other_devices_are_as_before():
    x = torch.ones(2)
    assert (x.is_cuda, x.device.type, x.type()) == (False, "cpu", "torch.FloatTensor")
    assert x.type(torch.int32).dtype == x.cuda().type(torch.IntTensor).dtype == torch.int32
    assert not isinstance(x, torch.cuda.FloatTensor)
    assert str(torch.device("meta")) == "meta"
    with pytest.raises(RuntimeError, match="Invalid device"):
        x.cuda("cpu")
    with pytest.raises(RuntimeError, match="Invalid device string"):
        torch.device("cuda:x")


def test_default_devices():
    with torch.device("cuda"):
        assert torch.nn.Linear(2, 2).weight.is_cuda
    with pytest.warns(UserWarning, match="deprecated"):
        torch.set_default_tensor_type("torch.cuda.HalfTensor")
    try:
        assert torch.empty(1).type() == "torch.cuda.HalfTensor"
    finally:
        torch.set_default_tensor_type(torch.FloatTensor)
    assert torch.empty(1).type() == "torch.FloatTensor"


@pytest.mark.parametrize(
    ("location", "expected"),
    [
        (None, "cuda"),
        ("cuda", "cuda"),
        (torch.device("cuda:0"), "cuda"),
        ("cpu", "cpu"),
        ({"cuda:0": "cpu"}, "cpu"),
        (lambda storage, _: storage.cuda(0), "cuda"),
    ],
)
def test_checkpoints(location, expected):
    torch.save(torch.arange(3).cuda(), file := io.BytesIO())
    assert b"cuda:0" in file.getvalue()
    file.seek(0)
    loaded = torch.load(file, map_location=location)
    assert (loaded.device.type, loaded.tolist()) == (expected, [0, 1, 2])


def test_generators():
    def draw(**generator):
        return torch.rand(4, device="cuda", **generator).tolist()

    torch.cuda.manual_seed(5)
    state = torch.cuda.get_rng_state()
    with torch.random.fork_rng():
        first = draw()
    assert draw() == first != draw()
    assert draw(generator=torch.Generator("cuda").manual_seed(5)) == first
    torch.cuda.random.set_rng_state(state)
    assert draw(generator=torch.cuda.default_generators[0]) == first


def test_what_programs_ask_as_they_start():
    assert torch.cuda.is_available()
    assert torch.backends.cuda.is_built()
    assert torch.cuda.device_count() > torch.cuda.current_device() == 0
    properties = torch.cuda.get_device_properties("cuda")
    assert (properties.major, properties.minor) == torch.cuda.get_device_capability()
    assert properties.name == torch.cuda.get_device_name(0) == torch.ocl.get_device_name()
    assert torch.cuda.is_bf16_supported()
    free, total = torch.cuda.mem_get_info()
    assert 0 < free <= total == properties.total_memory
    # Or libraries would load their binaries.
    assert torch.version.cuda is torch.backends.cudnn.version() is None


def test_memory_streams_and_events():
    before = torch.cuda.memory_allocated()
    start, end = torch.cuda.Event(enable_timing=True), torch.cuda.Event(enable_timing=True)
    with torch.cuda.stream(stream := torch.cuda.Stream()), torch.cuda.nvtx.range("work"):
        start.record()
        x = torch.ones(1 << 16, device="cuda")
        end.record()
    torch.cuda.current_stream().wait_stream(stream)
    x.record_stream(torch.cuda.current_stream())
    assert x.sum().item() == 1 << 16
    assert start.elapsed_time(end) >= 0
    assert torch.cuda.memory.max_memory_allocated() >= before + x.nbytes
    with pytest.raises(torch.cuda.OutOfMemoryError):
        torch.empty(1 << 44, device="cuda")


def test_what_cannot_work_says_so():
    from torch.utils import cpp_extension

    for attempt in (
        torch.cuda.CUDAGraph,
        torch.cuda.utilization,
        lambda: cpp_extension.CUDAExtension("add", ["add.cu"]),
    ):
        with pytest.raises(RuntimeError, match="needs NVIDIA's CUDA"):
            attempt()
