import json
import os

from faults import run

STEPS = int(os.environ.get("SOAK_STEPS", 400))
TRAINING = """
    import json, random, resource
    import torch.nn.functional as F

    random.seed(0)
    model = torch.nn.Sequential(torch.nn.Linear(16, 32), torch.nn.ReLU(), torch.nn.Linear(32, 8))
    optimizer = torch.optim.SGD(model.ocl().parameters(), lr=0.01, momentum=0.9)
    for quarter in range(4):
        for _ in range(int(os.environ["STEPS"]) // 4):
            x = torch.randn(random.randint(33, 64), 16)
            optimizer.zero_grad()
            F.cross_entropy(model(x.ocl()), x[:, :8].argmax(1).ocl()).backward()
            optimizer.step()
        torch.ocl.synchronize()
        resident = int(open("/proc/self/statm").read().split()[1]) * resource.getpagesize()
        print(json.dumps([resident, torch.ocl.memory_reserved(), layer().live_references()]))
"""


def test_memory_and_objects_level_off():
    quarters = [json.loads(line) for line in run(TRAINING, STEPS=STEPS).out.splitlines()]
    print("Host bytes, device bytes and OpenCL references after each quarter:", quarters)
    (host, *rest), (last_host, *last_rest) = quarters[1], quarters[3]
    assert last_rest == rest
    assert last_host - host < 4 << 20


def test_an_unused_kernel_is_unloaded_and_comes_back_to_stay():
    code = """
        x = torch.rand(100)
        y = x.ocl()

        def loads(*names):
            calls()
            for name in names:
                torch.testing.assert_close(getattr(y, name)().cpu(), getattr(x, name)())
            return len(calls("clCreateKernel"))

        loads("abs", "neg", "ceil", "neg", "floor", "neg", "sign", "neg")
        again = loads("neg"), loads("abs")
        loads("round", "trunc", "frac", "sqrt")
        print(*again, loads("abs"))
    """
    settings = {"LAYER_LOGS_CALLS": 1, "TORCH_OCL_SELF_TESTS": 0}
    assert run(code, TORCH_OCL_UNLOAD_AFTER=2, **settings).out == "0 1 0"
    assert run(code, **settings).out == "0 0 0"
