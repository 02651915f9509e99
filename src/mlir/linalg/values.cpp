#include <algorithm>
#include <cstring>

#include "graph/control.h"
#include "mlir/linalg/forms.h"
#include "mlir/linalg/importer.h"
#include "mlir/text/constants.h"

// The importer's access to operands, and its ways to make results.
namespace ocl::mlir::linalg {
namespace {

using namespace graph;

// A longer chain of index arithmetic is computed as any other integer, which can be stored.
constexpr int kLongestIndexChain = 100;
// So many integers may be a shape.
constexpr size_t kMostListed = kMostAxes;

std::string bytes_of(const Elements& elements) {
  std::string bytes(elements.stored_count() * elements.element_bytes(), '\0');
  elements.copy_to(std::as_writable_bytes(std::span(bytes)));
  return bytes;
}

// The first element is in the lowest bits.
std::string packed(const std::string& bytes, int width) {
  const size_t per_byte = 8 / width;
  std::string result((bytes.size() + per_byte - 1) / per_byte, '\0');
  for (size_t i = 0; i < bytes.size(); ++i) {
    const int field = (bytes[i] & ((1 << width) - 1)) << (i % per_byte * width);
    result[i / per_byte] = static_cast<char>(result[i / per_byte] | field);
  }
  return result;
}

}  // namespace

const Type& Importer::operand_type(size_t i) const {
  return symbols_.module.type_of(operation_->operands.at(i));
}

const Type& Importer::result_type(size_t i) const {
  return symbols_.module.type_of(operation_->results.at(i));
}

const Value& Importer::operand(size_t i) const { return values_.at(operation_->operands.at(i)); }

Values Importer::operands(size_t first) const {
  Values list;
  for (size_t i = first; i < operation_->operands.size(); ++i) list.push_back(operand(i));
  return list;
}

Expr Importer::scalar(size_t i) const {
  require(operand(i).scalar != nullptr, "operand {} must be a scalar", i + 1);
  return operand(i).scalar;
}

Expr Importer::size(size_t i) const { return as_size(graph_, scalar(i)); }

Exprs Importer::scalars(size_t first) const {
  Exprs list;
  for (size_t i = first; i < operation_->operands.size(); ++i) list.push_back(scalar(i));
  return list;
}

Tensor Importer::tensor(size_t i) {
  const Value& it = operand(i);
  return it.scalar == nullptr ? it.tensor : compute(Element(operand_type(i)).stored, {}, it.scalar);
}

Exprs Importer::mixed(std::string_view key, size_t& next) const {
  Exprs list;
  for (const int64_t it : integers(*operation_, key)) {
    // A kernel can take an offset from data.
    const bool stays = key == "static_offsets";
    list.push_back(it != kNextOperand ? index(it) : (stays ? scalar(next++) : size(next++)));
  }
  return list;
}

Shape Importer::shape_from(const Type& type, size_t& next) const {
  Shape shape;
  for (const int64_t it : type.shape) shape.push_back(it == kDynamic ? size(next++) : index(it));
  return shape;
}

Expr Importer::position(size_t dimension) const { return axis(dimension, loops_.at(dimension)); }

void Importer::give(Value value, size_t result) {
  const Type& type = result_type(result);
  if (type.name == "tensor") {
    require<Unsupported>(!type.is_unranked, "a tensor must have a rank");
    require(value.scalar == nullptr && value.tensor.node->dtype == Element(type).stored &&
                value.tensor.shape.size() == type.shape.size(),
            "its result does not have the type that it declares");
    Shape declared = value.tensor.shape;
    for (size_t d = 0; d < declared.size(); ++d) {
      if (type.shape[d] != kDynamic) declared[d] = index(type.shape[d]);
    }
    require_shape(value.tensor.shape, declared);
    value.tensor.shape = declared;
  } else if (type.name != "hal.buffer_view" && !is_handle(type)) {
    require<Unsupported>(!type.is_shaped(), "a {} is not supported", type.name);
    require(value.scalar != nullptr && value.scalar->dtype == compute_type(Element(type).stored),
            "its result does not have the type that it declares");
    Expr& x = value.scalar;
    if (x->is_index && !x->is_size && x->depth > kLongestIndexChain) x = cast(x, DType::I64);
    // Otherwise each use would compute the whole chain again.
    if (!x->is_size && x->depth > kLongestChain && !is_in_loops_)
      x = compute(x->dtype, {}, x).at({});
  }
  values_[operation_->results.at(result)] = std::move(value);
}

void Importer::give_all(const Values& values) {
  require(values.size() == operation_->results.size(), "it has {} results, but is given {}",
          operation_->results.size(), values.size());
  for (size_t i = 0; i < values.size(); ++i) give(values[i], i);
}

Tensor Importer::compute(DType dtype, const Shape& shape, Expr body) {
  require<Unsupported>(!is_in_loops_, "a tensor cannot be made while an element is computed");
  for (const Expr it : shape) {
    require(it->is_size && it->is_index, "a size must be an index");
    require_that(call("le", {index(0), it}), "a size is negative");
  }
  return graph_.add({.dtype = dtype, .shape = shape, .body = body, .origins = {origin()}});
}

Tensor Importer::compute(const Shape& shape, Expr body) {
  return compute(Element(result_type()).stored, shape, body);
}

Value Importer::constant(const Attribute& attribute) {
  if (attribute.kind == Attribute::Kind::Other) return parameter(attribute);
  const Elements elements(symbols_.module, attribute);
  const Element element(*attribute.type);
  size_t no_operands = 0;
  const Shape shape = shape_from(*attribute.type, no_operands);
  Value value;
  if (elements.is_splat() ||
      (element.width == 64 && !element.format && elements.stored_count() <= kMostListed)) {
    const std::string bytes = bytes_of(elements);
    for (size_t at = 0; at < bytes.size(); at += elements.element_bytes()) {
      uint64_t bits = 0;
      std::memcpy(&bits, &bytes[at], elements.element_bytes());
      value.elements.push_back(element.of_bits(bits));
    }
  }
  if (!attribute.type->is_shaped()) return {value.elements.at(0)};
  if (elements.is_splat()) return {.tensor = compute(element.stored, shape, value.elements[0])};

  const bool is_packed = element.width == 2 || element.width == 4;
  require<Unsupported>(is_packed || element.width == 1 || element.width >= 8,
                       "a constant of {} is not supported", attribute.type->element().name);
  const auto stored = static_cast<int64_t>(elements.stored_count());
  const int64_t length = is_packed ? (stored * element.width + 7) / 8 : stored;
  auto& data = symbols_.constants[&attribute];
  if (data == nullptr) {
    const auto make = [=, &module = symbols_.module, &operation = *operation_] {
      try {
        return is_packed ? packed(bytes_of(elements), element.width) : bytes_of(elements);
      } catch (const Error& error) {
        module.fail_at(operation, error.what());
      }
    };
    data = std::make_shared<Data>(Data{length * byte_size(element.stored), make});
  }
  value.tensor = graph_.add(
      {.dtype = element.stored, .shape = is_packed ? Shape{index(length)} : shape, .data = data});
  if (is_packed)
    value.tensor = compute(DType::I8, shape, unpacked(value.tensor, shape, element.width));
  return value;
}

Expr unpacked(const Tensor& bytes, const Shape& shape, int width) {
  const Expr flat = flatten(axes_of(shape), shape);
  const Expr per_byte = index(8 / width);
  const Expr byte = Tensor{bytes.node, {count(bytes.shape)}}.at({floor_divide(flat, per_byte)});
  const Expr shift = cast(multiply(modulo(flat, per_byte), index(width)), DType::I32);
  const Expr field = call("shift_right", {cast(byte, DType::I32), shift});
  return cast(both(field, literal(DType::I32, (1 << width) - 1)), DType::I8);
}

Exprs apply(Importer& in, const AffineMap& map, const Exprs& operands) {
  using Kind = AffineMap::Kind;
  require(operands.size() == map.dimensions + map.symbols, "a map takes {} values, and not {}",
          map.dimensions + map.symbols, operands.size());
  Exprs terms;
  const auto evaluate = [&](const AffineMap::Term& term) {
    switch (term.kind) {
      case Kind::Constant: return index(term.value);
      case Kind::Dimension: return operands[term.value];
      case Kind::Symbol: return operands[map.dimensions + term.value];
      case Kind::Add: return add(terms[term.left], terms[term.right]);
      case Kind::Multiply: return multiply(terms[term.left], terms[term.right]);
      default: break;
    }
    const Expr a = terms[term.left];
    const Expr b = terms[term.right];
    in.check({call("lt", {index(0), b}), "a map's divisor is not positive"}, in.loops());
    if (!a->is_index || !b->is_index) {
      const Element type(Type{"index"});
      const auto* name = term.kind == Kind::CeilDiv ? "arith.ceildivsi" : "arith.floordivsi";
      const Expr whole = scalar_operation(name, {a, b}, type, type);
      return term.kind == Kind::Mod ? subtract(a, multiply(whole, b)) : whole;
    }
    if (term.kind == Kind::Mod) return modulo(a, b);
    return term.kind == Kind::FloorDiv ? floor_divide(a, b) : ceil_divide(a, b);
  };
  for (const AffineMap::Term& term : map.terms) terms.push_back(evaluate(term));
  Exprs results;
  for (const size_t term : map.results) results.push_back(terms[term]);
  return results;
}

}  // namespace ocl::mlir::linalg
