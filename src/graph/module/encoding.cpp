#include "graph/module/encoding.h"

#include <algorithm>
#include <bit>
#include <cstring>
#include <optional>
#include <tuple>

#include "graph/module/sizes.h"
#include "support/error.h"

namespace ocl::graph {
namespace {

static_assert(std::endian::native == std::endian::little);

// The fields of each record, in the file's order.
auto fields(Size& it) { return std::tie(it.function, it.operands); }
auto fields(Buffer& it) { return std::tie(it.home, it.number, it.dtype, it.shape); }
auto fields(Requirement& it) { return std::tie(it.size, it.complaint); }
auto fields(Weight& it) { return std::tie(it.offset, it.bytes); }
auto fields(Variable& it) { return std::tie(it.name, it.dtype, it.shape, it.key); }
auto fields(Module& it) {
  return std::tie(it.weights, it.functions, it.variables, it.initializers);
}
auto fields(Dispatch& it) {
  return std::tie(it.routine, it.program, it.origin, it.buffers, it.sizes);
}
auto fields(Function& it) {
  return std::tie(it.name, it.sizes, it.requirements, it.buffers, it.setup, it.dispatches);
}

// The file numbers types by this list, whatever becomes of the enumeration.
using enum ir::DType;
constexpr std::array kTypes = {Bool, I8, U8, I16, U16, I32, U32, I64, U64, F16, BF16, F32, F64};

bool is_below(int64_t number, size_t limit) { return number >= 0 && std::cmp_less(number, limit); }

// One walk serves both directions: reading changes the values, and writing leaves them.
class Coder {
 public:
  std::string output;
  std::optional<std::string_view> input;

  void code(int64_t& number) { raw(&number, sizeof(number)); }
  void code(std::string& string) {
    string.resize(length(string.size()));
    raw(string.data(), string.size());
  }
  void code(Buffer::Home& home) {
    home = static_cast<Buffer::Home>(
        choice(static_cast<int64_t>(home), static_cast<size_t>(Buffer::Home::Variable) + 1));
  }
  void code(ir::DType& dtype) {
    dtype = kTypes[choice(std::ranges::find(kTypes, dtype) - kTypes.begin(), kTypes.size())];
  }
  template <class Item>
  void code(std::vector<Item>& list) {
    list.resize(length(list.size()));
    for (Item& item : list) code(item);
  }
  template <class Record>
  void code(Record& record) {
    std::apply([&](auto&... field) { (code(field), ...); }, fields(record));
  }

 private:
  size_t choice(int64_t number, size_t limit) {
    code(number);
    require(is_below(number, limit), "a number in its table is out of range");
    return number;
  }
  size_t length(size_t own) {
    return choice(static_cast<int64_t>(own), input ? input->size() : own + 1);
  }
  void raw(void* bytes, size_t size) {
    if (!input) {
      output.append(static_cast<const char*>(bytes), size);
      return;
    }
    require(size <= input->size(), "its table ends early");
    std::memcpy(bytes, input->data(), size);
    input->remove_prefix(size);
  }
};

void verify(const Function& function, const Module& module) {
  const auto check = [&](const Ids& ids, size_t limit) {
    require(std::ranges::all_of(ids, [&](int64_t id) { return is_below(id, limit); }),
            "the function {} refers to something that it lacks", function.name);
  };
  for (size_t i = 0; i < function.sizes.size(); ++i) {
    const auto& [name, operands] = function.sizes[i];
    const bool is_given = function.sizes[i].is_given();
    require(
        is_given
            ? operands.size() == (name == Size::kRegister ? 0 : (name == Size::kConstant ? 1 : 2))
            : find_size_function(name) != nullptr && operands.size() <= SizeOperands().size(),
        "'{}' is not a size", printable(name));
    if (!is_given) check(operands, i);
  }
  for (const Requirement& it : function.requirements) check({it.size}, function.sizes.size());
  for (const Buffer& it : function.buffers) {
    check(it.shape, function.sizes.size());
    const size_t others =
        it.home == Buffer::Home::Weight ? module.weights.size() : function.buffers.size();
    check({it.number}, it.home == Buffer::Home::Variable ? module.variables.size() : others);
  }
  for (const auto* list : {&function.setup, &function.dispatches}) {
    for (const Dispatch& it : *list) {
      check(it.buffers, function.buffers.size());
      check(it.sizes, function.sizes.size());
    }
  }
}

}  // namespace

std::string encode(const Module& module) {
  Module copy = module;
  Coder coder;
  coder.code(copy);
  return coder.output;
}

Module decode(std::string_view bytes, uint64_t version) {
  Module module;
  Coder coder = {.input = bytes};
  coder.code(module.weights);
  coder.code(module.functions);
  if (version >= 2) {
    coder.code(module.variables);
    coder.code(module.initializers);
  }
  for (const auto* list : {&module.functions, &module.initializers}) {
    for (const Function& function : *list) verify(function, module);
  }
  return module;
}

}  // namespace ocl::graph
