#include "torch/ops/layers.h"
#include "torch/versions.h"

// interpolate(mode="inter-area"), which follows OpenCV. Older releases of PyTorch lack it.
#ifdef TORCH_OCL_HAS_INTER_AREA

namespace ocl::aten {
namespace {

using Factor = std::optional<double>;

// For each output of a line, the inputs that it takes and their weights. Which those are turns on
// the last bit of float64 positions, so the table is made on the host. It depends on sizes alone.
class Taps {
 public:
  Taps(int64_t in_size, int64_t out_size, double growth, bool averages)
      : count_(averages ? static_cast<int64_t>(std::ceil(1 / growth)) + 1 : 2) {
    for (int64_t output = 0; output < out_size; ++output) {
      const double begin = static_cast<double>(output) * (1 / growth);
      const double end = std::min(begin + 1 / growth, static_cast<double>(in_size));
      const double first = std::floor(begin);
      // As on the CPU, this is float32 in every type: just under 1 becomes 1, and so no share.
      const auto beyond =
          static_cast<float>(std::max(static_cast<double>(output + 1) - (first + 1) * growth, 0.0));
      const float second_share = beyond - std::floor(beyond);
      for (int64_t tap = 0; tap < count_; ++tap) {
        const double input = first + static_cast<double>(tap);
        const double overlap = std::min(end, input + 1) - std::max(begin, input);
        const float blend = tap == 0 ? 1 - second_share : second_share;
        inputs_.push_back(std::min(static_cast<int64_t>(input), in_size - 1));
        weights_.push_back(averages ? static_cast<float>(overlap / (end - begin)) : blend);
        if (averages && overlap <= kLeastOverlap) weights_.back() = kUnused;
      }
    }
  }

  // Along the last dimension.
  Tensor apply(const Tensor& lines) const {
    const Tensor inputs = at::tensor(inputs_, at::kLong).to(lines.device());
    const Tensor weights = at::tensor(weights_, at::kFloat).to(lines.device());
    const Tensor terms = lines.index_select(-1, inputs).mul_(weights);
    return terms.masked_fill_(weights.eq(kUnused), 0).unflatten(-1, {-1, count_}).sum(-1);
  }

 private:
  static constexpr double kLeastOverlap = 1e-3;
  static constexpr float kUnused = -1;

  int64_t count_;
  std::vector<int64_t> inputs_;
  std::vector<float> weights_;
};

void interpolate(const Tensor& out, const Tensor& self, IntArrayRef /*sizes*/, Factor by_height,
                 Factor by_width) {
  require_floats(self);
  if (out.sizes() == self.sizes()) {
    out.copy_(self);
    return;
  }
  const auto growth = [&](int64_t dim) {
    const double given = (dim == 2 ? by_height : by_width).value_or(0);
    return given > 0 ? given
                     : static_cast<double>(out.size(dim)) / static_cast<double>(self.size(dim));
  };
  // If either dimension grows, both blend two neighbours.
  const bool averages = growth(2) <= 1 && growth(3) <= 1;
  Tensor image = self.to(compute_options(self));
  for (const int64_t dim : {3, 2}) {
    image = Taps(self.size(dim), out.size(dim), growth(dim), averages).apply(image).mT();
  }
  out.copy_(image);
}

TORCH_LIBRARY_IMPL(aten, PrivateUse1, library) {
  Table(library).structured<at::meta::structured__upsample_inter_area2d>("_upsample_inter_area2d",
                                                                         interpolate);
}

}  // namespace
}  // namespace ocl::aten

#endif
