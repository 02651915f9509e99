"""Needed until transformers asks `torch.accelerator`, in place of its own list of devices."""

import inspect
from pathlib import Path
from types import ModuleType, SimpleNamespace
from typing import Any

import torch

from torch_ocl import ocl
from torch_ocl._patching import Function, convert_argument, replace_everywhere, wrap
from torch_ocl.libraries.devices import is_ocl, without_ocl
from torch_ocl.libraries.registry import patch


@patch("transformers.utils.import_utils", "is_torch_bf16_gpu_available")
def bfloat16_training(module: ModuleType) -> None:
    original = module.is_torch_bf16_gpu_available
    replace_everywhere(
        "is_torch_bf16_gpu_available", original, lambda: original() or ocl.is_available()
    )


@patch("transformers.training_args", "TrainingArguments._setup_devices.func")
def the_trainer_device(module: ModuleType) -> None:
    @wrap(module.TrainingArguments._setup_devices, "func")
    def _(original: Function, self: Any) -> Any:
        device = original(self)
        # accelerate has chosen, and has heeded `use_cpu` and its own variables.
        chosen: Any = getattr(self.distributed_state, "device", None)
        if not is_ocl(chosen) or (is_ocl(device) and device.index is not None):
            return device
        self._n_gpu = 1
        return torch.device("ocl", ocl.current_device() if chosen.index is None else chosen.index)


@patch(
    "transformers.trainer",
    "Trainer._save_rng_state(output_dir)",
    "Trainer._load_rng_state(checkpoint)",
)
def exact_resuming(module: ModuleType) -> None:
    def state_file(trainer: Any, folder: str) -> Path:
        return Path(folder, f"rng_state_ocl_{trainer.args.process_index}.pth")

    @wrap(module.Trainer, "_save_rng_state")
    def _(original: Function, self: Any, output_dir: str) -> None:
        original(self, output_dir)
        if is_ocl(self.args.device):
            torch.save(ocl.get_rng_state(self.args.device), state_file(self, output_dir))

    @wrap(module.Trainer, "_load_rng_state")
    def _(original: Function, self: Any, checkpoint: str | None) -> None:
        original(self, checkpoint)
        if checkpoint and is_ocl(self.args.device) and state_file(self, checkpoint).exists():
            state = torch.load(state_file(self, checkpoint), weights_only=True)
            ocl.set_rng_state(state, self.args.device)


@patch("transformers.pipelines.base", "Pipeline.__init__(model, device)")
def the_pipeline_device(module: ModuleType) -> None:
    signature = inspect.signature(module.Pipeline.__init__)

    @wrap(module.Pipeline, "__init__")
    def _(original: Function, *arguments: Any, **named: Any) -> None:
        call = signature.bind(*arguments, **named)
        model, device = call.arguments["model"], call.arguments.get("device")
        device_map = getattr(model, "hf_device_map", None)
        if device_map is None and is_ocl(number := 0 if device is None else device):
            call.arguments["device"] = torch.device(number)
        original(*call.args, **call.kwargs)
        first: Any = next(iter(device_map.values())) if device_map else None
        if is_ocl(first):
            call.arguments["self"].device = torch.device(first)


@patch("transformers.modeling_utils", "caching_allocator_warmup(expanded_device_map)")
def models_larger_than_one_buffer(module: ModuleType) -> None:
    """It first allocates a whole model in one piece, and Mesa allows a piece 1 or 2 GiB."""
    convert_argument(module, "caching_allocator_warmup", "expanded_device_map", without_ocl)


class _OnListedDevice:
    """A model, but for its device."""

    device = SimpleNamespace(type="cuda")

    def __init__(self, model: Any) -> None:
        self._model = model

    def __getattr__(self, name: str) -> Any:
        return getattr(self._model, name)


@patch("transformers.generation.utils", "GenerationMixin._valid_auto_compile_criteria")
def compiled_decoding_with_a_static_cache(module: ModuleType) -> None:
    @wrap(module.GenerationMixin, "_valid_auto_compile_criteria")
    def _(original: Function, self: Any, *arguments: Any, **named: Any) -> Any:
        return original(_OnListedDevice(self) if is_ocl(self.device) else self, *arguments, **named)


@patch("transformers.cache_utils", "Cache.prefetch")
def the_offloaded_cache(_module: ModuleType) -> None:
    """It asks torch.cuda for the stream of whatever device it is on."""

    @wrap(torch.cuda, "default_stream")
    def _(original: Function, device: Any = None) -> Any:
        is_ours = isinstance(device, torch.device) and device.type == "ocl"
        return ocl.default_stream(device) if is_ours else original(device)
