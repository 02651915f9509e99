#include <algorithm>
#include <utility>

#include "graph/control.h"
#include "mlir/linalg/importer.h"

// What MLIR leaves undefined is an error here, as in eager mode.
namespace ocl::mlir::linalg {
namespace {

using namespace graph;

// A scalar carries no more, so that a long chain stays cheap.
constexpr size_t kMostCarried = 32;

Expr unless(Expr condition, Expr holds) { return call("or", {condition, holds}); }
Expr negation(Expr condition) { return call("eq", {condition, truth(false)}); }

// It makes a scalar from scalars, and does nothing else.
bool only_computes(const Operation& it) {
  return it.results.size() == 1 && (it.name.starts_with("arith.") || it.name.starts_with("math.") ||
                                    it.name.starts_with("complex.") ||
                                    it.name.starts_with("affine.") || it.name == "tensor.extract");
}

}  // namespace

void Importer::require_that(Expr holds, const std::string& complaint) {
  if (known(holds) == 1) return;
  require(!known(holds), "{}", complaint);
  graph_.require_that(as_size(graph_, holds), text("{} ({})", complaint, origin()));
}

void Importer::require_shape(const Shape& shape, const Shape& wanted) {
  require(shape.size() == wanted.size(), "its tensors differ in rank");
  for (size_t d = 0; d < shape.size(); ++d) {
    if (shape[d] == wanted[d]) continue;
    require_that(call("eq", {shape[d], wanted[d]}), text("sizes differ in dimension {}", d));
  }
}

Check Importer::index_check(Expr position, Expr extent) const {
  return {is_within(position, extent),
          "an index is out of bounds",
          "check",
          {cast(position, DType::I64), cast(extent, DType::I64)},
          operation_};
}

void Importer::check(Check check, const Shape& shape) {
  require(check.holds->dtype == DType::Bool, "its condition must be of type i1");
  check.holds = unless(negation(path_), check.holds);
  if (known(check.holds) == 1) return;
  if (check.operation == nullptr) check.operation = operation_;
  if (check.holds->uses(kUnknownAxis)) {
    // Only the condition is carried through the steps.
    if (!check.shown.empty())
      check = {.holds = check.holds, .complaint = check.complaint, .operation = check.operation};
    return checks_of_results_.push_back(std::move(check));
  }
  const std::string place = symbols_.module.origin(*check.operation);
  const Expr on_host = unless(call("eq", {count(shape), index(0)}), check.holds);
  if (known(on_host) == 1) return;
  if (on_host->is_size && !known(on_host)) {
    return graph_.require_that(on_host, text("{} ({})", check.complaint, place));
  }
  graph_.check(check.holds, shape,
               check.reporter.empty() ? check.complaint : std::string(check.operation->name), place,
               check.reporter, check.shown);
}

std::vector<Check> Importer::take_checks_of_results() {
  return std::exchange(checks_of_results_, {});
}

void Importer::settle_checks() {
  Value* result = only_computes(*operation_) ? &values_.at(operation_->results[0]) : nullptr;
  std::vector<Check> checks;
  const auto add = [&](const Check& it) {
    if (known(it.holds) != 1 && std::ranges::count(checks, it.holds, &Check::holds) == 0) {
      checks.push_back(it);
    }
  };
  for (size_t i = 0; i < operation_->operands.size(); ++i) {
    for (Check it : operand(i).checks) {
      if (operation_->name == "arith.select" && i > 0 && operand(0).scalar != nullptr) {
        it.holds = unless(i == 1 ? negation(scalar(0)) : scalar(0), it.holds);
      }
      add(it);
    }
  }
  for (const Successor& successor : operation_->successors) {
    for (const ValueId id : successor.operands) std::ranges::for_each(values_.at(id).checks, add);
  }
  if (result != nullptr) {
    for (const Check& it : std::exchange(result->checks, {})) add(it);
    if (result->scalar != nullptr && checks.size() <= kMostCarried) {
      result->checks = std::move(checks);
      return;
    }
  }
  for (const Check& it : checks) check(it, loops_);
}

}  // namespace ocl::mlir::linalg
