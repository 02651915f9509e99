#include "kernels/contraction/self_test.h"

#include "kernels/contraction/exact_product.h"
#include "kernels/hardware/matrix_source.h"

namespace ocl::kernels {
namespace {

using namespace ir;
using launch::Feature;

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

std::string claim(const Target& target, Feature feature, DType dtype) {
  if (feature == Feature::Matrix || feature == Feature::Wgmma) {
    return matrix_source(MatrixUnit::of(target, dtype));
  }
  return text("dialect {}, width {}, dot2 {}", static_cast<int>(target.dialect),
              target.subgroup_width, target.dot2_fp16);
}

}  // namespace

bool passes_self_test(int device, Feature feature, DType dtype) {
  return launch::launcher(device).passes({feature, dtype, claim, product_is_right});
}

}  // namespace ocl::kernels
