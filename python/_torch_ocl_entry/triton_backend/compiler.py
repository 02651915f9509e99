"""Triton's compiler stops at Triton IR. The rest happens at a kernel's first launch."""

import dataclasses
import hashlib
from collections.abc import Callable
from types import ModuleType
from typing import Any

from triton._C.libtriton import ir, passes
from triton.backends.compiler import BaseBackend, GPUTarget, Language

BACKEND = "ocl"
# Triton caches what the stages below make, so this changes when they do.
STAGES_VERSION = "2"
# Ends a kernel's IR, because Triton gives the driver nothing else to load it from.
WARPS_NOTE = b"\n// num_warps: "


@dataclasses.dataclass(frozen=True)
class Options:
    num_warps: int = 4
    debug: bool = False
    sanitize_overflow: bool = True
    supported_fp8_dtypes: tuple[str, ...] = ("fp8e4b8", "fp8e4nv", "fp8e5", "fp8e5b16")
    deprecated_fp8_dot_operand_dtypes: tuple[str, ...] = ()
    default_dot_input_precision: str = "ieee"
    allowed_dot_input_precisions: tuple[str, ...] = ("ieee", "tf32", "tf32x3", "bf16x3", "bf16x6")
    max_num_imprecise_acc_default: int = 0
    backend_name: str = BACKEND
    arch: str = BACKEND
    warp_size: int = 32
    # Accepted so that kernels run unchanged; they have no effect.
    num_stages: int = 3
    num_ctas: int = 1
    maxnreg: int | None = None
    enable_fp_fusion: bool = True
    enable_reflect_ftz: bool = True
    launch_pdl: bool = False
    waves_per_eu: int = 0
    matrix_instr_nonkdim: int = 0
    kpack: int = 1
    extern_libs: object = None
    ir_override: str | None = None
    instrumentation_mode: str = ""
    fpsan_homomorphic_casts: bool = False
    launch_cooperative_grid: bool = False

    def __post_init__(self) -> None:
        if self.num_warps < 1 or self.num_warps & (self.num_warps - 1):
            raise ValueError("num_warps must be a power of 2")
        if self.launch_cooperative_grid:
            raise NotImplementedError("OpenCL has no launch_cooperative_grid.")

    def hash(self) -> str:
        return hashlib.sha256(repr(self).encode()).hexdigest()


def _simplify(module: ir.module, metadata: dict[str, Any]) -> ir.module:
    manager = ir.pass_manager(module.context)
    passes.common.add_inliner(manager)
    passes.common.add_canonicalizer(manager)
    passes.ttir.add_combine(manager)
    passes.ttir.add_reorder_broadcast(manager)
    passes.common.add_cse(manager)
    passes.common.add_symbol_dce(manager)
    manager.run(module, "simplify")
    return module


def _check(module: ir.module, metadata: dict[str, Any]) -> bytes:
    """Reads the IR now, so that what cannot run is refused when it is compiled."""
    from torch_ocl import _C, ocl

    text, warps = str(module), metadata["num_warps"]
    kernel = _C.TritonKernel(text, f"{module.get_entry_func_name()}.ttir")
    shared = kernel.resources(ocl.current_device(), warps)[1] if ocl.is_available() else 0
    metadata.update(name=kernel.name, shared=max(shared, 1))  # occupancy code divides by it
    return text.encode() + WARPS_NOTE + b"%d" % warps


class OclBackend(BaseBackend):  # type: ignore[misc]
    binary_ext = "oclir"

    @staticmethod
    def supports_target(target: GPUTarget) -> bool:
        return bool(target.backend == BACKEND)

    def hash(self) -> str:
        """A kernel's `shared` is planned for one kind of device."""
        from torch_ocl import ocl

        device = repr(ocl.get_device_properties()) if ocl.is_available() else ""
        return f"{BACKEND}-{STAGES_VERSION}-{hashlib.sha256(device.encode()).hexdigest()}"

    def parse_options(self, options: dict[str, Any]) -> Options:
        known = {field.name for field in dataclasses.fields(Options)}
        return Options(**{k: v for k, v in options.items() if k in known and v is not None})

    def add_stages(self, stages: dict[str, Any], options: Options, language: Language) -> None:
        if language != Language.TRITON:
            raise NotImplementedError("Gluon kernels cannot run on an OpenCL device.")
        stages.update({"ttir": _simplify, self.binary_ext: _check})

    def load_dialects(self, context: ir.context) -> None:
        """It has none of its own."""

    def get_codegen_implementation(self, options: Options) -> dict[str, Callable[..., object]]:
        return {"min_dot_size": lambda first, second: (1, 1, 1)}

    def get_module_map(self) -> dict[str, ModuleType]:
        # It only names the functions, and by the names that stored IR has too.
        from triton.language.extra.cuda import libdevice

        return {"triton.language.extra.libdevice": libdevice}

    def pack_metadata(self, metadata: Any) -> int:  # noqa: ANN401 - a tuple made at run time
        return int(metadata.num_warps)
