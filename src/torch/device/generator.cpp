#include "torch/device/generator.h"

#include "runtime/per_device.h"
#include "torch/device/draw_log.h"
#include "torch/device/guard.h"
#include "torch/tensors.h"

namespace ocl::aten {
namespace {

using kernels::RandomStream;

// Its saved state is 16 bytes: the seed, then the offset, each a little-endian uint64.
class Generator final : public c10::GeneratorImpl {
 public:
  Generator(c10::Device device, RandomStream stream)
      : GeneratorImpl(device, c10::DispatchKeySet(c10::DispatchKey::PrivateUse1)),
        stream_(stream) {}

  static c10::DeviceType device_type() { return kOcl; }

  RandomStream advance() { return {stream_.seed, stream_.offset++}; }

  void set_current_seed(uint64_t seed) override { stream_ = {seed, 0}; }
  uint64_t current_seed() const override { return stream_.seed; }
  void set_offset(uint64_t offset) override { stream_.offset = offset; }
  uint64_t get_offset() const override { return stream_.offset; }

  uint64_t seed() override {
    set_current_seed(c10::detail::getNonDeterministicRandom());
    return stream_.seed;
  }

  c10::intrusive_ptr<c10::TensorImpl> get_state() const override {
    const Tensor state = at::empty({sizeof(stream_)}, at::kByte);
    std::memcpy(state.data_ptr(), &stream_, sizeof(stream_));
    return state.getIntrusivePtr();
  }

  void set_state(const c10::TensorImpl& state) override {
    at::detail::check_rng_state(state);
    TORCH_CHECK(state.numel() == sizeof(stream_), "An ocl generator's state has ", sizeof(stream_),
                " bytes, but this one has ", state.numel());
    std::memcpy(&stream_, state.data(), sizeof(stream_));
  }

 private:
  Generator* clone_impl() const override { return new Generator(device(), stream_); }

  RandomStream stream_;
};

std::vector<at::Generator>& default_generators() {
  // Never destroyed: each may own a Python object.
  static auto* generators = [] {
    auto* all = new std::vector<at::Generator>();
    for (int index = 0; index < runtime::kMaxDevices; ++index) {
      all->push_back(make_generator(static_cast<c10::DeviceIndex>(index)));
      all->back().seed();
    }
    return all;
  }();
  return *generators;
}

}  // namespace

at::Generator make_generator(c10::DeviceIndex index) {
  return at::make_generator<Generator>(resolve({kOcl, index}),
                                       RandomStream{c10::default_rng_seed_val, 0});
}

const at::Generator& default_generator(c10::DeviceIndex index) {
  index = resolve({kOcl, index}).index();
  runtime::device_info(index);  // throws if there is none
  return default_generators()[index];
}

void seed_default_generators(uint64_t seed) {
  for (at::Generator& generator : default_generators()) {
    const std::lock_guard lock(generator.mutex());
    generator.set_current_seed(seed);
  }
}

RandomStream next_stream(const std::optional<at::Generator>& generator, c10::Device device) {
  return DrawLog::next([&] {
    auto* chosen =
        at::get_generator_or_default<Generator>(generator, default_generator(device.index()));
    const std::lock_guard lock(chosen->mutex_);
    return chosen->advance();
  });
}

}  // namespace ocl::aten
