#include "kernels/hardware/matrix_source.h"

#include <set>

#include "ir/subgroups.h"
#include "kernels/handwritten/callbacks.h"
#include "kernels/hardware/amdgcn.cl.h"
#include "kernels/hardware/emulated.cl.h"
#include "kernels/hardware/emulated_wgmma.cl.h"
#include "kernels/hardware/fragments.cl.h"
#include "kernels/hardware/intel.cl.h"
#include "kernels/hardware/ptx.cl.h"
#include "kernels/hardware/wgmma.cl.h"
#include "launch/deferred_ptx.h"
#include "support/error.h"

namespace ocl::kernels {
namespace {

using namespace ir;

// NAME(lane, e): the coordinate of a lane's element e. Neighbouring bits move together.
std::string coordinate_macro(const std::string& name, const FragmentLayout::Bits& bits) {
  std::vector<std::string> fields;
  for (int first = 0, end = 0; first < FragmentLayout::count(bits); first = end) {
    const auto [source, which] = bits[first];
    while (end < std::ssize(bits) &&
           bits[end] == FragmentBit{source, static_cast<uint8_t>(which + end - first)}) {
      ++end;
    }
    fields.push_back(text("(({}) >> {} & {}) * {}",
                          source == FragmentBit::Source::Lane ? "lane" : "e", which,
                          (1 << (end - first)) - 1, 1 << first));
  }
  return text("#define {}(lane, e) ({})\n", name, join(fields, " + "));
}

std::string layout_macros(const std::string& prefix, const MatrixInstruction& it) {
  return coordinate_macro(prefix + "A_ROW", it.a.outer) +
         coordinate_macro(prefix + "A_DEPTH", it.a.inner) +
         coordinate_macro(prefix + "B_COLUMN", it.b.outer) +
         coordinate_macro(prefix + "B_DEPTH", it.b.inner) +
         coordinate_macro(prefix + "SUM_ROW", it.sums.outer) +
         coordinate_macro(prefix + "SUM_COLUMN", it.sums.inner);
}

std::string shape_definitions(const MatrixInstruction& it) {
  const auto own_rows =
      std::ranges::count(it.sums.outer, FragmentBit::Source::Element, &FragmentBit::source);
  const std::pair<const char*, int> numbers[] = {
      {"SUBGROUP_WIDTH", it.subgroup_width},
      {"FRAGMENT_ROWS", it.rows()},
      {"FRAGMENT_DEPTH", it.depth()},
      {"A_ELEMENTS", it.a.elements()},
      {"B_ELEMENTS", it.b.elements()},
      {"SUMS", it.sums.elements()},
      {"LANE_ROWS", 1 << own_rows},
      {"IS_BFLOAT16", it.dtype == DType::BF16},
      {"IS_TF32", it.dtype == DType::F32},
      {"HAS_LDMATRIX", it.loads == FragmentLoads::Ldmatrix},
      {"HAS_BLOCK_READS", it.loads == FragmentLoads::BlockReads}};
  std::string out = text("#define MATRIX_{} 1\n", it.name);
  for (const auto& [name, number] : numbers) out += text("#define {} {}\n", name, number);
  out += "#define INLINE static __attribute__((always_inline))\n";
  out += text("#define RUN {}\n", 16 / byte_size(it.dtype));
  return out + text("typedef {} Bits;\ntypedef uint{} FragmentA;\ntypedef uint{} FragmentB;\n",
                    it.dtype == DType::F32 ? "uint" : "ushort", it.words(it.a), it.words(it.b));
}

// The hardware is what the table says of it, whatever a test has made of the kernel's own row.
const MatrixInstruction& listed_twin(const MatrixInstruction& claimed) {
  for (const MatrixInstructions rows : kAllMatrixInstructions) {
    for (const MatrixInstruction& it : rows) {
      if (std::string_view(it.name) == claimed.name && it.dtype == claimed.dtype) return it;
    }
  }
  fail("there is no matrix instruction {}", claimed.name);
}

std::string spelling(const MatrixUnit& unit) {
  if (unit.is_emulated) {
    return layout_macros("HARDWARE_", listed_twin(*unit.instruction)) + kHardwareEmulatedSource;
  }
  switch (unit.dialect) {
    case Dialect::Ptx: return text("#define IS_HOPPER {:d}\n", unit.is_hopper) + kHardwarePtxSource;
    case Dialect::Amdgcn: return kHardwareAmdgcnSource;
    case Dialect::Intel: return kHardwareIntelSource;
    case Dialect::Standard: break;
  }
  fail<Unsupported>("plain OpenCL C has no matrix instructions");
}

// Inputs are numbered from {4}, after the sums. The two 1s are the factors' signs.
constexpr const char* kWgmmaMacros = R"(
#define wgmma_blocks_{0}(sums, adds, a, a_across, b, b_across) \
  asm volatile(DEFERRED "{1} {{{2}}}, %{4}, %{5}, %{6}, 1, 1, %{7}, %{8};\n" : {3} \
               : "l"(a), "l"(b), "n"(adds), "n"(a_across), "n"(b_across))
#define wgmma_registers_{0}(sums, a, b) \
  asm volatile(DEFERRED "{1} {{{2}}}, {{%{4}, %{5}, %{6}, %{7}}}, %{8}, 1, 1, 1, 1;\n" : {3} \
               : "r"((a)[0]), "r"((a)[1]), "r"((a)[2]), "r"((a)[3]), "l"(b))
)";

std::string wgmma_macros(int columns, DType dtype) {
  const int sums = columns / 2;
  std::vector<std::string> numbers;
  std::vector<std::string> operands;
  for (int i = 0; i < sums; ++i) {
    numbers.push_back(text("%{}", i));
    operands.push_back(text(R"("+f"(sums[{}]))", i));
  }
  const std::string instruction = text("wgmma.mma_async.sync.aligned.m64n{0}k16.f32.{1}.{1}",
                                       columns, dtype == DType::BF16 ? "bf16" : "f16");
  return text(fmt::runtime(kWgmmaMacros), columns, instruction, join(numbers), join(operands), sums,
              sums + 1, sums + 2, sums + 3, sums + 4);
}

}  // namespace

std::string matrix_source(const MatrixUnit& unit) {
  return with_loop_macros(shape_definitions(*unit.instruction)) +
         layout_macros("", *unit.instruction) + spelling(unit) + kHardwareFragmentsSource;
}

void use_matrix_unit(Kernel& kernel, const MatrixUnit& unit) {
  kernel.handwritten_source = matrix_source(unit);
  kernel.defines.emplace_back("GROUP_SIZE", kernel.group_size);
  kernel.needs_many_registers = true;
  if (!unit.is_emulated) kernel.subgroup_width = unit.instruction->subgroup_width;
}

void use_lane_swaps(Kernel& kernel, const MatrixUnit& unit) {
  if (unit.is_emulated) return;
  add_callback(kernel, "swap_lanes", {{DType::F32}, {DType::I32}},
               [](const Values& of) { return Values{shuffle_xor(of[0], of[1])}; });
}

void use_wgmma(Kernel& kernel, const MatrixUnit& unit, std::initializer_list<int> column_counts) {
  if (unit.is_emulated) {
    kernel.handwritten_source += kHardwareEmulatedWgmmaSource;
    return;
  }
  kernel.handwritten_source += text("#define DEFERRED \"{}\"\n", launch::kDeferredPtx);
  for (const int columns : std::set(column_counts)) {
    kernel.handwritten_source += wgmma_macros(columns, unit.instruction->dtype);
  }
  kernel.handwritten_source += kHardwareWgmmaSource;
}

}  // namespace ocl::kernels
