#include <algorithm>

#include "mlir/linalg/importer.h"

// What a public function takes and gives. A complex tensor has its parts in one more dimension.
namespace ocl::mlir::linalg {
namespace {

using namespace graph;

constexpr int kDeepestWrapper = 8;

// A buffer view has the type that it is imported as, here or in a function that it is handed to.
const Type& tensor_type(const Importer& in, const Block& body, ValueId value, int depth = 0) {
  if (in.type_of(value).name != "hal.buffer_view" || depth == kDeepestWrapper)
    return in.type_of(value);
  for (const Operation& it : body.operations) {
    const auto place = std::ranges::find(it.operands, value);
    if (place == it.operands.end()) continue;
    if (it.name == "hal.tensor.import") return in.type_of(it.results.at(0));
    if (const Attribute* callee = it.find("callee")) {
      const Block& inner = in.symbol(*callee).regions.at(0).at(0);
      return tensor_type(in, inner, inner.arguments.at(place - it.operands.begin()), depth + 1);
    }
  }
  return in.type_of(value);
}

Exprs followed_by(Exprs list, Expr item) {
  list.push_back(item);
  return list;
}

}  // namespace

void Importer::import(const Operation& function) {
  operation_ = &function;
  const auto returns = [](const Block& it) {
    return !it.operations.empty() && it.operations.back().name.ends_with("return");
  };
  require(!function.regions.empty() && std::ranges::any_of(function.regions[0], returns),
          "it has no body that ends by returning");
  const Region& region = function.regions[0];
  Values arguments;
  for (const ValueId id : region[0].arguments) {
    arguments.push_back(is_handle(type_of(id)) ? Value{truth(true)}
                                               : add_input(tensor_type(*this, region[0], id)));
  }
  const Values results = run(region, arguments);
  operation_ = &std::ranges::find_if(region, returns)->operations.back();
  for (size_t i = 0; i < results.size(); ++i) add_output(results[i], operand_type(i));
}

Value Importer::add_input(const Type& type) {
  require<Unsupported>(!type.is_unranked && (type.name == "tensor" || !type.is_shaped()),
                       "an argument must be a scalar or a ranked tensor");
  const Element element(type);
  Shape shape;
  for (const int64_t size : type.shape)
    shape.push_back(size == kDynamic ? graph_.new_symbol() : index(size));
  Tensor input = graph_.add(element.is_complex
                                ? Node{.dtype = DType::F32, .shape = followed_by(shape, index(2))}
                                : Node{.dtype = element.stored, .shape = shape});
  graph_.inputs.push_back(input.node);
  if (element.is_complex) {
    const auto part = [&](int64_t which) {
      return input.at(followed_by(axes_of(shape), index(which)));
    };
    input = compute(element.stored, shape, complex_number(part(0), part(1)));
  } else if (element.width > 1 && element.width < 8) {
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

void Importer::add_output(const Value& value, const Type& type) {
  const Tensor result =
      value.scalar == nullptr ? value.tensor : compute(Element(type).stored, {}, value.scalar);
  Shape shape = result.shape;
  Expr element = result.at(axes_of(shape));
  DType dtype = result.node->dtype;
  if (type.element().name == "complex") {
    shape.push_back(index(2));
    element = select(call("eq", {axes_of(shape).back(), index(0)}), complex_part(element, false),
                     complex_part(element, true));
    dtype = DType::F32;
  } else if (type.element().name.starts_with("ui") && is_integer(dtype)) {
    dtype = ir::unsigned_of_size(byte_size(dtype));
    element = bitcast(element, dtype);
  }
  graph_.outputs.push_back(compute(dtype, shape, element).node);
  graph_.outputs.back()->is_output = true;
}

}  // namespace ocl::mlir::linalg
