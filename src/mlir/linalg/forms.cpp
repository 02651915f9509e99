#include "mlir/linalg/forms.h"

#include "mlir/linalg/importer.h"
#include "mlir/text/core_forms.h"
#include "mlir/text/pattern.h"

namespace ocl::mlir::linalg {
namespace {

using Kind = Attribute::Kind;

// { arith.addf }, which stands for a region.
void read_payload(Reader& in, Operation& operation) {
  const size_t start = in.offset();
  if (!in.accept("{")) return;
  if (!in.sees_word() || in.word().find('.') == std::string_view::npos || in.sees("=")) {
    return in.rewind(start);
  }
  in.rewind(start);
  in.expect("{");
  operation.attributes["payload"] = in.word_or_attribute();
  in.optional_dictionary(operation.attributes);
  in.expect("}");
}

// Those of linalg, tm_tensor and iree_linalg_ext share their parts, in various orders.
void structured_form(Reader& in, Operation& operation) {
  static const std::set<std::string_view> kSettings = {
      "indexing_maps", "kind",      "attrs",          "dimensions",   "permutation",
      "dimension",     "inclusive", "unique_indices", "dimension_map"};
  std::vector<const Type*> outs;
  read_payload(in, operation);
  for (bool has_outs = false;;) {
    const auto setting = std::ranges::find_if(kSettings, [&](auto word) { return in.sees(word); });
    if (!has_outs && (in.sees("ins") || in.sees("outs"))) {
      has_outs = in.word() == "outs";
      in.expect("(");
      in.operands(operation.operands);
      if (in.accept(":")) outs = in.types();
      in.expect(")");
    } else if (setting != kSettings.end()) {
      in.word();
      const bool is_enclosed = in.accept("(");
      if (!is_enclosed) in.expect("=");
      operation.attributes[*setting] = in.attribute();
      if (is_enclosed) in.expect(")");
    } else if (in.accept("is_sorted")) {
      continue;  // they always are
    } else if (in.accept("index_base")) {
      pattern("( % : type )")(in, operation);
      std::ranges::rotate(operation.operands, operation.operands.end() - 1);
      operation.attributes["index_base"] = in.keep(Attribute{});
    } else if (in.accept("<")) {
      in.optional_dictionary(operation.attributes);
      in.list_until(">", [&] {
        const std::string_view key = in.word();
        in.expect("=");
        operation.attributes[key] = in.attribute();
      });
    } else if (in.accept("(")) {
      std::vector<Reader::Argument> arguments;
      Attributes ignored;
      in.list_until(")", [&] { arguments.push_back(in.argument(ignored)); });
      operation.regions.push_back(in.region(arguments));
    } else if (const size_t start = in.offset(); !in.sees("{-#") && in.accept("{")) {
      const bool is_region = in.peek() == '^';
      in.rewind(start);
      if (is_region) operation.regions.push_back(in.region());
      if (!is_region) in.optional_dictionary(operation.attributes);
    } else {
      break;
    }
  }
  if (in.accept("->") || in.accept(":")) outs = in.peek() == '(' ? in.result_types() : in.types();
  for (const Type* type : outs) in.add_result(operation, type);
}

// ml_program.global private mutable @name(VALUE) : TYPE, or util.global @name = VALUE
void global_form(Reader& in, Operation& operation) {
  while (in.sees_word()) in.word();
  operation.attributes["sym_name"] = in.keep({Kind::String, in.name_after('@')});
  in.optional_dictionary(operation.attributes);
  if (in.accept("(")) {
    operation.attributes["value"] = in.attribute();
    in.expect(")");
  }
  const Type* type = in.accept(":") ? in.type() : nullptr;
  if (in.accept("=")) operation.attributes["value"] = in.attribute();
  if (const Attribute* value = operation.find("value"); type == nullptr && value != nullptr)
    type = value->type;
  operation.attributes["type"] = in.keep(Attribute{.kind = Kind::Type, .type = type});
  in.optional_dictionary(operation.attributes);
}

void add_complex_forms(Forms& forms) {
  const Form gives_part = [](Reader& in, Operation& operation) {
    const Type* type = in.type();
    in.add_result(operation, type->parts.empty() ? type : type->parts[0]);
  };
  const Form gives_truth = [](Reader& in, Operation& operation) {
    in.add_result(operation, in.keep(Type{"i1"}));
  };
  forms.add({"complex.create", "complex.conj", "complex.neg", "complex.add", "complex.sub",
             "complex.mul", "complex.div", "complex.exp", "complex.log"},
            pattern("%* flags {} : result"));
  forms.add({"complex.re", "complex.im", "complex.abs", "complex.angle"},
            sequence({pattern("% flags {} :"), gives_part}));
  forms.add({"complex.eq", "complex.neq"}, sequence({pattern("% , % {} : type"), gives_truth}));
  forms.add({"complex.constant"}, pattern("$value {} : result"));
}

}  // namespace

Form sequence(std::vector<Form> parts) {
  return [parts = std::move(parts)](Reader& in, Operation& operation) {
    for (const Form& part : parts) part(in, operation);
  };
}

Form mixed_list(std::string_view key, std::string_view brackets) {
  return [key, brackets](Reader& in, Operation& operation) {
    Attribute list = {Kind::Array};
    in.expect(brackets.substr(0, 1));
    in.list_until(brackets.substr(1), [&] {
      if (!in.sees_operand()) return list.items.push_back(in.word_or_attribute());
      operation.operands.push_back(in.operand());
      list.items.push_back(in.keep(Attribute{.kind = Kind::Integer, .integer = kNextOperand}));
    });
    operation.attributes[key] = in.keep(std::move(list));
  };
}

void add_linalg_forms(Forms& forms) {
  for (const auto& [name, rule] : rules()) {
    if (name.starts_with("linalg.") || name.starts_with("tm_tensor.") ||
        name.starts_with("iree_linalg_ext.")) {
      forms.operations[name] = structured_form;
    }
  }
  forms.add({"linalg.yield", "tm_tensor.yield", "iree_linalg_ext.yield"}, terminator_form());
  forms.add({"iree_linalg_ext.map_load", "iree_linalg_ext.map_store"},
            pattern("{} % into % region : type into type -> result"));
  forms.add({"linalg.index"}, pattern("$dim {} : result"));
  forms.add({"linalg.pack", "linalg.unpack", "tensor.pack", "tensor.unpack"},
            sequence({pattern("% (? padding_value ( % : type ) ) (? outer_dims_perm = "
                              "$outer_dims_perm ) inner_dims_pos = $inner_dims_pos inner_tiles ="),
                      mixed_list("static_inner_tiles"), pattern("into % {} : type -> result")}));
}

void add_tensor_forms(Forms& forms) {
  const Form slice = sequence(
      {mixed_list("static_offsets"), mixed_list("static_sizes"), mixed_list("static_strides")});
  const Form optional_shape = [](Reader& in, Operation& operation) {
    if (in.accept("output_shape")) mixed_list("static_output_shape")(in, operation);
  };
  const Form gives_element = [](Reader& in, Operation& operation) {
    in.add_result(operation, &in.type()->element());
  };
  const Form gives_index = [](Reader& in, Operation& operation) {
    in.add_result(operation, in.keep(Type{"index"}));
  };
  forms.add({"tensor.empty"}, pattern("( %* ) {} : result"));
  forms.add({"tensor.cast", "tensor.bitcast", "builtin.unrealized_conversion_cast"},
            pattern("% {} : type to result"));
  forms.add({"tensor.dim"}, sequence({pattern("{} % , % {} : type"), gives_index}));
  forms.add({"tensor.extract"}, sequence({pattern("% [ %* ] {} :"), gives_element}));
  forms.add({"tensor.insert"}, pattern("% into % [ %* ] {} : result"));
  forms.add({"tensor.from_elements"}, pattern("%* {} : result"));
  forms.add({"tensor.splat"}, pattern("% (? [ %* ] ) {} : result"));
  forms.add({"tensor.generate"}, pattern("%* region {} : result"));
  forms.add({"tensor.yield"}, terminator_form());
  forms.add({"tensor.reshape"}, pattern("% ( % ) {} : signature"));
  forms.add({"tensor.concat"}, pattern("dim ( $dim ) %* {} : signature"));
  forms.add(
      {"tensor.collapse_shape", "tensor.expand_shape"},
      sequence({pattern("% $reassociation"), optional_shape, pattern("{} : type into result")}));
  forms.add({"tensor.extract_slice"},
            sequence({pattern("%"), slice, pattern("{} : type to result")}));
  forms.add({"tensor.insert_slice"},
            sequence({pattern("% into %"), slice, pattern("{} : type into result")}));
  forms.add({"tensor.pad"},
            sequence({pattern("% ?nofold low"), mixed_list("static_low"), pattern("high"),
                      mixed_list("static_high"), pattern("region {} : type to result")}));
  forms.add({"affine.linearize_index"},
            sequence({pattern("?disjoint [ %* ] by"), mixed_list("static_basis", "()"),
                      pattern("{} : result")}));
  forms.add(
      {"affine.delinearize_index"},
      sequence({pattern("% into"), mixed_list("static_basis", "()"), pattern("{} : results")}));
  forms.add({"affine.apply", "affine.min", "affine.max"},
            sequence({pattern("$map ( %* ) (? [ %* ] ) {}"), gives_index}));
}

const Forms& forms() {
  static const Forms table = [] {
    Forms all = core_forms();
    all.add({"func.func", "util.func"}, function_form);
    all.add({"return", "func.return", "util.return"}, terminator_form());
    all.add({"call", "func.call", "util.call"}, pattern("$callee ( %* ) {} : signature"));
    all.add({"ml_program.global", "util.global"}, global_form);
    all.add({"ml_program.global_load", "ml_program.global_load_const", "util.global.load"},
            pattern("?immutable $global {} : result"));
    all.add({"util.global.store"}, pattern("% , $global {} : type"));
    all.add({"ml_program.global_store"}, pattern("$global = % {} : type"));
    add_complex_forms(all);
    add_linalg_forms(all);
    add_tensor_forms(all);
    add_iree_forms(all);
    return all;
  }();
  return table;
}

}  // namespace ocl::mlir::linalg
