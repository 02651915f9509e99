#include "codegen/opencl.h"

#include "codegen/function_writer.h"
#include "codegen/prelude.h"
#include "codegen/syntax.h"
#include "support/text.h"

namespace ocl::codegen {
namespace {

using namespace ir;
using Strings = std::vector<std::string>;

std::vector<int> used_parameters(const Kernel& kernel) {
  std::vector<bool> used(kernel.parameter_count());
  const auto mark = [&](const Values& values) {
    for (const Value value : values) {
      if (static_cast<size_t>(value.id) < used.size()) used[value.id] = true;
    }
  };
  kernel.for_each_function([&](const Function& function) {
    mark(function.body.yields);
    walk(function.body, [&](const Instruction& instruction) {
      mark(instruction.operands);
      for (const Block& block : instruction.blocks) mark(block.yields);
    });
  });
  std::vector<int> parameters;
  for (size_t i = 0; i < used.size(); ++i) {
    if (used[i]) parameters.push_back(static_cast<int>(i));
  }
  return parameters;
}

// The kernel's parameters, as its entry and as its plugs see them.
struct Parameters {
  Strings entry;
  std::string pointers;  // statements that add each buffer's offset
  Strings declared;
  Strings passed;

  void add(const std::string& type, const std::string& name, bool has_offset) {
    declared.push_back(type + " " + name);
    passed.push_back(name);
    if (!has_offset) return entry.push_back(declared.back());
    entry.push_back(text("global char* {0}_memory, ulong {0}_offset", name));
    pointers += text(" {0} {1} = ({0})({1}_memory + {1}_offset);", type, name);
  }
};

// A macro hides the kernel's parameters, so that tuned source calls a plug with its own alone.
std::string write_plug(const Function& plug, const std::string& name, size_t shared,
                       Parameters parameters) {
  Strings own;
  for (size_t i = shared; i < plug.body.arguments.size(); ++i) {
    own.push_back(text("x{}", i - shared));
    parameters.passed.push_back(own.back());
    parameters.declared.push_back(type_name(plug.type_of(plug.body.arguments[i])) + " " +
                                  argument_name(i));
  }
  const Values& yields = plug.body.yields;
  return text(
      "__attribute__((always_inline)) {0} {1}_plug({2}) {{\n{3}}}\n"
      "#define {1}({4}) {1}_plug({5})\n",
      yields.empty() ? "void" : type_name(plug.type_of(yields[0])), name, join(parameters.declared),
      write_body(plug), join(own), join(parameters.passed));
}

std::string write_tuned(const Kernel& kernel, const std::string& signature,
                        const Parameters& parameters) {
  std::string out;
  for (const auto& [name, value] : kernel.defines) out += text("#define {} {}\n", name, value);
  for (const auto& [name, type] : kernel.type_names) {
    out += text("typedef {} {};\n", type_name(type), name);
  }
  for (const Function& plug : kernel.plugs) {
    out += write_plug(plug, plug.name, kernel.parameter_count(), parameters);
  }
  out += write_plug(kernel.main, "end_kernel", kernel.parameter_count(), parameters);
  out += text("#define KERNEL {}\n#define begin_kernel(){}\n", signature, parameters.pointers);
  return out + kernel.tuned_source;
}

}  // namespace

Program generate(const Kernel& kernel, const Target& target) {
  Program program;
  program.entry = identifier(kernel.name) + "_kernel";
  program.build_options = "-cl-std=CL1.2 -w";
  if (target.exact_divide_sqrt) program.build_options += " -cl-fp32-correctly-rounded-divide-sqrt";
  program.parameters = used_parameters(kernel);
  kernel.for_each_function([&](const Function& function) {
    program.reports |= contains(function.body, [](Op op) { return op == Op::Report; });
  });

  Parameters parameters;
  for (const int position : program.parameters) {
    const Type type = kernel.main.types[position];
    parameters.add(type_name(type), argument_name(position), type.is_buffer());
  }
  if (program.reports) {
    parameters.add("global int*", "status", false);
    parameters.add("int", "reporter", false);
  }
  const std::string signature =
      text("kernel __attribute__((reqd_work_group_size({}, 1, 1))) void {}({})", kernel.group_size,
           program.entry, join(parameters.entry));

  program.source = prelude(kernel);
  program.source +=
      !kernel.tuned_source.empty()
          ? write_tuned(kernel, signature, parameters)
          : text("{} {{\n {}\n{}}}\n", signature, parameters.pointers, write_body(kernel.main));
  return program;
}

}  // namespace ocl::codegen
