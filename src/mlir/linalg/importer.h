#pragma once

#include <unordered_map>

#include "graph/module_builder.h"
#include "mlir/linalg/elements.h"

// Runs through a function of linalg on tensors, and builds its graph. Calls are inlined, and short
// loops unrolled.
namespace ocl::mlir::linalg {

using graph::Shape;
using graph::Tensor;

// A condition that a valid call meets. The host sees to one on sizes, and a kernel to the others.
struct Check {
  Expr holds;
  std::string complaint;
  // The function of fused kernels that reports it as eager mode does, and its further operands.
  std::string_view reporter = {};
  Exprs shown = {};
  const Operation* operation = nullptr;  // the one at hand, if it is null
};

struct Value {
  Expr scalar = nullptr;
  Tensor tensor = {};
  Exprs elements = {};  // of a short list of integers, which may be a shape
  // If the tensor is this one with zeros around it, as many on each side.
  Tensor unpadded = {};
  Exprs padding = {};
  // Those that matter only if the scalar is used: MLIR lets a select drop what was read out of
  // range.
  std::vector<Check> checks = {};
};
using Values = std::vector<Value>;

// What the functions of a module share.
struct Symbols {
  Symbols(const Module& module, graph::ModuleBuilder& builder);

  const Module& module;
  graph::ModuleBuilder& builder;
  std::map<std::string, const Operation*, std::less<>> operations;  // "outer::@inner" if nested
  std::vector<std::string> public_functions;
  std::vector<const Operation*> initializers;      // globals, and then regions
  std::set<std::string_view> written;              // globals
  std::map<std::string, std::string_view> scopes;  // of parameters, by their keys
  std::map<const Attribute*, std::shared_ptr<const graph::Data>> constants;
};

class Importer;
using Rule = std::function<void(Importer&, const Operation&)>;
using Rules = std::map<std::string_view, Rule>;

// For every operation but those of arith and math.
const Rules& rules();
void add_control_rules(Rules& rules);
void add_tensor_rules(Rules& rules);
void add_slice_rules(Rules& rules);
void add_linalg_rules(Rules& rules);
void add_window_rules(Rules& rules);
void add_sequence_rules(Rules& rules);
void add_ordering_rules(Rules& rules);
void add_scatter_rules(Rules& rules);
void add_attention_rules(Rules& rules);
void add_global_rules(Rules& rules);
void add_iree_rules(Rules& rules);

// Of a public function. Needs a graph::ExpressionPool. Errors name the operation and its place.
graph::Graph import_function(Symbols& symbols, std::string_view name, bool reduces_in_order);
graph::Graph import_initializers(Symbols& symbols, bool reduces_in_order);

class Importer {
 public:
  Importer(Symbols& symbols, graph::Graph& graph, bool reduces_in_order)
      : symbols_(symbols), graph_(graph), reduces_in_order_(reduces_in_order) {}

  void import(const Operation& function);
  // Gives a global its first value, or runs an initializer.
  void initialize(const Operation& operation);
  // Returns what its terminator yields.
  Values run(const Region& region, const Values& arguments);
  // The same for a region that computes each element of a shape, from its position.
  Exprs run_for_each(const Shape& shape, const Region& region, const Exprs& arguments);
  // The same, where its assertions count only if the condition holds.
  Values run_if(Expr condition, const Region& region);
  const Operation& symbol(const Attribute& reference) const;

  Symbols& symbols() const { return symbols_; }
  graph::Graph& graph() const { return graph_; }
  const Type& type_of(ValueId id) const { return symbols_.module.type_of(id); }

  // Of the operation at hand.
  const Type& operand_type(size_t i) const;
  const Type& result_type(size_t i = 0) const;
  const Value& operand(size_t i) const;
  Values operands(size_t first = 0) const;
  Expr scalar(size_t i) const;
  // If it follows from data, the host waits for it.
  Expr size(size_t i) const;
  Exprs scalars(size_t first) const;
  // A scalar operand becomes a tensor of no dimensions.
  Tensor tensor(size_t i);
  // The attribute's integers, with operands from `next` on in the place of the dynamic ones.
  Exprs mixed(std::string_view key, size_t& next) const;
  Shape shape_from(const Type& type, size_t& next) const;
  Expr position(size_t dimension) const;
  void give(Value value, size_t result = 0);
  void give(const Tensor& tensor, size_t result = 0) { give(Value{.tensor = tensor}, result); }
  void give(Expr scalar) { give(Value{scalar}); }
  void give_all(const Values& values);
  Value& value(ValueId id) { return values_[id]; }

  Tensor compute(DType dtype, const Shape& shape, Expr body);
  // As the first result's type.
  Tensor compute(const Shape& shape, Expr body);
  Value constant(const Attribute& attribute);
  // An operation of arith or math at each position of the shape, of the first result's type. Null
  // if it is not known.
  Expr element_of(std::string_view name, const Exprs& x, const Element& operand,
                  const Shape& shape);

  // Of sizes: checked now if it can be, and else before each call.
  void require_that(Expr holds, const std::string& complaint);
  void require_shape(const Shape& shape, const Shape& wanted);
  // At each position of the shape.
  void check(Check check, const Shape& shape);
  Check index_check(Expr position, Expr extent) const;
  // Those of the last region that depend on what its operation accumulates.
  std::vector<Check> take_checks_of_results();

  const Shape& loops() const { return loops_; }
  bool computes_element() const { return is_in_loops_; }
  // Within a dispatch, whether what is at hand may be passed over or repeated.
  bool is_conditional() const { return !graph::known(path_) || graph_.block != dispatch_block_; }
  void begin_dispatch() { dispatch_block_ = graph_.block; }
  bool reduces_in_order() const { return reduces_in_order_; }

 private:
  // Returns its terminator's operands.
  Values run(const Block& block, const Values& arguments);
  Values run_blocks(const Region& region, const Values& arguments);
  void run(const Operation& operation);
  void run_elementwise();
  // Makes the checks of the operands, or leaves them to the result.
  void settle_checks();
  Value add_input(const Type& type);
  void add_output(const Value& value, const Type& type);
  Value parameter(const Attribute& attribute);
  std::string origin() const { return symbols_.module.origin(*operation_); }

  Symbols& symbols_;
  graph::Graph& graph_;
  bool reduces_in_order_;
  std::unordered_map<ValueId, Value> values_;
  const Operation* operation_ = nullptr;
  std::vector<Check> checks_of_results_;
  Shape loops_;
  bool is_in_loops_ = false;
  Expr path_ = graph::truth(true);
  int depth_ = 0;
  int64_t steps_ = 0;
  int dispatch_block_ = 0;
};

// Fences and devices, which order nothing here: a module's work is in one queue.
inline bool is_handle(const Type& type) {
  return type.name == "hal.fence" || type.name == "hal.device";
}

// An element of a tensor whose fields of that width are packed into bytes, lowest first.
Expr unpacked(const Tensor& bytes, const Shape& shape, int width);

// The results of a map, with these for its dimensions and then its symbols.
Exprs apply(Importer& in, const AffineMap& map, const Exprs& operands);

}  // namespace ocl::mlir::linalg
