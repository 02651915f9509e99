#pragma once

#include <cstdint>
#include <cstring>
#include <memory>
#include <string>
#include <vector>

// Runs compiled modules without PyTorch. Errors are std::runtime_error.
namespace torch_ocl {

// A row-major tensor in the host's memory.
struct Array {
  std::string type;  // as MLIR names it, such as "f32", "i64" or "i1"
  std::vector<int64_t> shape;
  std::string bytes;

  template <class T>
  static Array of(std::string type, std::vector<int64_t> shape, const std::vector<T>& values) {
    const auto* first = reinterpret_cast<const char*>(values.data());
    return {std::move(type), std::move(shape), {first, first + values.size() * sizeof(T)}};
  }

  template <class T>
  std::vector<T> values() const {
    std::vector<T> list(bytes.size() / sizeof(T));
    if (!list.empty()) std::memcpy(list.data(), bytes.data(), list.size() * sizeof(T));
    return list;
  }
};

class __attribute__((visibility("default"))) Module {
 public:
  // A module file or MLIR text. Devices are numbered as `torch-ocl devices` lists them.
  // `weights` is a safetensors file, for the parameters that MLIR only names.
  explicit Module(const std::string& path, int device = 0, const std::string& weights = "");

  std::vector<std::string> functions() const;
  // From any thread. An empty name stands for the only function, or else for "main".
  std::vector<Array> call(const std::string& function, const std::vector<Array>& inputs) const;
  // Puts the state back as it was before the first call. Copies of a Module share theirs.
  void reset() const;

 private:
  struct State;
  std::shared_ptr<State> state_;
};

}  // namespace torch_ocl
