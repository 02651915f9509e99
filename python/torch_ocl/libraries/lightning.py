"""Needed until Lightning has an accelerator for `torch.accelerator`, and takes the device of its
strategy and its mixed precision from the accelerator. It ships under several names."""

from types import ModuleType
from typing import Any

import torch

from torch_ocl import ocl
from torch_ocl._patching import Function, wrap
from torch_ocl.libraries.devices import is_ocl, is_the_default
from torch_ocl.libraries.registry import patch
from torch_ocl.ocl._devices import peer_count


class _Accelerator:
    def setup_device(self, device: torch.device) -> None:
        ocl.set_device(device)

    def teardown(self) -> None:
        ocl.empty_cache()

    def get_device_stats(self, device: torch.device) -> dict[str, Any]:
        return ocl.memory_stats(device)

    @staticmethod
    def parse_devices(devices: int | str | list[int]) -> list[int]:
        """A count, -1 for all, or the devices' numbers."""
        if isinstance(devices, str):
            numbers = [int(word) for word in devices.split(",") if word.strip()]
            devices = numbers if "," in devices else numbers[0]
        if isinstance(devices, int):
            devices = list(range(peer_count() if devices == -1 else devices))
        for index in devices:
            ocl.get_device_properties(index)  # names the valid ones
        return list(devices)

    @staticmethod
    def get_parallel_devices(devices: list[int]) -> list[torch.device]:
        return [torch.device("ocl", index) for index in devices]

    auto_device_count = staticmethod(peer_count)
    is_available = staticmethod(ocl.is_available)

    @staticmethod
    def name() -> str:
        return "ocl"


def _extend(module: ModuleType, connector: type, registry: Any) -> None:
    accelerator = type("OclAccelerator", (_Accelerator, module.Accelerator), {})
    # There pickle finds it, for processes that are spawned.
    accelerator.__module__ = module.__name__
    vars(module)["OclAccelerator"] = accelerator
    registry.register("ocl", accelerator, description="OclAccelerator")

    for choose in ("_choose_auto_accelerator", "_choose_gpu_accelerator_backend"):
        wrap(connector, choose)(lambda original: "ocl" if is_the_default() else original())

    @wrap(connector, "_choose_strategy")
    def _(original: Function, self: Any) -> Any:
        strategy = original(self)
        if isinstance(strategy, module.SingleDeviceStrategy) and is_ocl(self._parallel_devices[0]):
            return module.SingleDeviceStrategy(device=self._parallel_devices[0])
        return strategy

    @wrap(connector, "_check_and_init_precision")
    def _(original: Function, self: Any) -> Any:
        if not isinstance(self.accelerator, accelerator):
            return original(self)
        usual = module.MixedPrecision
        vars(module)["MixedPrecision"] = lambda precision, device: usual(precision, "ocl")
        try:
            return original(self)
        finally:
            vars(module)["MixedPrecision"] = usual


def _needs(connector: str, registry: str) -> list[str]:
    methods = ("auto_accelerator", "gpu_accelerator_backend", "strategy")
    return [
        *("Accelerator", "SingleDeviceStrategy(device)", "MixedPrecision(precision, device)"),
        f"{registry}.register",
        f"{connector}._check_and_init_precision",
        *(f"{connector}._choose_{method}" for method in methods),
    ]


def the_trainer_accelerator(module: ModuleType) -> None:
    _extend(module, module._AcceleratorConnector, module.AcceleratorRegistry)


def the_fabric_accelerator(module: ModuleType) -> None:
    _extend(module, module._Connector, module.ACCELERATOR_REGISTRY)


def _without_device_numbers(module: ModuleType, method: str) -> None:
    """Given numbers, DDP is set up on a CUDA stream."""
    wrap(module.DDPStrategy, method)(
        lambda original, self: (
            None if is_the_default() and is_ocl(self.root_device) else original(self)
        )
    )


def the_trainer_ddp(module: ModuleType) -> None:
    _without_device_numbers(module, "determine_ddp_device_ids")


def the_fabric_ddp(module: ModuleType) -> None:
    _without_device_numbers(module, "_determine_ddp_device_ids")


def the_report_of_devices(module: ModuleType) -> None:
    @wrap(module, "_log_device_info")
    def _(original: Function, trainer: Any) -> None:
        if isinstance(trainer.accelerator, _Accelerator):
            module.rank_zero_info("GPU available: True (ocl), used: True")
        else:
            original(trainer)


for package in ("lightning.pytorch", "pytorch_lightning"):
    patch(
        f"{package}.trainer.connectors.accelerator_connector",
        *_needs("_AcceleratorConnector", "AcceleratorRegistry"),
    )(the_trainer_accelerator)
    patch(f"{package}.strategies.ddp", "DDPStrategy.determine_ddp_device_ids")(the_trainer_ddp)
    patch(f"{package}.trainer.setup", "_log_device_info(trainer)", "rank_zero_info")(
        the_report_of_devices
    )
for package in ("lightning.fabric", "lightning_fabric"):
    patch(f"{package}.connector", *_needs("_Connector", "ACCELERATOR_REGISTRY"))(
        the_fabric_accelerator
    )
    patch(f"{package}.strategies.ddp", "DDPStrategy._determine_ddp_device_ids")(the_fabric_ddp)
