#include "codegen/syntax.h"

#include <cmath>

#include "support/error.h"

namespace ocl::codegen {
namespace {

using namespace ir;
using Operands = std::vector<Operand>;

std::string float_literal(Number number) {
  const double value = number.as_double();
  const bool is_double = number.dtype() == DType::F64;
  if (!std::isfinite(value)) {
    const char* name = std::isnan(value) ? "NAN" : (value < 0 ? "-INFINITY" : "INFINITY");
    return text("(({}){})", is_double ? "double" : "float", name);
  }
  std::string digits = is_double ? text("{}", value) : text("{}", static_cast<float>(value));
  if (digits.find_first_of(".e") == std::string::npos) digits += ".0";
  if (!is_double) digits += "f";
  return std::signbit(value) ? "(" + digits + ")" : digits;
}

std::string integer_literal(Number number) {
  const DType dtype = number.dtype();
  const int64_t value = number.bits();
  const char* suffix = byte_size(dtype) == 8 ? "L" : "";
  if (byte_size(dtype) < 4) return text("(({}){})", type_name({dtype}), value);
  if (!is_signed_integer(dtype)) return text("{}U{}", static_cast<uint64_t>(value), suffix);
  if (value == Number::lowest(dtype).bits()) return text("({}{} - 1)", value + 1, suffix);
  return value < 0 ? text("({}{})", value, suffix) : text("{}{}", value, suffix);
}

// A vector comparison yields, and a vector selection wants, integers as wide as the data.
std::string resize_mask(const std::string& mask, int from_bytes, int to_bytes, int lanes) {
  if (lanes == 1 || from_bytes == to_bytes) return mask;
  return text("convert_{}({})", type_name({signed_of_size(to_bytes), lanes}), mask);
}

int mask_bytes(Type data) { return data.dtype == DType::Bool ? 4 : byte_size(data.dtype); }

std::string arithmetic(Op op, const Operands& in, Type type) {
  const char* spelling = info(op).spelling;
  if (is_float(type.dtype)) {
    if (op == Op::Rem) spelling = "fmod({0}, {1})";
    if (op == Op::Min) spelling = "fmin({0}, {1})";
    if (op == Op::Max) spelling = "fmax({0}, {1})";
  }
  if (op == Op::Not && type == Type{DType::Bool}) spelling = "!{0}";
  const auto operand = [&](size_t i) { return i < in.size() ? in[i].text : ""; };
  return text(fmt::runtime(spelling), operand(0), operand(1), operand(2));
}

std::string comparison(Op op, const Operands& in) {
  constexpr const char* kSigns[] = {"==", "!=", "<", "<="};
  const char* sign = kSigns[static_cast<int>(op) - static_cast<int>(Op::Eq)];
  return resize_mask(text("{} {} {}", in[0].text, sign, in[1].text), mask_bytes(in[0].type), 4,
                     in[0].type.lanes);
}

std::string conversion(const Operand& from, Type to) {
  if (to.lanes == 1) return text("({}){}", type_name(to), from.text);
  return text("convert_{}({}{})", type_name(to), from.type.dtype == DType::Bool ? "-" : "",
              from.text);
}

std::string vector_of(const Operands& lanes, Type type) {
  std::vector<std::string> parts;
  for (const Operand& lane : lanes) {
    parts.push_back(type.dtype == DType::Bool ? "-(int)" + lane.text : lane.text);
  }
  return text("({})({})", type_name(type), join(parts));
}

std::string ramp(const Operand& first, Type type) {
  Operands steps;
  for (int i = 0; i < type.lanes; ++i) steps.push_back({std::to_string(i), first.type});
  return first.text + " + " + vector_of(steps, type);
}

}  // namespace

std::string type_name(Type type) {
  constexpr const char* kNames[] = {"bool",   "char",  "uchar", "short", "ushort", "int",
                                    "uint",   "long",  "ulong", nullptr, nullptr,  "float",
                                    "double", nullptr, nullptr, nullptr};
  const char* name = kNames[static_cast<int>(type.dtype)];
  require(name != nullptr, "{} reached the code generator", name_of(type.dtype));
  if (type.is_buffer())
    return text("{} {}*", type.space == Space::Global ? "global" : "local", name);
  if (type.lanes == 1) return name;
  return text("{}{}", type.dtype == DType::Bool ? "int" : name, type.lanes);
}

std::string literal(Number number) {
  if (number.dtype() == DType::Bool) return number.bits() != 0 ? "true" : "false";
  return is_float(number.dtype()) ? float_literal(number) : integer_literal(number);
}

std::string expression(Op op, const Operands& operands, Type result, int64_t attribute) {
  const Operands& in = operands;
  if (is_arithmetic(op)) return arithmetic(op, in, result);
  if (is_comparison(op)) return comparison(op, in);
  switch (op) {
    case Op::Constant: return literal(Number::from_bits(result.dtype, attribute));
    case Op::Select:
      return text("{} ? {} : {}", resize_mask(in[0].text, 4, mask_bytes(result), result.lanes),
                  in[1].text, in[2].text);
    case Op::Cast: return conversion(in[0], result);
    case Op::Bitcast:
      return result.is_buffer() ? text("({}){}", type_name(result), in[0].text)
                                : text("as_{}({})", type_name(result), in[0].text);
    case Op::HalfToFloat: return text("half_to_{}({})", type_name(result), in[0].text);
    case Op::FloatToHalf: return text("{}_to_half({})", type_name(in[0].type), in[0].text);
    case Op::Splat:
    case Op::Pack: return vector_of(in, result);
    case Op::Ramp: return ramp(in[0], result);
    case Op::Lane: return text("{}.s{:x}", in[0].text, attribute);
    case Op::Permute: return text("permute({}, {})", in[0].text, in[1].text);
    case Op::Dot:
      return text("dot_{}({}, {}, {})", is_float(result.dtype) ? "f16" : "i8", in[0].text,
                  in[1].text, in[2].text);
    case Op::LocalId: return "get_local_id(0)";
    case Op::GroupId: return "get_group_id(0)";
    default: fail("{} is not an expression", info(op).name);
  }
}

}  // namespace ocl::codegen
