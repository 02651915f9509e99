import pytest
from _torch_ocl_entry import autoload
from faults import run


@pytest.mark.parametrize(
    ("name", "valid"),
    [
        ("TORCH_OCL_DEVICE_ORDER", "fastest, platform"),
        ("TORCH_OCL_DRIVER", "vendor, mesa, all"),
        ("TORCH_OCL_VISIBLE_DEVICES", "device numbers"),
        ("TORCH_OCL_DISABLE", "fp64, fp16, denormals"),
        ("TORCH_OCL_LOG", "1, devices, builds"),
        ("TORCH_OCL_PROBE", "auto, 0, 1"),
        ("TORCH_OCL_PROBE_SECONDS", "whole numbers from 1"),
        ("TORCH_OCL_BUILD_JOBS", "whole numbers from 0"),
        ("TORCH_OCL_UNLOAD_AFTER", "whole numbers from 1"),
        ("TORCH_OCL_SPLIT_LAUNCHES", "auto, 0, 1"),
        ("TORCH_OCL_CACHE_MIB", "whole numbers from 1"),
        ("OPENCL_DEBUG_MODE", "whole numbers from 0"),
        ("OPENCL_NO_MEM_CACHE", "whole numbers from 0"),
        ("DLPRIM_CACHE_DISABLE", "whole numbers from 0"),
    ],
)
def test_a_malformed_variable_lists_the_valid_values(name, valid, tmp_path):
    code = f"""
        with pytest.raises(RuntimeError, match="{name}: '1x' is not valid. Valid values: {valid}"):
            torch.ones(2).ocl().neg()
    """
    run(code, **{name: "1x"}, TORCH_OCL_CACHE_DIR=tmp_path)


def test_a_malformed_request_to_autoload_warns(monkeypatch):
    monkeypatch.setenv("TORCH_OCL_AUTOLOAD", "yes")
    with pytest.warns(UserWarning, match="Valid values: 0, 1"):
        autoload()


def test_a_bad_index_lists_the_valid_ones():
    code = """
        ocl = torch.ocl
        uses = [ocl.set_device, ocl.synchronize, ocl.current_stream, ocl.Stream, ocl.mem_get_info]
        uses += [ocl.get_device_name, ocl.get_rng_state, lambda i: torch.ones(1).ocl(i)]
        torch.ones(1).ocl()
        for index in (63, 100):
            for use in uses:
                with pytest.raises(RuntimeError, match=f"ocl:{index}. Valid devices: ocl:0"):
                    use(index)
        for index in (256, 2**40):
            for use in uses[:-1]:
                with pytest.raises(RuntimeError, match=f"ocl:{index}. Valid devices: ocl:0"):
                    use(index)
    """
    run(code)


def test_denormals_can_be_flushed():
    code = """
        halved = (torch.tensor([2.0**-126] * 16).ocl() * 0.5)[0].item()
        assert all("-cl-denorms-are-zero" in call[5] for call in calls("clBuildProgram"))
        # The option is a permission, which zink does not use.
        assert halved == 0 or (torch.ocl.get_device_name().startswith("zink") and halved == 2**-127)
    """
    run(code, TORCH_OCL_DISABLE="denormals", LAYER_LOGS_CALLS=1)
