#include "kernels/hardware/self_tests.h"

#include <bit>

#include "ir/statements.h"
#include "ir/subgroups.h"
#include "kernels/contraction/exact_product.h"
#include "kernels/hardware/matrix_source.h"
#include "kernels/loops/walk.h"

namespace ocl::kernels {
namespace {

using namespace ir;
using launch::Feature;

// Each work-item stores its own number as each partner has it.
bool shuffles_are_right(int device) {
  launch::Launcher& launcher = launch::launcher(device);
  const int items = group_size_for(launcher.target());
  const int masks = std::countr_zero<unsigned>(std::min(launcher.target().subgroup_width, items));
  const Scratch out(device, DType::I32, {masks, items});
  constexpr auto kStorePartners = [](Kernel& kernel, Value out, int masks) {
    for (int bit = 0; bit < masks; ++bit) {
      store(out, local_id() + bit * kernel.group_size, shuffle_xor(local_id(), 1 << bit));
    }
  };
  launcher.run("self_test", {1, items},
               launch::with(kStorePartners, out.view().buffer(), launch::Constant{masks}));
  std::vector<int32_t> partners(out.view().count());
  launcher.download(partners.data(), out.view().address, partners.size() * sizeof(int32_t));
  for (int i = 0; i < masks * items; ++i) {
    if (partners[i] != (i % items ^ 1 << i / items)) return false;
  }
  return true;
}

bool product_is_right(int device, Feature feature, DType dtype) {
  const Factors factors = {dtype,
                           {.allows_tf32 = true, .allows_half_sums = feature == Feature::HalfSums}};
  std::vector<Tile> tiles = fitting_tiles(launch::launcher(device).target(), factors);
  std::erase_if(tiles, [&](const Tile& tile) {
    return (tile.kind == Tile::Kind::Wgmma) != (feature == Feature::Wgmma);
  });
  require<Unsupported>(!tiles.empty(), "no tile fits the device");
  const Tile tile =
      std::ranges::min(tiles, {}, [](const Tile& it) { return it.rows * it.columns; });
  return ExactProduct(device, {tile}, factors, ExactProduct::ragged_size(tile)).is_right();
}

bool is_right(int device, Feature feature, DType dtype) {
  return feature == Feature::Subgroups ? shuffles_are_right(device)
                                       : product_is_right(device, feature, dtype);
}

std::string claim(const Target& target, Feature feature, DType dtype) {
  if (feature == Feature::Matrix || feature == Feature::Wgmma) {
    return matrix_source(MatrixUnit::of(target, dtype));
  }
  return text("dialect {}, width {}, dot2 {}", static_cast<int>(target.dialect),
              target.subgroup_width, target.dot2_fp16);
}

}  // namespace

bool passes_self_test(int device, Feature feature, DType dtype) {
  return launch::launcher(device).passes({feature, dtype, claim, is_right});
}

}  // namespace ocl::kernels
