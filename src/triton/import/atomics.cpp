#include "triton/import/importer.h"

namespace ocl::mlir::triton {
namespace {

using ir::Value;
using X = const ir::Values&;

constexpr int kWordBytes = 4;

ScalarFunction update_for(std::string_view kind, DType dtype) {
  if (kind == "load") return [](X x) { return x[0]; };
  if (kind == "exch") return [](X x) { return x[1]; };
  if (kind == "cas") {
    return [](X x) { return select(eq(as_unsigned(x[0]), as_unsigned(x[1])), x[2], x[0]); };
  }
  constexpr std::pair<std::string_view, std::string_view> kOperations[] = {
      {"and", "arith.andi"},     {"or", "arith.ori"},       {"xor", "arith.xori"},
      {"add", "arith.addi"},     {"fadd", "arith.addf"},    {"max", "arith.maxsi"},
      {"min", "arith.minsi"},    {"umax", "arith.maxui"},   {"umin", "arith.minui"},
      {"fmax", "arith.maxnumf"}, {"fmin", "arith.minnumf"},
  };
  for (const auto& [name, operation] : kOperations) {
    if (name == kind) return scalar_function(operation, 2, dtype);
  }
  fail<Unsupported>("the atomic operation '{}' is not supported", kind);
}

Value part_of(Value word, Value shift, DType dtype) {
  return bitcast(cast(word >> shift, ir::unsigned_of_size(byte_size(dtype))), dtype);
}

// Takes the word, the operands, and last the element's shift in the word.
ScalarFunction within_word(const ScalarFunction& update, DType dtype) {
  return [=](X x) {
    const Value shift = x.back();
    ir::Values narrow(x.begin(), x.end() - 1);
    narrow[0] = part_of(x[0], shift, dtype);
    const Value change = as_unsigned(update(narrow)) ^ as_unsigned(narrow[0]);
    return x[0] ^ (cast(change, DType::U32) << shift);
  };
}

}  // namespace

const Node* Importer::emit_atomic(const Place& place, std::string_view kind, const Nodes& values) {
  const DType dtype = place.other->dtype;
  require<Unsupported>(dtype != DType::Bool, "there are no atomics on i1");
  const bool is_narrow = byte_size(dtype) < kWordBytes;
  const Node* old = graph_.stored(is_narrow ? DType::U32 : dtype, place.other->shape);
  Statement statement = confined(place).access(Action::Atomic, values, old);
  statement.update = update_for(kind, dtype);
  statement.only_adds = kind.ends_with("add") && !is_narrow;
  statement.is_ordered =
      op_->find("sem") != nullptr &&
      choice(*op_, "sem", {"relaxed", "acquire", "release", "acq_rel"}, 1) != "relaxed";
  if (!is_narrow) {
    append(std::move(statement));
    return old;
  }
  const Node* address = address_of(place.pointer);
  const Node* shift =
      graph_.map([](X x) { return cast(x[0] % kWordBytes, DType::U32) * 8; }, {address});
  statement.inputs[0] = graph_.map([](X x) { return x[0] & -kWordBytes; }, {address});
  statement.inputs.push_back(shift);
  statement.origin.is_absolute = true;
  statement.update = within_word(statement.update, dtype);
  append(std::move(statement));
  return graph_.map([dtype](X x) { return part_of(x[0], x[1], dtype); }, {old, shift});
}

void Importer::atomic() {
  if (op_->name == "tt.atomic_load") return set_result(emit_atomic(place(1), "load", {}));
  if (op_->name == "tt.atomic_cas") {
    const Place at = place(3);
    return set_result(emit_atomic(at, "cas", {operand(1), operand(2)}));
  }
  const Place at = place(2);
  if (op_->name == "tt.atomic_store") {
    emit_atomic(at, "exch", {operand(1)});
    return;
  }
  const std::string_view kind =
      choice(*op_, "atomic_rmw_op",
             {"and", "or", "xor", "add", "fadd", "max", "min", "umax", "umin", "exch"}, 1);
  set_result(emit_atomic(at, kind, {operand(1)}));
}

void Importer::poll() {
  require<Unsupported>(op_->operands.size() == 2, "OpenCL has no clock for a timeout");
  const Place at = place(2);
  require<Unsupported>(at.other->shape.empty(), "only one element can be polled");
  Statement loop = {.action = Action::While, .bodies = {Body()}};
  graph_.inside(loop.bodies[0], [&] {
    loop.bodies[0].yields = {graph_.compare("ne", emit_atomic(at, "load", {}), operand(1))};
  });
  append(std::move(loop));
  set_result(graph_.constant(DType::Bool, true));
}

void Importer::fence() { append({Action::Fence}); }

}  // namespace ocl::mlir::triton
