#include <algorithm>

#include "mlir/linalg/structured.h"

// linalg.generic, and the named operations that slide no window.
namespace ocl::mlir::linalg {
namespace {

using namespace graph;
using Body = decltype(Structured::body);

bool is_unsigned(const Operation& operation) {
  const Attribute* cast = operation.find("cast");
  return cast != nullptr && cast->text == "cast_unsigned";
}

// Each tensor follows the loops, unless the operation says otherwise.
Structured aligned(Importer& in, const Operation& operation, const Body& body) {
  Structured nest = given_maps(in, operation);
  nest.body = body;
  if (!nest.maps.empty()) return nest;
  nest.loop_count = in.result_type().shape.size();
  for (const Value& it : in.operands())
    nest.maps.push_back(first_loops(it.tensor.shape.empty() ? 0 : nest.loop_count));
  return nest;
}

// linalg.map's region may or may not take the result's old element.
Body region_of(Importer& in, const Operation& operation) {
  return [&](const Shape& extents, Exprs x) -> Exprs {
    const bool maps = operation.name == "linalg.map";
    if (const Attribute* payload = operation.find("payload")) {
      if (maps) x.pop_back();
      if (!maps) std::ranges::reverse(x);
      const Expr result =
          in.element_of(payload->text, x, Element(in.operand_type(x.size() - 1)), extents);
      require<Unsupported>(result != nullptr, "'{}' is not supported here", payload->text);
      return {result};
    }
    const Region& region = operation.regions.at(0);
    if (maps && region.at(0).arguments.size() + 1 == x.size()) x.pop_back();
    return in.run_for_each(extents, region, x);
  };
}

Exprs without(Exprs loops, const std::vector<int64_t>& dropped) {
  std::erase_if(loops, [&](Expr it) { return std::ranges::count(dropped, it->number) > 0; });
  return loops;
}

Exprs first_element(const Shape& /*extents*/, const Exprs& x) { return {x[0]}; }

void import_reduce(Importer& in, const Operation& operation) {
  const Exprs loops = first_loops(in.tensor(0).shape.size());
  std::vector<Exprs> maps(operation.results.size(), loops);
  maps.resize(2 * maps.size(), without(loops, integers(operation, "dimensions")));
  import_structured(in, operation, {loops.size(), maps, region_of(in, operation)});
}

void import_broadcast(Importer& in, const Operation& operation) {
  const Exprs loops = first_loops(in.result_type().shape.size());
  const Exprs kept = without(loops, integers(operation, "dimensions"));
  import_structured(in, operation, {loops.size(), {kept, loops}, first_element});
}

void import_transpose(Importer& in, const Operation& operation) {
  Exprs permuted;
  for (const int64_t d : integers(operation, "permutation")) permuted.push_back(loop(d));
  import_structured(in, operation,
                    {permuted.size(), {first_loops(permuted.size()), permuted}, first_element});
}

// The operations of arith or math that a named function is, for floats and for integers.
// clang-format off
const auto& elementwise_functions() {
  static const std::map<std::string_view, std::pair<std::string_view, std::string_view>> table = {
      {"linalg.add", {"arith.addf", "arith.addi"}},      {"linalg.sub", {"arith.subf", "arith.subi"}},
      {"linalg.mul", {"arith.mulf", "arith.muli"}},      {"linalg.div", {"arith.divf", "arith.divsi"}},
      {"linalg.max", {"arith.maximumf", "arith.maxsi"}}, {"linalg.abs", {"math.absf", "math.absi"}},
      {"linalg.min", {"arith.minimumf", "arith.minsi"}}, {"linalg.div_unsigned", {"", "arith.divui"}},
      {"linalg.select", {"arith.select", "arith.select"}},
      {"linalg.square", {"arith.mulf", "arith.muli"}},   {"linalg.reciprocal", {"arith.divf", ""}},
      {"linalg.negf", {"arith.negf", ""}},  {"linalg.exp", {"math.exp", ""}},
      {"linalg.log", {"math.log", ""}},     {"linalg.ceil", {"math.ceil", ""}},
      {"linalg.floor", {"math.floor", ""}}, {"linalg.round", {"math.round", ""}},
      {"linalg.sqrt", {"math.sqrt", ""}},   {"linalg.rsqrt", {"math.rsqrt", ""}},
      {"linalg.tanh", {"math.tanh", ""}},   {"linalg.erf", {"math.erf", ""}},
      {"linalg.powf", {"math.powf", ""}}};
  return table;
}
// clang-format on

void import_elementwise(Importer& in, const Operation& operation) {
  const Attribute* kind = operation.find("kind");
  const std::string name =
      kind != nullptr ? text("linalg.{}", kind->text) : std::string(operation.name);
  const auto found = elementwise_functions().find(name);
  require<Unsupported>(found != elementwise_functions().end(), "'{}' is not supported", name);
  const auto body = [&](const Shape& extents, Exprs x) -> Exprs {
    const Element type(in.result_type());
    x.pop_back();
    if (name == "linalg.square") x.push_back(x.at(0));
    if (name == "linalg.reciprocal") x.insert(x.begin(), type.hold(literal(DType::F32, 1)));
    const auto [for_floats, for_integers] = found->second;
    // On truths, these are `or` and `and`.
    const std::string_view function =
        type.width == 1 && name == "linalg.add" ? "arith.ori" : for_integers;
    const Expr result = in.element_of(type.format ? for_floats : function, x, type, extents);
    require<Unsupported>(result != nullptr, "it does not take this type");
    return {result};
  };
  import_structured(in, operation, aligned(in, operation, body));
}

void import_copy(Importer& in, const Operation& operation) {
  const auto body = [&](const Shape& /*extents*/, const Exprs& x) -> Exprs {
    if (&in.operand_type(0).element() == &in.result_type().element()) return {x[0]};
    return {convert(x[0], Element(in.operand_type(0)), Element(in.result_type()),
                    is_unsigned(operation))};
  };
  import_structured(in, operation, aligned(in, operation, body));
}

// The letters of each operand's dimensions. A quantized one has two zero points after its factors.
const auto& contractions() {
  static const std::map<std::string_view, std::string_view> table = {
      {"linalg.matmul", "mk,kn,mn"},
      {"linalg.matmul_transpose_a", "km,kn,mn"},
      {"linalg.matmul_transpose_b", "mk,nk,mn"},
      {"linalg.quantized_matmul", "mk,kn,mn"},
      {"linalg.batch_matmul", "bmk,bkn,bmn"},
      {"linalg.batch_matmul_transpose_a", "bkm,bkn,bmn"},
      {"linalg.batch_matmul_transpose_b", "bmk,bnk,bmn"},
      {"linalg.quantized_batch_matmul", "bmk,bkn,bmn"},
      {"linalg.batch_reduce_matmul", "bmk,bkn,mn"},
      {"linalg.matvec", "mk,k,m"},
      {"linalg.vecmat", "k,kn,n"},
      {"linalg.batch_matvec", "bmk,bk,bm"},
      {"linalg.batch_vecmat", "bk,bkn,bn"},
      {"linalg.dot", "k,k,"},
      {"linalg.mmt4d", "mkxz,nkyz,mnxy"},
      {"linalg.batch_mmt4d", "bmkxz,bnkyz,bmnxy"},
      {"linalg.contract", ""}};
  return table;
}

void import_contraction(Importer& in, const Operation& operation) {
  Structured nest = given_maps(in, operation);
  if (nest.maps.empty()) {
    std::string letters;
    nest.maps.emplace_back();
    for (const char letter : contractions().at(operation.name)) {
      if (letter == ',') {
        nest.maps.emplace_back();
        continue;
      }
      if (letters.find(letter) == std::string::npos) letters += letter;
      nest.maps.back().push_back(loop(letters.find(letter)));
    }
    nest.loop_count = letters.size();
    if (operation.name.starts_with("linalg.quantized"))
      nest.maps.insert(nest.maps.end() - 1, 2, {});
  }
  nest.body = multiply_and_add(in, is_unsigned(operation));
  import_structured(in, operation, nest);
}

}  // namespace

Structured given_maps(Importer& in, const Operation& operation) {
  Structured nest = {};
  const Attribute* maps = operation.find("indexing_maps");
  if (maps == nullptr) return nest;
  for (const Attribute* it : maps->items) {
    require(it->kind == Attribute::Kind::Map, "'indexing_maps' must hold maps");
    if (nest.maps.empty()) nest.loop_count = it->map.dimensions;
    nest.maps.push_back(linalg::apply(in, it->map, first_loops(nest.loop_count)));
  }
  return nest;
}

Body multiply_and_add(Importer& in, bool is_unsigned) {
  return [&in, is_unsigned](const Shape& /*extents*/, Exprs x) -> Exprs {
    const Element type(in.result_type());
    const auto apply = [&](std::string_view floats, std::string_view integers, Expr a, Expr b) {
      return scalar_operation(type.format ? floats : integers, {a, b}, type, type);
    };
    for (size_t i = 0; i + 1 < x.size(); ++i)
      x[i] = convert(x[i], Element(in.operand_type(i)), type, is_unsigned);
    for (size_t i = 2; i + 1 < x.size(); ++i)
      x[i - 2] = apply("arith.subf", "arith.subi", x[i - 2], x[i]);
    const Expr term = apply("arith.mulf", "arith.muli", x.at(0), x.at(1));
    return {apply("arith.addf", type.width == 1 ? "arith.ori" : "arith.addi", x.back(), term)};
  };
}

void add_linalg_rules(Rules& rules) {
  rules["linalg.generic"] = rules["linalg.map"] = [](Importer& in, const Operation& it) {
    import_structured(in, it, aligned(in, it, region_of(in, it)));
  };
  rules["linalg.index"] = [](Importer& in, const Operation& it) {
    in.give(in.position(integer(it, "dim")));
  };
  rules["linalg.softmax"] = [](Importer& in, const Operation& it) {
    const Expr element = softmax(in, in.tensor(0), integer(it, "dimension"));
    in.give(in.compute(in.tensor(0).shape, Element(in.result_type()).hold(element)));
  };
  rules["linalg.fill"] = rules["linalg.copy"] = import_copy;
  rules["linalg.reduce"] = import_reduce;
  rules["linalg.broadcast"] = import_broadcast;
  rules["linalg.transpose"] = import_transpose;
  rules["linalg.elementwise"] = import_elementwise;
  for (const auto& [name, functions] : elementwise_functions()) rules[name] = import_elementwise;
  for (const auto& [name, letters] : contractions()) rules[name] = import_contraction;
}

}  // namespace ocl::mlir::linalg
