#pragma once

#include <cstdint>
#include <deque>
#include <initializer_list>
#include <map>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "support/error.h"

// What the reader makes of MLIR text. Every string_view here is a piece of that text.
namespace ocl::mlir {

constexpr int64_t kDynamic = -1;

// Equal types of one module are one object, so pointers compare them.
struct Type {
  // "i32", "f16", "index", "tensor", "memref", "vector", "complex", "tuple", "function", or a
  // dialect's, such as "tt.ptr".
  std::string_view name;
  std::vector<int64_t> shape;
  bool is_unranked = false;
  // The element type, a tuple's members, or a function's inputs and then its results.
  std::vector<const Type*> parts;
  size_t input_count = 0;
  // What was not understood between the angle brackets, such as an encoding.
  std::string_view rest;

  bool is_shaped() const { return name == "tensor" || name == "memref" || name == "vector"; }
  // A type without a shape is its own element.
  const Type& element() const { return is_shaped() ? *parts[0] : *this; }
  auto operator<=>(const Type&) const = default;
};

struct AffineMap {
  enum class Kind : uint8_t { Constant, Dimension, Symbol, Add, Multiply, Mod, FloorDiv, CeilDiv };
  struct Term {
    Kind kind;
    int64_t value = 0;  // the constant, or the number of the dimension or symbol
    size_t left = 0;
    size_t right = 0;
  };

  size_t dimensions = 0;
  size_t symbols = 0;
  std::vector<Term> terms;  // each comes after its operands
  std::vector<size_t> results;
};

struct Attribute;
using Attributes = std::map<std::string_view, const Attribute*>;

struct Attribute {
  // clang-format off
  enum class Kind : uint8_t {
    Unit, Integer, Float, String, Symbol, Type, Array, Dictionary, Dense, Resource, Map, Other
  };
  // clang-format on

  Kind kind = Kind::Unit;
  // A number's or a dense constant's literal, a string between its quotes (see `unescaped`), a bare
  // word, a symbol without its first @, a resource's key, or what Other has in angle brackets.
  std::string_view text;
  std::string_view name;  // of Other, such as "arith.fastmath" or "strided"
  int64_t integer = 0;    // true and false are integers too
  const Type* type = nullptr;
  std::vector<const Attribute*> items;  // also of array<i32: ...>
  Attributes entries;
  AffineMap map;
};

// An SSA value: its number in the module.
using ValueId = uint32_t;
using ValueIds = std::vector<ValueId>;

struct Operation;

struct Block {
  std::string_view label;
  ValueIds arguments;
  std::vector<Operation> operations;
};

using Region = std::vector<Block>;

struct Successor {
  std::string_view label;
  ValueIds operands;  // empty in the generic form, where they are among the operation's
};

struct Operation {
  std::string_view name;
  ValueIds operands;
  ValueIds results;
  Attributes attributes;  // properties too
  std::vector<Region> regions;
  std::vector<Successor> successors;
  size_t offset = 0;        // in the text
  std::string_view origin;  // inside loc(...)

  // Null if there is none.
  const Attribute* find(std::string_view key) const;
};

struct Module {
  Module() = default;
  Module(Module&&) = default;
  Module& operator=(Module&&) = default;

  std::string file;
  std::string_view source;
  Block top;
  std::map<std::string_view, std::string_view> resources;  // hexadecimal, after 0x
  std::map<std::string_view, const Attribute*> attribute_aliases;
  std::vector<const Type*> value_types;
  std::set<Type> types;
  std::deque<Attribute> attributes;
  mutable std::vector<size_t> line_starts = {0};  // as far as `place` has looked

  const Type& type_of(ValueId value) const { return *value_types[value]; }

  // "file:line:column"
  std::string place(size_t offset) const;
  // The first place that the operation's loc(...) names, or else its own.
  std::string origin(const Operation& operation) const;

  template <class Exception = Error>
  [[noreturn]] void fail_at(const Operation& operation, std::string_view message) const {
    fail<Exception>("{}: in '{}': {}", place(operation.offset), operation.name, message);
  }
};

// These throw an Error without a place; an importer adds it with fail_at.
const Attribute& attribute(const Operation& operation, std::string_view key);
int64_t integer(const Operation& operation, std::string_view key);
// Of an array, and empty if there is none.
std::vector<int64_t> integers(const Operation& operation, std::string_view key);
// An enumeration's case, which a custom form spells and the generic form numbers from `first`.
std::string_view choice(const Operation& operation, std::string_view key,
                        std::initializer_list<std::string_view> cases, int first = 0);

std::string unescaped(std::string_view string);

}  // namespace ocl::mlir
