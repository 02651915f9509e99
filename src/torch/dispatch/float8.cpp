#include "torch/dispatch/float8.h"

#include "torch/dispatch/fallback.h"
#include "torch/dispatch/operator_names.h"
#include "torch/dispatch/values.h"

namespace ocl::aten {
namespace {

// Zero has the byte 0 in every float8, as `tril` needs.
// clang-format off
constexpr std::string_view kMovingOperators[] = {
    "_index_put_impl", "cat", "fill", "gather", "index", "index_copy", "index_fill", "index_select",
    "masked_fill", "masked_scatter", "masked_select", "scatter", "take", "tril", "triu", "where",
};
// clang-format on

bool only_moves(const c10::FunctionSchema& schema, c10::ArrayRef<c10::IValue> arguments) {
  const std::optional<int> accumulates = schema.argumentIndexWithName("accumulate");
  return is_listed(schema.name(), kMovingOperators) && !schema.argumentIndexWithName("reduce") &&
         !(accumulates && arguments[*accumulates].toBool());
}

// The one type of the tensors that are no masks or indices, if it is a float8.
std::optional<ScalarType> moved_type(const c10::FunctionSchema& schema,
                                     c10::ArrayRef<c10::IValue> arguments) {
  std::set<ScalarType> types;
  for (size_t i = 0; i < arguments.size(); ++i) {
    const std::string& name = schema.arguments()[i].name();
    if (name == "index" || name == "indices" || name == "mask" || name == "condition") continue;
    map_tensors(arguments[i], [&](const Tensor& tensor) {
      types.insert(tensor.scalar_type());
      return tensor;
    });
  }
  const bool is_float8 = types.size() == 1 && float8_of(*types.begin());
  return is_float8 ? std::optional(*types.begin()) : std::nullopt;
}

}  // namespace

std::optional<kernels::Float8> float8_of(ScalarType type) {
  switch (type) {
    case at::kFloat8_e5m2: return {{&kFloat8E5m2, false}};
    // Releases of PyTorch differ here.
    case at::kFloat8_e4m3fn: return {{&kFloat8E4m3, !c10::Float8_e4m3fn(1e3F).isnan()}};
    case at::kFloat8_e5m2fnuz: return {{&kFloat8E5m2Fnuz, false}};
    case at::kFloat8_e4m3fnuz: return {{&kFloat8E4m3Fnuz, false}};
    default: return std::nullopt;
  }
}

bool move_as_bytes(const c10::OperatorHandle& op, torch::jit::Stack& stack) {
  const c10::FunctionSchema& schema = op.schema();
  const size_t count = schema.arguments().size();
  const std::vector<c10::IValue> arguments = torch::jit::last(stack, count).vec();
  const std::optional<ScalarType> type =
      only_moves(schema, arguments) ? moved_type(schema, arguments) : std::nullopt;
  if (!type) return false;

  const auto as_bytes = [&](const Tensor& it) {
    return it.scalar_type() == *type ? it.view(at::kByte) : it;
  };
  torch::jit::drop(stack, count);
  Tensor written;
  for (size_t i = 0; i < count; ++i) {
    if (is_written(schema.arguments()[i])) written = arguments[i].toTensor();
    const bool is_element = schema.arguments()[i].name() == "value" && arguments[i].isScalar();
    stack.push_back(is_element ? as_bytes(at::full({}, arguments[i].toScalar(), *type)).item()
                               : map_tensors(arguments[i], as_bytes));
  }
  op.redispatchBoxed(c10::DispatchKeySet(c10::DispatchKey::PrivateUse1), &stack);
  const Tensor result = stack.back().toTensor().view(*type);
  // An `out` may have been resized.
  if (written.defined() && written.sizes() != result.sizes()) written.set_(result);
  stack.back() = written.defined() ? written : result;
  return true;
}

}  // namespace ocl::aten
