#include "graph/module/folding.h"
#include "graph/module/signature.h"
#include "launch/build.h"
#include "tool/arrays.h"
#include "tool/command_line.h"

namespace ocl::tool {
namespace {

// A kernel's source depends on the device and on the sizes, so each function is run, on zeros.
std::string opencl_of(const CommandLine& line) {
  constexpr int64_t kDynamicSize = 16;
  graph::Executable executable(mlir::linalg::open_module(line.file(), compile_options(line)),
                               line.device("--device").value_or(0), line.last("--weights"));
  std::string sources;
  launch::on_build = [&](const codegen::Program& program) { sources += program.source + "\n"; };
  for (const graph::Function& function : executable.file().module().functions) {
    if (line.last("--function").value_or(function.name) != function.name) continue;
    HostArrays zeros;
    for (graph::DeviceTensor& it : declared_inputs(function)) {
      std::ranges::replace(it.shape, -1, kDynamicSize);
      zeros.push_back({it.dtype, it.shape, std::string(it.bytes(), '\0')});
    }
    call(executable, function, graph::OwnedTensors(executable.device(), zeros));
  }
  launch::on_build = {};
  return sources;
}

void compile_plainly(const CommandLine& line, const std::string& output) {
  mlir::linalg::compile(line.file(), output, compile_options(line));
}

void compile_with_constants(const CommandLine& line, const std::string& output) {
  graph::Executable executable(mlir::linalg::open_module(line.file(), compile_options(line)),
                               line.device("--device").value_or(0));
  mlir::linalg::replace_file(
      line.file(), output, [&](std::FILE* file) { write_with_constants_folded(file, executable); });
}

int compile(const CommandLine& line) {
  const std::string emit = line.last("--emit").value_or("module");
  require(emit == "module" || emit == "opencl",
          "--emit: '{}' is not valid. Valid values: module, opencl.", emit);
  const std::optional<std::string> output = line.last("-o");
  if (emit == "module") {
    const auto beside = std::filesystem::path(line.file()).replace_extension(".oclm");
    const auto write = line.has("--store-constants") ? compile_with_constants : compile_plainly;
    write(line, output.value_or(beside));
  } else if (output) {
    const std::string sources = opencl_of(line);
    mlir::linalg::replace_file(line.file(), *output,
                               [&](std::FILE* file) { std::fputs(sources.c_str(), file); });
  } else {
    std::fputs(opencl_of(line).c_str(), stdout);
  }
  return EXIT_SUCCESS;
}

}  // namespace

Command compile_command() {
  return {
      "compile",
      "Compile MLIR (linalg on tensors) or a .pt2 file to a module that runs on any device.",
      with_compiler_flags({{"-o", "FILE", "the output; by default FILE with the ending .oclm"},
                           {"--emit", "KIND", "module, or opencl for one device's kernels"},
                           {"--store-constants", "",
                            "evaluate constants now, on --device, and keep them in the module"}}),
      compile};
}

}  // namespace ocl::tool
