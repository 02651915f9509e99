#include <algorithm>

#include "graph/control.h"
#include "mlir/linalg/importer.h"

// Making tensors, reshaping them, and reaching single elements.
namespace ocl::mlir::linalg {
namespace {

using namespace graph;

Rule filling(bool has_value) {
  return [has_value](Importer& in, const Operation& /*operation*/) {
    size_t next = has_value ? 1 : 0;
    const Expr value = has_value ? in.scalar(0) : Element(in.result_type()).zero();
    in.give(in.compute(in.shape_from(in.result_type(), next), value));
  };
}

void give_reshaped(Importer& in, const Shape& shape) {
  const Tensor source = in.tensor(0);
  for (const Expr size : shape) in.require_that(call("le", {index(0), size}), "a size is negative");
  in.require_that(call("eq", {count(source.shape), count(shape)}),
                  "a reshape changes the number of elements");
  in.give(Tensor{source.node, shape});
}

void import_collapse(Importer& in, const Operation& operation) {
  Shape shape;
  for (const Attribute* group : attribute(operation, "reassociation").items) {
    Expr size = index(1);
    for (const Attribute* it : group->items)
      size = multiply(size, in.tensor(0).shape.at(it->integer));
    shape.push_back(size);
  }
  give_reshaped(in, shape);
}

// Older text leaves the sizes out, and then a group has at most one that is dynamic.
void import_expand(Importer& in, const Operation& operation) {
  size_t next = 1;
  if (operation.find("static_output_shape") != nullptr) {
    return give_reshaped(in, in.mixed("static_output_shape", next));
  }
  Shape shape;
  for (const int64_t size : in.result_type().shape)
    shape.push_back(index(size == kDynamic ? 1 : size));
  const auto& groups = attribute(operation, "reassociation").items;
  for (size_t g = 0; g < groups.size(); ++g) {
    Expr left = in.tensor(0).shape.at(g);
    for (const Attribute* it : groups[g]->items) left = floor_divide(left, shape.at(it->integer));
    for (const Attribute* it : groups[g]->items) {
      if (in.result_type().shape[it->integer] == kDynamic) shape[it->integer] = left;
    }
  }
  give_reshaped(in, shape);
}

void import_reshape(Importer& in, const Operation& /*operation*/) {
  Shape shape = in.operand(1).elements;
  const std::vector<int64_t>& declared = in.result_type().shape;
  const bool is_listed = shape.size() == declared.size();
  shape.resize(declared.size());
  if (!is_listed) in.require_shape(in.tensor(1).shape, {index(std::ssize(declared))});
  for (int64_t d = 0; d < std::ssize(declared); ++d) {
    if (!is_listed)
      shape[d] = declared[d] == kDynamic ? in.tensor(1).at({index(d)}) : index(declared[d]);
    shape[d] = as_size(in.graph(), shape[d]);
  }
  give_reshaped(in, shape);
}

void import_extract(Importer& in, const Operation& /*operation*/) {
  const Tensor source = in.tensor(0);
  Exprs position = in.scalars(1);
  require(position.size() == source.shape.size(), "it takes {} indices", source.shape.size());
  Value element;
  for (size_t d = 0; d < position.size(); ++d) {
    element.checks.push_back(in.index_check(position[d], source.shape[d]));
    position[d] = clamped(position[d], source.shape[d]);
  }
  const Exprs& listed = in.operand(0).elements;
  const std::optional<int64_t> flat = known(flatten(position, source.shape));
  element.scalar = flat && !listed.empty()
                       ? listed.at(*flat)
                       : source.at(position, call("lt", {index(0), count(source.shape)}));
  in.give(std::move(element));
}

void import_insert(Importer& in, const Operation& /*operation*/) {
  const Tensor whole = in.tensor(1);
  const Exprs axes = axes_of(whole.shape);
  Expr is_there = truth(true);
  for (size_t d = 0; d < axes.size(); ++d) {
    in.check(in.index_check(in.scalar(2 + d), whole.shape[d]), {});
    is_there = both(is_there, call("eq", {axes[d], in.scalar(2 + d)}));
  }
  in.give(in.compute(whole.shape, select(is_there, in.scalar(0), whole.at(axes))));
}

void import_from_elements(Importer& in, const Operation& /*operation*/) {
  const Exprs elements = in.scalars(0);
  size_t next = elements.size();
  const Shape shape = in.shape_from(in.result_type(), next);
  require(known(count(shape)) == std::ssize(elements), "it has the wrong number of elements");
  const Expr flat = flatten(axes_of(shape), shape);
  Expr body = Element(in.result_type()).zero();
  for (int64_t i = std::ssize(elements); i-- > 0;)
    body = select(call("le", {flat, index(i)}), elements[i], body);
  in.give(Value{.tensor = in.compute(shape, body), .elements = elements});
}

void import_generate(Importer& in, const Operation& operation) {
  size_t next = 0;
  const Shape shape = in.shape_from(in.result_type(), next);
  in.give(in.compute(shape, in.run_for_each(shape, operation.regions.at(0), axes_of(shape)).at(0)));
}

// Between types of one width, or between bytes and fields that are packed into them.
void import_bitcast(Importer& in, const Operation& operation) {
  const Element from(in.operand_type(0));
  const Element to(in.result_type());
  if (!in.result_type().is_shaped())
    return in.give(scalar_operation("arith.bitcast", {in.scalar(0)}, from, to));
  const Tensor source = in.tensor(0);
  size_t next = 1;
  const Shape shape =
      operation.name.starts_with("flow.") ? in.shape_from(in.result_type(), next) : source.shape;
  in.require_that(call("eq", {multiply(count(source.shape), index(from.width)),
                              multiply(count(shape), index(to.width))}),
                  "a bitcast changes the number of bits");
  if (from.width == to.width) {
    const Expr element = Tensor{source.node, shape}.at(axes_of(shape));
    return in.give(in.compute(shape, scalar_operation("arith.bitcast", {element}, from, to)));
  }
  const int narrow = std::min(from.width, to.width);
  require<Unsupported>(std::max(from.width, to.width) == 8 && 8 % narrow == 0,
                       "a bitcast from {} to {} bits is not supported", from.width, to.width);
  if (from.width == 8)
    return in.give(in.compute(shape, cast(unpacked(source, shape, narrow), to.stored)));
  const Tensor fields = {source.node, {count(shape), index(8 / narrow)}};
  Expr byte = to.zero();
  for (int i = 0; i < 8 / narrow; ++i) {
    const Expr field = cast(fields.at({flatten(axes_of(shape), shape), index(i)}), DType::I8);
    byte = call("or", {byte, call("shift_left", {field, literal(DType::I8, i * narrow)})});
  }
  in.give(in.compute(shape, byte));
}

}  // namespace

void add_tensor_rules(Rules& rules) {
  rules["tensor.empty"] = rules["flow.tensor.empty"] = filling(false);
  rules["tensor.splat"] = rules["flow.tensor.splat"] = filling(true);
  for (const auto* name : {"tensor.cast", "flow.tensor.tie_shape", "flow.tensor.clone",
                           "hal.tensor.import", "hal.tensor.export"}) {
    rules[name] = [](Importer& in, const Operation& /*operation*/) { in.give(in.operand(0)); };
  }
  for (const auto* name :
       {"tensor.bitcast", "flow.tensor.bitcast", "builtin.unrealized_conversion_cast"}) {
    rules[name] = import_bitcast;
  }
  rules["tensor.dim"] = [](Importer& in, const Operation& /*operation*/) {
    const std::optional<int64_t> dimension = known(in.scalar(1));
    require<Unsupported>(dimension.has_value(), "the dimension must be a constant");
    in.give(in.tensor(0).shape.at(dimension.value_or(0)));
  };
  rules["hal.buffer_view.dim"] = [](Importer& in, const Operation& it) {
    in.give(in.tensor(0).shape.at(integer(it, "index")));
  };
  rules["flow.tensor.reshape"] = [](Importer& in, const Operation& /*operation*/) {
    size_t next = 1;
    give_reshaped(in, in.shape_from(in.result_type(), next));
  };
  rules["tensor.collapse_shape"] = import_collapse;
  rules["tensor.expand_shape"] = import_expand;
  rules["tensor.reshape"] = import_reshape;
  rules["tensor.extract"] = import_extract;
  rules["tensor.insert"] = import_insert;
  rules["tensor.from_elements"] = import_from_elements;
  rules["tensor.generate"] = import_generate;
}

}  // namespace ocl::mlir::linalg
