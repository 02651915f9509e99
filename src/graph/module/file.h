#pragma once

#include <cstdio>

#include "graph/lowering.h"
#include "graph/module/mapped_file.h"

namespace ocl::graph {

// To an empty file that can seek. The module's own list of weights is empty.
void write_module(std::FILE* file, Module module, const Weights& weights);

// A module file, checked from end to end.
class ModuleFile {
 public:
  explicit ModuleFile(const std::filesystem::path& path);

  // Whether it starts as a module does.
  static bool recognises(std::string_view bytes);

  const Module& module() const { return module_; }
  std::vector<std::string> function_names() const;
  // An empty name stands for the only function, or else for "main".
  const Function& function(std::string_view name) const;
  std::string_view weight(int64_t number) const;
  const MappedFile& file() const { return file_; }

 private:
  MappedFile file_;
  Module module_;
  std::string_view weights_;
};

}  // namespace ocl::graph
