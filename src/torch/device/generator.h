#pragma once

#include <ATen/core/Generator.h>

#include "kernels/random/random.h"

namespace ocl::aten {

// -1 is the current device.
at::Generator make_generator(c10::DeviceIndex index);
const at::Generator& default_generator(c10::DeviceIndex index);

// Seeds every device's default generator. It touches no driver, as torch.manual_seed calls it.
void seed_default_generators(uint64_t seed);

// Takes the next stream of `generator`, or of the device's default one.
kernels::RandomStream next_stream(const std::optional<at::Generator>& generator,
                                  c10::Device device);

}  // namespace ocl::aten
