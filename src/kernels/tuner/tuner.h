#pragma once

#include <string>
#include <variant>

#include "kernels/tuning/tuning.h"

// The autotuner behind `torch-ocl tune`. Default tiles are chosen for an architecture; this times
// the candidates on the user's own device, and the tuning file keeps the result.
namespace ocl::kernels {

enum class Family : uint8_t { Products, Attention, Matvec };

struct FloatMatvec {
  int elements_per_item;
};

using Candidate = std::variant<RatedTile, TunedAttention, FloatMatvec, MatvecTile>;

struct Trial {
  Candidate candidate;
  double gigaflops = 0;
  std::string failure = {};  // empty if it was right
};

// The schedules that `device` can run: for float32, and with matrix instructions for float16.
std::vector<Candidate> candidates_for(int device, Family family);
std::string describe(const Candidate& candidate);

// Checks the result, then times it. A tile's speed is rated by `with_winners`.
Trial try_candidate(int device, const Candidate& candidate);

// Whether it was right, and no rival was faster. Tiles of one size are rivals, as small products
// need small tiles.
bool is_winner(const Trial& trial, const std::vector<Trial>& trials);
// The winners replace what `tuning` had for their families. Throws if no portable tile was right.
Tuning with_winners(Tuning tuning, const std::vector<Trial>& trials);

}  // namespace ocl::kernels
