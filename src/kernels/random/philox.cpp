#include "kernels/random/philox.h"

namespace ocl::kernels {

std::array<ir::Value, 4> philox(std::array<ir::Value, 4> counter, std::array<ir::Value, 2> key) {
  constexpr int kRounds = 10;
  constexpr uint32_t kMultipliers[] = {0xD2511F53, 0xCD9E8D57};
  constexpr uint32_t kKeySteps[] = {0x9E3779B9, 0xBB67AE85};
  for (int round = 0; round < kRounds; ++round) {
    counter = {
        mul_high(counter[2], kMultipliers[1]) ^ counter[1] ^ key[0], counter[2] * kMultipliers[1],
        mul_high(counter[0], kMultipliers[0]) ^ counter[3] ^ key[1], counter[0] * kMultipliers[0]};
    key = {key[0] + kKeySteps[0], key[1] + kKeySteps[1]};
  }
  return counter;
}

}  // namespace ocl::kernels
