#include "codegen/opencl.h"

#include <set>

#include "codegen/function_writer.h"
#include "codegen/prelude.h"
#include "codegen/syntax.h"
#include "codegen/workarounds.h"
#include "support/text.h"

namespace ocl::codegen {
namespace {

using namespace ir;
using Strings = std::vector<std::string>;

// Where Mesa may contract, it also reorders: it merges constant factors, and drops the
// rounding of an integer that is cast to a float and back. One uncontracted product in a function
// that a kernel calls forbids all that. An a * b + c stays one instruction on a Radeon.
constexpr const char* kKeepRoundings = R"(float keep_roundings(float x) {
#pragma OPENCL FP_CONTRACT OFF
  return x * x + x;
}
)";

// What some functions need of the kernel's parameters.
struct Uses {
  std::set<int> parameters;
  bool reports = false;

  void add(const Kernel& kernel, const Function& function) {
    const auto mark = [&](const Values& values) {
      for (const Value value : values) {
        if (static_cast<size_t>(value.id) < kernel.parameter_count()) parameters.insert(value.id);
      }
    };
    mark(function.body.yields);
    walk(function.body, [&](const Instruction& instruction) {
      reports |= instruction.op == Op::Report;
      mark(instruction.operands);
      for (const Block& block : instruction.blocks) mark(block.yields);
    });
  }
};

// The kernel's parameters, as its entry and as its callbacks see them.
struct Parameters {
  Strings memories;
  std::string fields;  // of the struct that holds all else
  int field_bytes = 0;
  std::string unpacking;  // statements that give each parameter its name
  Strings declared;
  Strings passed;

  Parameters(const Kernel& kernel, const Uses& uses) {
    for (const int position : uses.parameters)
      add(kernel.main.types[position], argument_name(position));
    if (uses.reports) {
      add("global int*", "status");
      memories.push_back(declared.back());
      add(Type{DType::I32}, "reporter");
    }
    pad();
  }

  void add(const std::string& type, const std::string& name) {
    declared.push_back(type + " " + name);
    passed.push_back(name);
  }
  void add(Type type, const std::string& name) {
    add(type_name(type), name);
    add_field(type.is_buffer() ? DType::U64 : type.dtype, name);
    if (type.is_buffer()) {
      memories.push_back(text("global char* {}_memory", name));
      unpacking += text(" {0} {1} = ({0})({1}_memory + scalars.{1});", type_name(type), name);
    } else {
      unpacking += text(" const {0} {1} = scalars.{1};", type_name(type), name);
    }
  }

  // Drivers disagree on a struct's padding, so all of it is spelled out.
  void pad() {
    if (field_bytes % 8 != 0) add_field(DType::I32, text("padding{}", field_bytes));
  }
  void add_field(DType dtype, const std::string& name) {
    if (byte_size(dtype) == 8) pad();
    fields += text(" {} {};", type_name({dtype}), name);
    field_bytes += byte_size(dtype);
  }

  Strings entry() const {
    Strings all = memories;
    if (!fields.empty()) all.emplace_back("const Scalars scalars");
    return all;
  }
};

// A macro hides the kernel's parameters, so that handwritten source calls a callback with its own
// alone. It passes only those in use, because a driver's compiler spends time on each argument of
// each call.
std::string write_callback(const Kernel& kernel, const Function& callback, const std::string& name,
                           const DriverFaults& faults) {
  Uses uses;
  uses.add(kernel, callback);
  Parameters parameters(kernel, uses);
  const size_t shared = kernel.parameter_count();
  Strings own;
  for (size_t i = shared; i < callback.body.arguments.size(); ++i) {
    own.push_back(text("x{}", i - shared));
    parameters.passed.push_back(own.back());
    parameters.declared.push_back(type_name(callback.type_of(callback.body.arguments[i])) + " " +
                                  argument_name(i));
  }
  const Values& yields = callback.body.yields;
  return text(
      "__attribute__((always_inline)) {0} {1}_callback({2}) {{\n{3}}}\n"
      "#define {1}({4}) {1}_callback({5})\n",
      yields.empty() ? "void" : type_name(callback.type_of(yields[0])), name,
      join(parameters.declared), write_body(callback, faults), join(own), join(parameters.passed));
}

