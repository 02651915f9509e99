#pragma once

#include "graph/module/file.h"
#include "graph/passes/passes.h"

namespace ocl::mlir::linalg {

struct CompileOptions {
  graph::PassOptions passes = {};
  // Only this one, with an empty name as for ModuleFile::function; else all that are public.
  std::optional<std::string> function = {};
  // Sums and products of floats take their terms one by one, and round where the text does.
  bool reduces_in_order = false;
};

// Has `fill` write what is made from `source`. Only if that succeeds does it become `output`.
void replace_file(const std::filesystem::path& source, const std::filesystem::path& output,
                  const std::function<void(std::FILE*)>& fill);

// Needs no device. A failure leaves an existing output as it was, and one that is no fault of the
// text also leaves a reproducer beside it.
void compile(const std::filesystem::path& source, const std::filesystem::path& output,
             const CompileOptions& options);

// Opens a module file, or compiles MLIR text to a temporary one.
std::shared_ptr<const graph::ModuleFile> open_module(const std::filesystem::path& path,
                                                     const CompileOptions& options = {});

}  // namespace ocl::mlir::linalg
