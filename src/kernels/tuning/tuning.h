#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "kernels/contraction/tiles.h"
#include "runtime/device_info.h"

// What the tuner found for one device under one driver. docs/tuning.md describes the file.
namespace ocl::kernels {

struct Tuning {
  std::vector<RatedTile> products;
};

std::filesystem::path tuning_path(const runtime::DeviceInfo& device);

std::string format_tuning(const Tuning& tuning, const runtime::DeviceInfo& device);
// Throws if the file is damaged, is of a later version, or names a tile that `target` lacks.
Tuning parse_tuning(std::string_view contents, const ir::Target& target);

// Throws rather than replace a file that a later release wrote.
void store_tuning(const Tuning& tuning, const runtime::DeviceInfo& device);

// Read once, at first use. Empty if there is no file; also, with a warning, if it is unusable.
const Tuning& tuning_of(int device);

}  // namespace ocl::kernels
