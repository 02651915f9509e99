#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace ocl {

enum class FallbackMode : uint8_t { Warn, Error, Quiet };
enum class DeviceOrder : uint8_t { Fastest, Platform };
// Under which driver to list a card that has several.
enum class DriverChoice : uint8_t { Vendor, Mesa, All };

// The TORCH_OCL_* environment variables. A malformed value is an error that lists the valid ones.
namespace options {

FallbackMode fallback_mode();
DeviceOrder device_order();
DriverChoice driver_choice();
const char* visible_devices_variable();
std::optional<std::vector<int>> visible_devices();
bool is_disabled(std::string_view capability);
std::filesystem::path cache_directory();
std::filesystem::path tuning_directory();
bool is_logged(std::string_view topic);
int64_t cache_limit_bytes();
// Null leaves these two to the table of known faults.
std::optional<bool> probes_kernels();
std::optional<bool> splits_launches();
int probe_seconds();
bool runs_self_tests();
// How many kernels are built at once, while the host runs on. With 0 it waits for each.
int build_jobs();
// How many kernels may be built while one goes unused, before a driver that holds much memory
// for each is told to drop it.
int unload_after();

// pytorch_dlprim's variables.
bool keeps_free_memory();
bool keeps_kernels_on_disk();
int debug_level();

}  // namespace options
}  // namespace ocl
