#include "launch/architectures.h"

#include "support/text.h"

namespace ocl::launch {
namespace {

// The first row that matches counts. Mesa names a Radeon's chip and ROCm its instruction set. Mesa
// names an Intel GPU's code name, and Intel's driver the version of its graphics IP.
// clang-format off
constexpr Architecture kArchitectures[] = {
    {.name = "GCN",
     .chips = "tahiti pitcairn verde oland hainan bonaire kaveri kabini hawaii tonga iceland "
              "carrizo fiji stoney polaris vegam gfx6 gfx7 gfx8",
     .subgroup_width = 64},
    {.name = "GCN 5.1", .chips = "vega20 gfx906",
     .subgroup_width = 64, .packed_fp16 = true, .mixed_fma = true, .dot2_fp16 = true,
     .dot4_int8 = true},
    {.name = "CDNA 1", .chips = "mi100 gfx908",
     .subgroup_width = 64, .packed_fp16 = true, .mixed_fma = true, .dot2_fp16 = true,
     .dot4_int8 = true, .matrix_instructions = {ir::kCdnaMfma.data(), 1}},
    {.name = "CDNA 2 or later", .chips = "mi200 gfx90a gfx94 gfx95",
     .subgroup_width = 64, .packed_fp16 = true, .mixed_fma = true, .dot2_fp16 = true,
     .dot4_int8 = true, .matrix_instructions = ir::kCdnaMfma},
    // Its v_mad_mix_f32 flushes subnormal numbers, so compilers do not use it.
    {.name = "GCN 5", .chips = "vega1 raven renoir gfx90",
     .subgroup_width = 64, .packed_fp16 = true},
    {.name = "RDNA 1", .chips = "navi10 gfx1010 gfx1013",
     .subgroup_width = 32, .packed_fp16 = true, .mixed_fma = true},
    {.name = "RDNA 1.1", .chips = "navi12 navi14 gfx1011 gfx1012",
     .subgroup_width = 32, .packed_fp16 = true, .mixed_fma = true, .dot2_fp16 = true,
     .dot4_int8 = true},
    {.name = "RDNA 2", .chips = "navi2 vangogh rembrandt raphael gfx103",
     .subgroup_width = 32, .packed_fp16 = true, .mixed_fma = true, .dot2_fp16 = true,
     .dot4_int8 = true},
    // These two issue float32 multiply-adds in pairs, but not the mixed ones.
    {.name = "RDNA 3", .chips = "navi3 phoenix strix krackan gfx110 gfx115",
     .subgroup_width = 32, .packed_fp16 = true, .dot2_fp16 = true, .dot4_int8 = true,
     .matrix_instructions = ir::kRdna3Wmma},
    {.name = "RDNA 4", .chips = "navi4 gfx120",
     .subgroup_width = 32, .packed_fp16 = true, .dot2_fp16 = true, .dot4_int8 = true,
     .matrix_instructions = ir::kRdna4Wmma},

    // A thread has 128 registers, of which the compilers keep some for themselves.
    {.name = "Gen9",
     .chips = "(BDW (SKL (BXT (APL (KBL (GLK (AML (WHL (CFL (CML (ICL (EHL (JSL ip8. ip9. ip11.",
     .registers = 116, .subgroup_width = 8, .packed_fp16 = true},
    {.name = "Xe-HPG", .chips = "(DG2 (ATS (MTL (ARL ip12.5 ip12.7",
     .registers = 120, .has_large_register_mode = true, .subgroup_width = 8, .packed_fp16 = true,
     .dot4_int8 = true, .matrix_instructions = ir::kIntelDpas8},
    {.name = "Xe2", .chips = "(BMG (LNL (PTL (WCL ip12.6 ip20. ip30.",
     .registers = 120, .has_large_register_mode = true, .subgroup_width = 16, .packed_fp16 = true,
     .dot4_int8 = true, .matrix_instructions = ir::kIntelDpas16},
    {.name = "Xe-LP", .chips = "(TGL (RKL (ADL (RPL (DG1 (SG1 ip12.",
     .registers = 120, .subgroup_width = 8, .packed_fp16 = true, .dot4_int8 = true},

    {.name = "Hopper", .chips = "sm_9",
     .registers = 255, .subgroup_width = 32, .dot4_int8 = true, .converts_slowly = true,
     .matrix_instructions = ir::kNvidiaMma, .has_wgmma = true},
    {.name = "Ampere or later", .chips = "sm_8 sm_1",
     .registers = 255, .subgroup_width = 32, .dot4_int8 = true, .converts_slowly = true,
     .matrix_instructions = ir::kNvidiaMma},
    {.name = "Pascal to Turing", .chips = "sm_61 sm_62 sm_7",
     .registers = 255, .subgroup_width = 32, .dot4_int8 = true, .converts_slowly = true},
    {.name = "Maxwell", .chips = "sm_5 sm_60",
     .registers = 255, .subgroup_width = 32, .converts_slowly = true},
    // Mesa tells no more than the maker.
    {.name = "NVIDIA", .chips = "NVIDIA",
     .packed_fp16 = true, .dot4_int8 = true, .converts_slowly = true},

    {.name = "Mali", .chips = "Mali Immortalis",
     .registers = 64, .packed_fp16 = true, .dot4_int8 = true},
    {.name = "Adreno", .chips = "Adreno FD6 FD7 FD8",
     .registers = 64, .packed_fp16 = true, .dot4_int8 = true},
};
// clang-format on

// Its driver's extensions decide.
constexpr Architecture kUnknownArchitecture = {
    .name = "unknown", .chips = "", .packed_fp16 = true, .dot4_int8 = true};

}  // namespace

const Architecture& architecture_of(const runtime::DeviceInfo& device) {
  const std::string names = device.name + " " + device.chip;
  for (const Architecture& architecture : kArchitectures) {
    for (const std::string& chip : split(architecture.chips, ' ')) {
      if (names.find(chip) != std::string::npos) return architecture;
    }
  }
  return kUnknownArchitecture;
}

}  // namespace ocl::launch
