#include <algorithm>
#include <bit>
#include <cmath>

#include "ir/math.h"
#include "ir/small_floats.h"
#include "mlir/scalars/types.h"
#include "mlir/text/float_format.h"
#include "triton/import/importer.h"
#include "triton/import/libdevice.h"

namespace ocl::mlir::triton {
namespace {

using ir::Value;
using X = const ir::Values&;

// Each is a selection in the kernel.
constexpr size_t kMaxListedElements = 1024;

}  // namespace

bool Importer::import_arithmetic() {
  if (op_->results.empty()) return false;
  if (op_->name == "arith.select" && pointee_of(result_type()) != nullptr) {
    select_pointer();
    return true;
  }
  for (size_t i = 0; i < op_->results.size(); ++i) {
    const ScalarFunction function = scalar_function(module_, *op_, dtype_of(result_type(i)), i);
    if (!function) return false;
    const Nodes x = operands();
    set_result(op_->name == "arith.cmpi" ? graph_.compare(integer_predicate(*op_), x[0], x[1])
                                         : graph_.arith(op_->name, x, function),
               i);
  }
  return true;
}

// Of a block, the promise holds only for the first element of each run, so it is not used.
void Importer::record_multiple(const Attribute& promise) {
  const Item& result = item(op_->results[0]);
  const Node* node = result.parts[0];
  if (result.origin || node->bits() > 0 || !is_integer(node->dtype)) return;
  const std::vector<ir::Number> numbers = numbers_of(module_, promise, node->dtype);
  if (numbers.size() != 1 || numbers[0].bits() == 0) return;
  graph_.edit(node).promised_zeros = std::countr_zero<uint64_t>(numbers[0].bits());
}

void Importer::constant() {
  const Shape shape = shape_of(result_type());
  const DType declared = dtype_of(result_type());
  const Attribute& value = attribute(*op_, "value");
  require(value.type == &result_type(), "the value's type is not the result's");
  // Only its bits tell one NaN from another.
  const auto is_nan = [](ir::Number it) { return std::isnan(it.as_double()); };
  const DType dtype = std::ranges::any_of(numbers_of(module_, value, declared), is_nan)
                          ? ir::unsigned_of_size(byte_size(declared))
                          : declared;
  const std::vector<ir::Number> numbers = numbers_of(module_, value, dtype);
  require<Unsupported>(numbers.size() <= kMaxListedElements,
                       "a constant is limited to {} listed elements", kMaxListedElements);
  const auto look_up = [=](X x) {
    Value found = splat(ir::constant(dtype, numbers[0]), x[0].lanes());
    for (size_t i = 1; i < numbers.size(); ++i) found = select(eq(x[0], i), numbers[i], found);
    return found;
  };
  const Node* node = numbers.size() == 1 ? graph_.constant(dtype, numbers[0], shape)
                                         : graph_.map(look_up, {graph_.index(shape)});
  set_result(dtype == declared ? node : graph_.arith("arith.bitcast", {node}, declared));
}

void Importer::grid_input() {
  const int axis = choice(*op_, "axis", {"x", "y", "z"})[0] - 'x';
  const int first = op_->name == "tt.get_program_id" ? 0 : Program::kGridSizes;
  set_result(graph_.input(first + axis, DType::U32));
}

void Importer::range() {
  const Node* index = graph_.index(shape_of(result_type()));
  const int64_t start = integer(*op_, "start");
  set_result(start == 0 ? index
                        : graph_.arith("arith.addi", {index, graph_.constant(DType::U32, start)}));
}

void Importer::renamed() {
  std::string_view name = "arith.divf";
  if (op_->name == "tt.precise_sqrt") name = "math.sqrt";
  if (op_->name == "tt.mulhiui") name = "arith.mului_extended";
  set_result(graph_.arith(name, operands(), dtype_of(result_type())));
}

void Importer::clamp() {
  const Attribute& mode = attribute(*op_, "propagateNan");
  const bool keeps_nan = mode.text == "all" || mode.integer != 0;
  const auto function = [keeps_nan](X x) {
    return keeps_nan ? ir::math::clamp(x[0], x[1], x[2]) : min(max(x[0], x[1]), x[2]);
  };
  set_result(graph_.map(function, {operand(0), operand(1), operand(2)}));
}

void Importer::convert_float() {
  const std::optional<FloatFormat> from = float8_format(operand_type(0));
  const std::optional<FloatFormat> to = float8_format(result_type());
  const DType dtype = dtype_of(result_type());
  const bool truncates =
      op_->find("rounding") != nullptr && choice(*op_, "rounding", {"rtz", "rtne"}) == "rtz";
  const auto rounding =
      truncates ? ir::ieee::Rounding::TowardZero : ir::ieee::Rounding::NearestEven;
  require(is_float(dtype) || to, "its result must be a float");
  const auto function = [=](X x) {
    const Value real = from ? from_small_float(x[0], *from) : widen(x[0]);
    require(is_float(real.dtype()), "its operand must be a float");
    return to ? to_float8_saturating(real, *to, rounding) : to_float(real, dtype, rounding);
  };
  set_result(graph_.map(function, {operand(0)}));
}

void Importer::library_call() {
  const Nodes x = operands();
  const std::string_view symbol = attribute(*op_, "symbol").text;
  set_result(graph_.map(libdevice_function(symbol, x.size(), dtype_of(result_type())), x));
}

void Importer::assertion() {
  const Node* condition = operand(0);
  require(condition->dtype == DType::Bool, "the condition must be of type i1");
  const Attribute& message = attribute(*op_, op_->name == "cf.assert" ? "msg" : "message");
  append({.action = Action::Assert,
          .inputs = {condition},
          .outputs = {graph_.stored(DType::Bool, condition->shape)},
          .which = static_cast<int>(program_.messages.size())});
  program_.messages.push_back(
      {text("assertion failed at {}: {}", module_.origin(*op_), unescaped(message.text))});
}

void Importer::print() {
  const size_t count = op_->operands.size();
  const std::vector<int64_t> signs = integers(*op_, "isSigned");
  const Attribute* hex = op_->find("hex");
  for (size_t i = 0; i < std::max<size_t>(count, 1); ++i) {
    const Node* value = count == 0 ? graph_.constant(DType::Bool, false) : operand(i);
    Message message = {unescaped(attribute(*op_, "prefix").text), value->shape, value->dtype,
                       count > 0, hex != nullptr && hex->integer != 0};
    if (count > 1) message.text += text("(operand {}) ", i);
    const std::optional<FloatFormat> small =
        count > 0 ? float8_format(operand_type(i)) : std::nullopt;
    if (!message.is_hex && (small || is_narrow_float(value->dtype))) {
      value = graph_.map([=](X x) { return small ? from_small_float(x[0], *small) : widen(x[0]); },
                         {value});
      message.dtype = DType::F32;
    } else if (is_integer(value->dtype) && i < signs.size() && signs[i] != 0) {
      message.dtype = ir::signed_of_size(byte_size(value->dtype));
    }
    append({.action = Action::Print,
            .inputs = {value},
            .outputs = {graph_.stored(DType::Bool, value->shape)},
            .which = static_cast<int>(program_.messages.size())});
    program_.messages.push_back(std::move(message));
    program_.prints = true;
  }
}

}  // namespace ocl::mlir::triton
