#include "kernels/tuner/tuner.h"
#include "kernels/attention/schedule.h"

#include "kernels/tuner/trials.h"

namespace ocl::kernels {
namespace {

template <class... Cases>
struct Overloaded : Cases... {
  using Cases::operator()...;
};

// Candidates with the same answer compete.
std::string contest_of(const Candidate& candidate) {
  return std::visit(Overloaded{[](const RatedTile& it) {
                                 return text("{} {} {}", it.tile.rows, it.tile.columns,
                                             it.tile.uses_matrix_unit());
                               },
                               [](const TunedAttention& it) {
                                 return text("attention {} {} {}", it.uses_matrix_unit,
                                             static_cast<int>(it.pass), it.width);
                               },
                               [](const FloatMatvec&) { return std::string("float"); },
                               [](const MatvecTile&) { return std::string("int4"); }},
                    candidate);
}

void add_attention_candidates(std::vector<Candidate>& found, const ir::Target& target,
                              bool uses_matrix_unit) {
  for (const int width : kTunedHeadWidths) {
    for (const Pass pass : {Pass::Output, Pass::QueryGradient, Pass::KeyGradient}) {
      std::vector<TunedAttention> distinct;
      std::vector<AttentionTile> tiles;
      for (const int registers : kAttentionRegisters) {
        const TunedAttention candidate = {uses_matrix_unit, pass, width, registers};
        const AttentionTile tile = choose_schedule(target, timed_shape(candidate), registers).tile;
        if (std::ranges::count(tiles, tile) > 0) continue;
        tiles.push_back(tile);
        distinct.push_back(candidate);
      }
      if (distinct.size() > 1) found.insert(found.end(), distinct.begin(), distinct.end());
    }
  }
}

}  // namespace

std::vector<Candidate> candidates_for(int device, Family family) {
  const ir::Target& target = launch::launcher(device).target();
  const bool has_matrix_unit = target.matrix_instruction(DType::F16) != nullptr;
  std::vector<Candidate> found;
  if (family == Family::Products) {
    for (const DType dtype : {DType::F32, DType::F16}) {
      if (dtype == DType::F16 && !has_matrix_unit) continue;
      for (const Tile& tile : fitting_tiles(target, {dtype})) found.emplace_back(RatedTile{tile});
    }
  } else if (target.is_cpu()) {
    return found;  // it has one schedule for each of the others
  } else if (family == Family::Attention) {
    add_attention_candidates(found, target, false);
    if (has_matrix_unit) add_attention_candidates(found, target, true);
  } else {
    for (const int elements : kMatvecElements) found.emplace_back(FloatMatvec{elements});
    for (const MatvecTile& tile : kMatvecTiles) {
      if (tile.group_size <= target.max_group_size) found.emplace_back(tile);
    }
  }
  return found;
}

std::string describe(const Candidate& candidate) {
  return std::visit(
      Overloaded{[](const RatedTile& it) {
                   const Tile& tile = it.tile;
                   return text("{} product, {} x {} x {}, {} x {} a {}",
                               kTileKindNames[static_cast<int>(tile.kind)], tile.rows, tile.columns,
                               tile.depth, tile.item_rows, tile.item_columns,
                               tile.uses_matrix_unit() ? "subgroup" : "work-item");
                 },
                 [](const TunedAttention& it) {
                   return text("{} attention, {}, head {}, {} registers",
                               kTileKindNames[it.uses_matrix_unit ? 1 : 0],
                               kPassNames[static_cast<int>(it.pass)], it.width, it.registers);
                 },
                 [](const FloatMatvec& it) {
                   return text("float16 matvec, {} elements a work-item", it.elements_per_item);
                 },
                 [](const MatvecTile& it) {
                   return text("int4 matvec, {} columns for {} work-items", it.columns,
                               it.group_size);
                 }},
      candidate);
}

Trial try_candidate(int device, const Candidate& candidate) try {
  return std::visit([&](const auto& it) { return run_trial(device, it); }, candidate);
} catch (const Error& error) {
  return {candidate, 0, error.what()};
}

bool is_winner(const Trial& trial, const std::vector<Trial>& trials) {
  const std::string contest = contest_of(trial.candidate);
  return trial.failure.empty() && std::ranges::none_of(trials, [&](const Trial& other) {
           return other.gigaflops > trial.gigaflops && contest_of(other.candidate) == contest;
         });
}

Tuning with_winners(Tuning tuning, const std::vector<Trial>& trials) {
  double best_portable = 0;
  for (const Trial& trial : trials) {
    if (std::holds_alternative<TunedAttention>(trial.candidate)) tuning.attention.clear();
    if (const auto* rated = std::get_if<RatedTile>(&trial.candidate)) {
      tuning.products.clear();
      if (!rated->tile.uses_matrix_unit()) best_portable = std::max(best_portable, trial.gigaflops);
    }
  }
  for (const Trial& trial : trials) {
    require(best_portable > 0 || !std::holds_alternative<RatedTile>(trial.candidate),
            "No portable schedule gave the right result on this device.");
    if (!is_winner(trial, trials)) continue;
    std::visit(Overloaded{[&](RatedTile it) {
                            it.speed = std::max(
                                static_cast<int>(100 * trial.gigaflops / best_portable), 1);
                            tuning.products.push_back(it);
                          },
                          [&](const TunedAttention& it) { tuning.attention.push_back(it); },
                          [&](FloatMatvec it) { tuning.matvec_elements = it.elements_per_item; },
                          [&](MatvecTile it) { tuning.quantized_matvec = it; }},
               trial.candidate);
  }
  return tuning;
}

}  // namespace ocl::kernels
