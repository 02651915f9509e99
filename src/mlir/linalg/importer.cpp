#include "mlir/linalg/importer.h"

#include <algorithm>
#include <utility>

#include "mlir/scalars/arithmetic.h"

namespace ocl::mlir::linalg {
namespace {

using namespace graph;

constexpr int kMostDepth = 200;
constexpr int64_t kMostSteps = 2'000'000;

// An error that already says where it is.
struct Placed : Error {
  using Error::Error;
};

bool is_function(const Operation& it) { return it.name == "func.func" || it.name == "util.func"; }

void collect(Symbols& symbols, const Block& block, const std::string& prefix) {
  for (const Operation& it : block.operations) {
    const bool is_executable = it.name == "flow.executable";
    const Attribute* name = it.find("sym_name");
    if (it.name.ends_with("module") || (is_executable && name != nullptr)) {
      if (it.regions.empty() || it.regions[0].empty()) continue;
      collect(symbols, it.regions[0][0], is_executable ? text("{}::@", name->text) : prefix);
    } else if (name != nullptr && (is_function(it) || it.name.ends_with(".global"))) {
      symbols.operations[prefix + std::string(name->text)] = &it;
      const Attribute* visibility = it.find("sym_visibility");
      if (is_function(it) && prefix.empty() &&
          (visibility == nullptr || visibility->text == "public")) {
        symbols.public_functions.emplace_back(name->text);
      }
    } else if (it.name != "flow.executable.export") {
      symbols.module.fail_at(it, "this operation is not supported outside a function");
    }
  }
}

// A buffer view has the type that the function imports it as.
const Type& tensor_type(const Module& module, const Block& body, ValueId value) {
  if (module.type_of(value).name != "hal.buffer_view") return module.type_of(value);
  for (const Operation& it : body.operations) {
    if (it.name == "hal.tensor.import" && it.operands == ValueIds{value}) {
      return module.type_of(it.results.at(0));
    }
  }
  return module.type_of(value);
}

}  // namespace

Symbols::Symbols(const Module& module) : module(module) { collect(*this, module.top, ""); }

const Rules& rules() {
  static const Rules table = [] {
    Rules all;
    for (const auto add : {add_control_rules, add_tensor_rules, add_slice_rules, add_linalg_rules,
                           add_window_rules, add_sequence_rules, add_iree_rules}) {
      add(all);
    }
    return all;
  }();
  return table;
}

Graph import_function(Symbols& symbols, std::string_view name, bool reduces_in_order) {
  Graph graph = {std::string(name)};
  const Operation& function = *symbols.operations.find(name)->second;
  try {
    Importer(symbols, graph, reduces_in_order).import(function);
  } catch (const Placed&) {
    throw;
  } catch (const Error& error) {
    symbols.module.fail_at(function, error.what());
  }
  return graph;
}

void Importer::import(const Operation& function) {
  operation_ = &function;
  require(!function.regions.empty() && !function.regions[0].empty() &&
              !function.regions[0][0].operations.empty() &&
              function.regions[0][0].operations.back().name.ends_with("return"),
          "it has no body that ends by returning");
  const Block& body = function.regions[0][0];
  Values arguments;
  for (const ValueId id : body.arguments) {
    arguments.push_back(add_input(tensor_type(symbols_.module, body, id)));
  }
  const Values results = run(function.regions[0], arguments);
  operation_ = &body.operations.back();
  for (size_t i = 0; i < results.size(); ++i) {
    const Tensor result = tensor(i);
    const Expr element = result.at(axes_of(result.shape));
    const DType held = result.node->dtype;
    const bool is_unsigned = operand_type(i).element().name.starts_with("ui") && is_integer(held);
    const DType dtype = is_unsigned ? ir::unsigned_of_size(byte_size(held)) : held;
    graph_.outputs.push_back(
        compute(dtype, result.shape, is_unsigned ? bitcast(element, dtype) : element).node);
    graph_.outputs.back()->is_output = true;
  }
}

Value Importer::add_input(const Type& type) {
  require<Unsupported>(!type.is_unranked && (type.name == "tensor" || !type.is_shaped()),
                       "an argument must be a scalar or a ranked tensor");
  Node node = {.dtype = Element(type).stored};
  for (const int64_t size : type.shape) {
    const Expression symbol = {.op = Op::Symbol, .is_index = true, .number = symbol_count_};
    symbol_count_ += size == kDynamic ? 1 : 0;
    node.shape.push_back(size == kDynamic ? ExpressionPool::keep(symbol) : index(size));
  }
  Tensor input = graph_.add(std::move(node));
  graph_.inputs.push_back(input.node);
  if (const Element element(type); element.width > 1 && element.width < 8) {
    const auto number = [](int value) { return literal(DType::I8, value); };
    const int codes = 1 << element.width;
    const Expr byte = input.at(axes_of(input.shape));
    const Expr lowest = number(element.name[0] == 'u' ? 0 : -codes / 2);
    const Expr highest = number((element.name[0] == 's' ? codes / 2 : codes) - 1);
    check({both(call("le", {lowest, byte}), call("le", {byte, highest})),
           text("input {} fits {}", graph_.inputs.size() - 1, element.name)},
          input.shape);
    input = compute(DType::I8, input.shape, both(byte, number(codes - 1)));
  }
  return type.is_shaped() ? Value{.tensor = input} : Value{input.at({})};
}

Values Importer::run(const Region& region, const Values& arguments) {
  require<Unsupported>(region.size() == 1, "a region must have one block");
  require<Unsupported>(++depth_ <= kMostDepth, "calls are nested too deeply, or recursive");
  const Block& block = region[0];
  require(block.arguments.size() == arguments.size(), "its region takes {} values, and not {}",
          block.arguments.size(), arguments.size());
  for (size_t i = 0; i < arguments.size(); ++i) {
    values_[block.arguments[i]] = arguments[i];
    values_[block.arguments[i]].checks.clear();  // the region's operation makes them
  }
  const Operation* outer = operation_;
  Values results;
  for (const Operation& it : block.operations) {
    operation_ = &it;
    try {
      require<Unsupported>(++steps_ <= kMostSteps,
                           "unrolled, a function is limited to {} operations", kMostSteps);
      if (it.name.ends_with("yield") || it.name.ends_with("return") || it.name == "scf.condition") {
        results = operands();
        for (Value& result : results) result.checks.clear();
      } else {
        run(it);
      }
      settle_checks();
    } catch (const Placed&) {
      throw;
    } catch (const Error& error) {
      symbols_.module.fail_at<Placed>(it, error.what());
    } catch (const std::out_of_range&) {
      symbols_.module.fail_at<Placed>(it, "its operands, attributes and types do not agree");
    }
  }
  operation_ = outer;
  --depth_;
  return results;
}

void Importer::run(const Operation& operation) {
  if (const auto found = rules().find(operation.name); found != rules().end()) {
    return found->second(*this, operation);
  }
  require<Unsupported>(
      (operation.name.starts_with("arith.") || operation.name.starts_with("math.")) &&
          !operation.operands.empty() && operation.results.size() == 1,
      "this operation is not supported");
  run_elementwise();
}

void Importer::run_elementwise() {
  const std::string_view name = operation_->name;
  const size_t last = operation_->operands.size() - 1;
  const Shape shape = operand(last).tensor.shape;
  Exprs x;
  for (const Value& it : operands()) {
    if (it.scalar == nullptr) require_shape(it.tensor.shape, shape);
    x.push_back(it.scalar != nullptr ? it.scalar : it.tensor.at(axes_of(shape)));
  }
  // Sizes stay with the host, which computes with signs.
  if (name.ends_with("divui") || name == "arith.remui") {
    if (x.size() == 2 && x[0]->is_size && x[1]->is_size && x[0]->is_index &&
        !(known(x[0]) && known(x[1]))) {
      for (Expr& it : x) {
        require_that(call("le", {index(0), it}), "a size is negative");
        it = call("maximum", {it, index(0)});
      }
    }
  }
  const Element from(operand_type(last));
  const Expr result = name == "arith.cmpi" || name == "arith.cmpf"
                          ? comparison(*operation_, x[0], x.at(1), from)
                          : element_of(name, x, from, result_type().is_shaped() ? shape : loops_);
  require<Unsupported>(result != nullptr, "this operation is not supported");
  give(result_type().is_shaped() ? Value{.tensor = compute(shape, result)} : Value{result});
}

Expr Importer::element_of(std::string_view name, const Exprs& x, const Element& operand,
                          const Shape& shape) {
  const Expr result =
      scalar_operation(name, x, operand, Element(result_type()), rounding_of(*operation_, name));
  if (result != nullptr && !operand.format &&
      (name.find("div") != std::string_view::npos || name.starts_with("arith.rem"))) {
    check({call("ne", {x[1], operand.zero()}), "an integer is divided by zero", "check_divisor"},
          shape);
  }
  return result;
}

Exprs Importer::run_for_each(const Shape& shape, const Region& region, const Exprs& arguments) {
  require<Unsupported>(!is_in_loops_, "it cannot be within a region that computes an element");
  Values given;
  for (const Expr it : arguments) given.push_back({it});
  loops_ = shape;
  is_in_loops_ = true;
  checks_of_results_.clear();
  Exprs results;
  for (const Value& it : run(region, given)) {
    require(it.scalar != nullptr, "its region must yield scalars");
    results.push_back(it.scalar);
  }
  loops_.clear();
  is_in_loops_ = false;
  return results;
}

Values Importer::run_if(Expr condition, const Region& region) {
  if (region.empty()) return {};
  const Expr outer = std::exchange(path_, both(path_, condition));
  Values results = run(region, {});
  path_ = outer;
  return results;
}

const Operation& Importer::symbol(const Attribute& reference) const {
  const auto found = symbols_.operations.find(reference.text);
  require(found != symbols_.operations.end(), "@{} is not defined", reference.text);
  return *found->second;
}

}  // namespace ocl::mlir::linalg
