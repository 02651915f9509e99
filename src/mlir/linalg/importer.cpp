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
    } else if (it.name == "util.initializer") {
      symbols.initializers.push_back(&it);
    } else if (name != nullptr && (is_function(it) || it.name.ends_with(".global"))) {
      if (!is_function(it)) symbols.initializers.push_back(&it);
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

void collect_written(Symbols& symbols, const Block& block) {
  for (const Operation& it : block.operations) {
    const Attribute* global = it.find("global");
    if (global != nullptr && it.name.ends_with("store")) symbols.written.insert(global->text);
    for (const Region& region : it.regions) {
      for (const Block& inner : region) collect_written(symbols, inner);
    }
  }
}

// Errors that do not say where they are get the operation's place.
void placing_errors(const Module& module, const Operation& operation,
                    const std::function<void()>& work) {
  try {
    work();
  } catch (const Placed&) {
    throw;
  } catch (const Error& error) {
    module.fail_at<Placed>(operation, error.what());
  } catch (const std::out_of_range&) {
    module.fail_at<Placed>(operation, "its operands, attributes and types do not agree");
  }
}

}  // namespace

Symbols::Symbols(const Module& module, ModuleBuilder& builder) : module(module), builder(builder) {
  collect(*this, module.top, "");
  collect_written(*this, module.top);
  std::ranges::stable_partition(initializers,
                                [](const Operation* it) { return it->regions.empty(); });
}

const Rules& rules() {
  static const Rules table = [] {
    Rules all;
    for (const auto add :
         {add_control_rules, add_tensor_rules, add_slice_rules, add_linalg_rules, add_window_rules,
          add_sequence_rules, add_ordering_rules, add_scatter_rules, add_attention_rules,
          add_global_rules, add_iree_rules}) {
      add(all);
    }
    return all;
  }();
  return table;
}

Graph import_function(Symbols& symbols, std::string_view name, bool reduces_in_order) {
  Graph graph = {std::string(name)};
  const Operation& function = *symbols.operations.find(name)->second;
  placing_errors(symbols.module, function,
                 [&] { Importer(symbols, graph, reduces_in_order).import(function); });
  return graph;
}

Graph import_initializers(Symbols& symbols, bool reduces_in_order) {
  Graph graph = {"initializer"};
  Importer importer(symbols, graph, reduces_in_order);
  for (const Operation* it : symbols.initializers) {
    placing_errors(symbols.module, *it, [&] { importer.initialize(*it); });
  }
  return graph;
}

Values Importer::run(const Region& region, const Values& arguments) {
  require<Unsupported>(!region.empty(), "it has no body");
  require<Unsupported>(++depth_ <= kMostDepth, "calls are nested too deeply, or recursive");
  const bool branches = region.size() > 1 || (!region[0].operations.empty() &&
                                              !region[0].operations.back().successors.empty());
  Values results = branches ? run_blocks(region, arguments) : run(region[0], arguments);
  --depth_;
  return results;
}

Values Importer::run(const Block& block, const Values& arguments) {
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
    placing_errors(symbols_.module, it, [&] {
      require<Unsupported>(++steps_ <= kMostSteps,
                           "unrolled, a function is limited to {} operations", kMostSteps);
      if (it.name.ends_with("yield") || it.name.ends_with("return") || it.name == "scf.condition" ||
          !it.successors.empty()) {
        results = operands();
        for (Value& result : results) result.checks.clear();
      } else {
        run(it);
      }
      settle_checks();
    });
  }
  operation_ = outer;
  return results;
}

void Importer::run(const Operation& operation) {
  if (const auto found = rules().find(operation.name); found != rules().end()) {
    return found->second(*this, operation);
  }
  require<Unsupported>(
      (operation.name.starts_with("arith.") || operation.name.starts_with("math.") ||
       operation.name.starts_with("complex.")) &&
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
  if (result != nullptr && !operand.format && !operand.is_complex &&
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
