#pragma once

#include <map>
#include <vector>

#include "graph/module/mapped_file.h"
#include "graph/module/module.h"

namespace ocl::graph {

// A file of named tensors: the length of a JSON header, that header, and the tensors' bytes.
class SafetensorsFile {
 public:
  explicit SafetensorsFile(const std::filesystem::path& path);

  // Throws unless the file has a tensor of the variable's key, type and shape.
  std::string_view bytes_of(const Variable& variable) const;
  const MappedFile& file() const { return file_; }

  struct Entry {
    std::string dtype;
    Ids shape;
    Ids offsets;
  };

 private:
  std::string name_;
  MappedFile file_;
  std::string_view data_;
  std::map<std::string, Entry> entries_;
};

}  // namespace ocl::graph
