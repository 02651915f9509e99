"""The backend "nccl", and device meshes."""

import torch.distributed as dist

from torch_ocl._patching import convert_argument
from torch_ocl.cuda_alias.names import own_name


def _own_backend(name: str | None) -> str | None:
    return name and name.lower().replace("nccl", "ocl").replace("cuda:", "ocl:")


def install() -> None:
    if not dist.is_available():
        return
    for function in ("init_process_group", "new_group"):
        convert_argument(dist.distributed_c10d, function, "backend", _own_backend)
        setattr(dist, function, getattr(dist.distributed_c10d, function))
    convert_argument(dist.device_mesh.DeviceMesh, "__init__", "device_type", own_name)
    vars(dist)["is_nccl_available"] = dist.is_gloo_available
