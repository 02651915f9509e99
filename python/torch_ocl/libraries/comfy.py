"""Needed until ComfyUI uses PyTorch's fused attention on cards that are not NVIDIA's or Intel's.
Its own attention is slower, and needs more memory."""

from types import ModuleType

from torch_ocl.libraries.devices import is_ocl
from torch_ocl.libraries.registry import patch


@patch(
    "comfy.model_management",
    "ENABLE_PYTORCH_ATTENTION",
    "get_torch_device",
    "args.use_split_cross_attention",
    "args.use_quad_cross_attention",
)
def fused_attention(module: ModuleType) -> None:
    chose_another = module.args.use_split_cross_attention or module.args.use_quad_cross_attention
    if is_ocl(module.get_torch_device()) and not chose_another:
        vars(module)["ENABLE_PYTORCH_ATTENTION"] = True
