#include "graph/module/folding.h"

#include <algorithm>

#include "graph/module/signature.h"
#include "launch/launcher.h"

namespace ocl::graph {
namespace {

bool can_fold(const Function& function) {
  const auto is_variable = [&](int64_t id) {
    return function.buffers[id].home == Buffer::Home::Variable;
  };
  return !function.setup.empty() && std::ranges::none_of(function.setup, [&](const Dispatch& it) {
    return std::ranges::any_of(it.buffers, is_variable);
  });
}

class Folder {
 public:
  explicit Folder(Executable& executable) : executable_(executable) {}

  const Weights& weights() const { return weights_; }

  Function folded(const Function& original, bool may_fold) {
    Function function = original;
    std::map<int64_t, Memory> tables;
    if (may_fold && can_fold(function)) {
      tables = executable_.evaluate_constants(original);
      function.setup.clear();
    }
    std::set<int64_t> used;
    for (const auto* list : {&function.setup, &function.dispatches}) {
      for (const Dispatch& it : *list) used.insert(it.buffers.begin(), it.buffers.end());
    }
    const std::vector<int64_t> sizes = constant_sizes(function);
    for (int64_t id = 0; id < std::ssize(function.buffers); ++id) {
      Buffer& it = function.buffers[id];
      if (it.home != Buffer::Home::Weight && it.home != Buffer::Home::Table) continue;
      if (!used.contains(id)) {
        it = {Buffer::Home::Slot};
      } else if (it.home == Buffer::Home::Weight) {
        it.number = kept_weight(it.number);
      } else if (tables.contains(id)) {
        it.home = Buffer::Home::Weight;
        it.number = new_weight(tables[id], bytes_of(it, sizes));
      }
    }
    return function;
  }

 private:
  int64_t add(Data data) {
    weights_.list.push_back(std::make_shared<Data>(std::move(data)));
    return std::ssize(weights_.list) - 1;
  }

  int64_t kept_weight(int64_t number) {
    if (!numbers_.contains(number)) {
      const std::string_view bytes = executable_.file().weight(number);
      numbers_[number] = add({std::ssize(bytes), [bytes] { return std::string(bytes); }});
    }
    return numbers_[number];
  }

  int64_t new_weight(const Memory& memory, int64_t size) {
    return add({size, [memory, size, device = executable_.device()] {
                  std::string bytes(size, '\0');
                  if (size > 0) launch::launcher(device).download(bytes.data(), *memory, size);
                  return bytes;
                }});
  }

  Executable& executable_;
  Weights weights_;
  std::map<int64_t, int64_t> numbers_;
};

}  // namespace

void write_with_constants_folded(std::FILE* file, Executable& executable) {
  const Module& original = executable.file().module();
  Module module = {.variables = original.variables};
  Folder folder(executable);
  for (const Function& it : original.functions) module.functions.push_back(folder.folded(it, true));
  for (const Function& it : original.initializers)
    module.initializers.push_back(folder.folded(it, false));
  write_module(file, std::move(module), folder.weights());
}

}  // namespace ocl::graph
