#pragma once

#include <optional>
#include <span>
#include <unordered_map>

#include "triton/import/graph.h"
#include "triton/import/import.h"

namespace ocl::mlir::triton {

// What an MLIR value has become.
struct Item {
  // One, but for a block pointer (base, sizes, strides, offsets) and a descriptor (base, sizes,
  // strides, whether it pads with NaN).
  Nodes parts;
  std::optional<Origin> origin;  // of a pointer, which is the first part
  const Type* type = nullptr;
};
using Items = std::vector<Item>;

// Loops' pointers that leave the parameter that they start in, by their place in the loop's state.
using Roaming = std::set<std::pair<const Operation*, size_t>>;

// Of a block, or of what a block pointer or a descriptor gives.
Shape shape_of(const Type& type);
// Of the elements. Integers are unsigned, and so is a pointer.
DType dtype_of(const Type& type);
// What the pointers of a type point to; null for other types.
const Type* pointee_of(const Type& type);

// A number, or the pointer that has it as its address.
Item item_of(const Node* node, const Type& type);

class Importer {
 public:
  Importer(const Module& module, Program& program, Roaming& roaming)
      : module_(module), program_(program), graph_(program), roaming_(roaming) {}

  void import_kernel(Bounds bounds);

 private:
  using Handler = void (Importer::*)();

  // dispatch.cpp. The handlers, which take no arguments, import `op_`.
  void import_operation(const Operation& operation);
  void nothing() {}
  void refuse_assembly();

  // importer.cpp
  Item parameter(const Type& type, const Attribute* attributes);
  const Item& item(ValueId value) const;
  const Item& operand_item(size_t i) const;
  Items items(std::span<const ValueId> values) const;
  const Type& operand_type(size_t i) const;
  const Type& result_type(size_t i = 0) const;
  // To these two, a pointer is its address.
  const Node* operand(size_t i);
  void set_result(const Node* node, size_t i = 0);
  Nodes operands(size_t first = 0);
  void bind(const ValueIds& values, const Items& new_items);
  void append(Statement statement);
  void poison();

  // elementwise.cpp
  bool import_arithmetic();
  void record_multiple(const Attribute& promise);
  void constant();
  void grid_input();
  void range();
  void renamed();
  void clamp();
  void convert_float();
  void library_call();
  void assertion();
  void print();

  // views.cpp
  void view();
  void join();
  void split();
  void gather();

  // pointers.cpp
  const Node* advanced(const Item& pointer, const Node* elements);
  const Node* address_of(const Item& pointer) { return rebased(pointer, Origin()).parts[0]; }
  Item rebased(Item pointer, Origin origin);
  static std::optional<Origin> common_origin(const Item& a, const Item& b);
  void add_to_pointer();
  void cast_bits();
  void select_pointer();
  void make_block();
  void advance_block();

  // accesses.cpp
  struct Place {
    Item pointer;
    const Node* mask;
    const Node* other;

    Statement access(Action action, const Nodes& values, const Node* output) const;
  };
  bool pads_with_nan() const;
  // These two are where the first operand points.
  Place place(size_t mask_operand);
  Place place_in_block(const Nodes& offsets, const std::vector<int64_t>& checked,
                       const Node* has_nan);
  const Node* emit_access(const Place& place, Action action, const Node* value);
  void load();
  void store();
  void descriptor_access();

  // bounds.cpp
  void add_array_sizes();
  const Node* is_in_array(const Item& pointer, int parameter, int bytes);
  // Its mask also leaves out what lies outside the arrays, if their sizes are known.
  Place confined(Place place);

  // atomics.cpp
  const Node* emit_atomic(const Place& place, std::string_view kind, const Nodes& values);
  void atomic();
  void poll();
  void fence();

  // collectives.cpp
  Body scalar_body(const Nodes& like);
  void append_with_results(Statement statement);
  void reduce_or_scan();
  void apply();
  void histogram();

  // products.cpp
  void emit_dot(const Node* a, const Node* b);
  void dot();
  const Node* scaled_factor(size_t which);
  void scaled_dot();

  // control_flow.cpp
  const Region& region(size_t i) const;
  // Returns the operands of what ends it.
  Items import_region(const Region& blocks, const Items& arguments);
  Items import_from(const Region& blocks, const Block& block, const Items& arguments);
  Items follow(const Region& blocks, size_t which);
  Items choose(const Node* condition, const std::function<Items()>& if_true,
               const std::function<Items()>& if_false);
  void call();
  void branch();

  // loops.cpp
  Items declare_state(Statement& loop, Items initial);
  void yield_state(Statement& loop, const Items& state, Items next);
  const Node* shift_between(const Node* variable, const Node* next);
  void separate_shifts(Statement& loop);
  void for_loop();
  void while_loop();

  const Module& module_;
  Program& program_;
  Graph graph_;
  Roaming& roaming_;
  std::map<std::string_view, const Operation*> functions_;
  std::unordered_map<ValueId, Item> items_;
  std::map<int, int> array_sizes_;  // for a pointer's parameter, the one that has its bytes
  const Operation* op_ = nullptr;
  int depth_ = 0;
  size_t imported_ = 0;
  bool is_in_scalar_body_ = false;
};

}  // namespace ocl::mlir::triton
