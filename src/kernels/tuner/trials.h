#pragma once

#include "kernels/tuner/tuner.h"
#include "kernels/view.h"

// Each checks one candidate's result, and then times it. They throw if it is wrong.
namespace ocl::kernels {

Trial run_trial(int device, const RatedTile& rated);
Trial run_trial(int device, const TunedAttention& candidate);
Trial run_trial(int device, FloatMatvec candidate);
Trial run_trial(int device, MatvecTile candidate);

AttentionShape timed_shape(const TunedAttention& candidate, int64_t length = 1024);

}  // namespace ocl::kernels