std::string write_handwritten(const Kernel& kernel, const std::string& signature,
                              const Parameters& parameters, const DriverFaults& faults) {
  std::string out;
  for (const auto& [name, value] : kernel.defines) out += text("#define {} {}\n", name, value);
  for (const auto& [name, type] : kernel.type_names) {
    out += text("typedef {} {};\n", type_name(type), name);
  }
  for (const Function& callback : kernel.callbacks) {
    out += write_callback(kernel, callback, callback.name, faults);
  }
  if (contains(kernel.main.body, [](Op op) { return op == Op::MatrixMultiply; })) {
    return text("{}{}{} {{\n {}\n  begin_matrix_kernel();\n{}}}\n", out, kernel.handwritten_source,
                signature, parameters.unpacking, write_body(kernel.main, faults));
  }
  out += write_callback(kernel, kernel.main, "end_kernel", faults);
  out += text("#define KERNEL {}\n#define begin_kernel(){}\n", signature, parameters.unpacking);
  return out + kernel.handwritten_source;
}

// A kernel's time is unknown, but without a loop a work-item takes microseconds at most. With one,
// a piece fills the device four times: about a second of a product of depth 65,536 at 8 TFLOP/s.
int64_t most_groups(const Kernel& kernel, const Target& target) {
  const bool loops = !kernel.handwritten_source.empty() || contains(kernel.main.body, is_loop);
  const int64_t items_per_compute_unit = loops ? 1 << 13 : 1 << 20;
  return std::max<int64_t>(items_per_compute_unit * target.compute_units / kernel.group_size, 1);
}

// Only Intel's compiler chooses among widths, and lets a kernel say which.
std::string subgroup_attribute(const Kernel& kernel, const Target& target) {
  int width = kernel.subgroup_width;
  if (width == 0 && target.asks_for_subgroup_width && kernel.uses(Op::ShuffleXor))
    width = target.subgroup_width;
  if (width == 0 || target.dialect != Dialect::Intel) return "";
  return text("__attribute__((intel_reqd_sub_group_size({}))) ", width);
}

}  // namespace

Program generate(const Kernel& kernel, const Target& target) {
  Program program;
  program.entry = short_identifier(kernel.name) + "_kernel";
  program.build_options = "-cl-std=CL1.2 -w";
  if (target.exact_divide_sqrt) program.build_options += " -cl-fp32-correctly-rounded-divide-sqrt";
  if (target.flushes_denormals) program.build_options += " -cl-denorms-are-zero";
  if (target.has_large_register_mode && kernel.needs_many_registers) {
    program.build_options += " -cl-intel-256-GRF-per-thread";
  }
  Uses uses;
  kernel.for_each_function([&](const Function& function) { uses.add(kernel, function); });
  program.parameters.assign(uses.parameters.begin(), uses.parameters.end());
  program.reports = uses.reports;

  Parameters parameters(kernel, uses);
  const std::string signature =
      text("kernel {}__attribute__((reqd_work_group_size({}, 1, 1))) void {}({})",
           subgroup_attribute(kernel, target), kernel.group_size, program.entry,
           join(parameters.entry()));

  program.group_size = kernel.group_size;
  program.memories = static_cast<int>(parameters.memories.size());
  program.scalar_bytes = parameters.field_bytes;
  program.can_idle = target.faults.compiler_aborts;
  if (program.can_idle) parameters.unpacking += " if (get_work_dim() != 1) return;";

  program.source = prelude(kernel, target);
  if (target.faults.reorders_arithmetic && kernel.handwritten_source.empty()) {
    program.source += kKeepRoundings;
    parameters.unpacking += " keep_roundings(0);";
  }
  if (target.faults.has_watchdog) {
    program.most_groups = most_groups(kernel, target);
    program.source +=
        text("#define get_group_id(d) (get_group_id(d) + get_global_offset(d) / {})\n",
             kernel.group_size);
  }
  if (!parameters.fields.empty()) {
    program.source += text("typedef struct {{{} }} Scalars;\n", parameters.fields);
  }
  program.source += !kernel.handwritten_source.empty()
                        ? write_handwritten(kernel, signature, parameters, target.faults)
                        : text("{} {{\n {}\n{}}}\n", signature, parameters.unpacking,
                               write_body(kernel.main, target.faults));
  program.source.insert(0, workarounds(kernel, program.source, target.faults));
  return program;
}

}  // namespace ocl::codegen
