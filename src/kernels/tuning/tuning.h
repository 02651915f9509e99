#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "kernels/tuning/attention_tile.h"
#include "kernels/tuning/gemm_tiles.h"
#include "kernels/tuning/matvec_tile.h"
#include "runtime/device_info.h"

// What the tuner found for one device under one driver. docs/tuning.md describes the file.
namespace ocl::kernels {

constexpr const char* kTileKindNames[] = {"portable", "matrix", "wgmma"};
constexpr const char* kPassNames[] = {"output", "query_gradient", "key_gradient"};
constexpr int kTunedHeadWidths[] = {64, 128};
constexpr int kAttentionRegisters[] = {64, 128, 192, 255};
constexpr int kMatvecElements[] = {16, 32, 64, 128};

// The registers to size one pass's tiles for, at heads up to `width`.
struct TunedAttention {
  bool uses_matrix_unit;
  Pass pass;
  int width;
  int registers;

  bool operator==(const TunedAttention&) const = default;
};

// Whatever is empty or 0 keeps its default.
struct Tuning {
  std::vector<RatedTile> products;
  std::vector<TunedAttention> attention;
  int matvec_elements = 0;  // for each work-item
  std::optional<MatvecTile> quantized_matvec;

  int attention_registers(const ir::Target& target, const AttentionShape& shape) const;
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
