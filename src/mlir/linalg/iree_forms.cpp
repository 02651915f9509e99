#include "mlir/linalg/forms.h"
#include "mlir/text/core_forms.h"
#include "mlir/text/pattern.h"

namespace ocl::mlir::linalg {
namespace {

using Kind = Attribute::Kind;

// A type may be followed by its dynamic sizes. An operand's say nothing new.
const Type* sized_type(Reader& in, ValueIds& sizes) {
  const Type* type = in.type();
  const size_t start = in.offset();
  if (in.accept("{") && in.sees_operand()) {
    in.operands(sizes);
    in.expect("}");
  } else {
    in.rewind(start);
  }
  return type;
}

void skip_type(Reader& in, Operation& /*operation*/) {
  ValueIds ignored;
  sized_type(in, ignored);
}

void sized_result(Reader& in, Operation& operation) {
  in.add_result(operation, sized_type(in, operation.operands));
}

// A result is a type, or the operand that it is written into.
void dispatch_form(Reader& in, Operation& operation) {
  operation.attributes["callee"] = in.attribute();
  if (in.accept("[")) in.until(']');
  pattern("( %* ) {} : (")(in, operation);
  in.list_until(")", [&] { skip_type(in, operation); });
  in.expect("->");
  const ValueIds arguments = operation.operands;
  operation.attributes["arguments"] =
      in.keep(Attribute{.kind = Kind::Integer, .integer = std::ssize(arguments)});
  Attribute tied = {Kind::Array};
  const auto result = [&] {
    int64_t position = -1;
    if (in.sees_operand()) {
      const ValueId operand = in.operand();
      position = std::ranges::find(arguments, operand) - arguments.begin();
      ValueIds ignored;
      in.add_result(operation, in.accept("as") ? sized_type(in, ignored) : in.type_of(operand));
      if (in.accept("{")) in.until('}');
    } else {
      sized_result(in, operation);
    }
    tied.items.push_back(in.keep(Attribute{.kind = Kind::Integer, .integer = position}));
  };
  if (in.accept("(")) {
    in.list_until(")", result);
  } else {
    result();
  }
  operation.attributes["tied_operands"] = in.keep(std::move(tied));
}

// How many work-groups there are is for the schedules to say.
void export_form(Reader& in, Operation& /*operation*/) {
  if (in.sees_word()) in.word();
  in.name_after('@');
  if (!in.accept("workgroups")) return;
  in.expect("(");
  in.until(')');
  in.expect("->");
  in.result_types();
  in.expect("{");
  in.until('}');
}

void unfoldable_form(Reader& in, Operation& operation) {
  const Attribute* value = operation.attributes["value"] = in.attribute();
  if (value->type == nullptr) in.fail_expecting("':' and the constant's type");
  in.add_result(operation, in.accept("->") ? in.type() : value->type);
}

// (%a, %b, atol 0.1) : type, where the second may be a constant.
void expectation_form(Reader& in, Operation& operation) {
  in.expect("(");
  in.operands(operation.operands);
  while (in.accept(",")) {
    const std::string_view key = in.sees("atol") || in.sees("rtol") ? in.word() : "value";
    operation.attributes[key] = in.attribute();
  }
  in.expect(")");
  pattern("{} : type")(in, operation);
}

void skip_wait(Reader& in, Operation& /*operation*/) {
  Operation ignored;
  if (in.accept("wait")) pattern("( % ) =>")(in, ignored);
}

// A fence's operation has `start`, perhaps flags, and then `end`.
Form fence_form(std::string_view start, std::string_view end) {
  const Form skip_flags = [](Reader& in, Operation& /*operation*/) {
    if (in.accept("flags") && in.accept("(")) in.until(')');
  };
  return sequence({pattern(start), skip_flags, pattern(end)});
}

}  // namespace

void add_iree_forms(Forms& forms) {
  const Form conversion = sequence({pattern(":"), skip_type, pattern("->"), sized_result});
  const Form window =
      sequence({pattern(", offsets ="), mixed_list("static_offsets"), pattern(", sizes ="),
                mixed_list("static_sizes"), pattern(", strides ="), mixed_list("static_strides"),
                pattern(":"), skip_type, pattern("->")});
  forms.add({"flow.executable"}, [](Reader& in, Operation& operation) {
    if (in.sees_word()) in.word();
    pattern("$sym_name region")(in, operation);
  });
  forms.add({"flow.executable.export"}, export_form);
  forms.add({"flow.dispatch"}, dispatch_form);
  forms.add({"flow.dispatch.tensor.load"}, sequence({pattern("%"), window, pattern("result")}));
  forms.add({"flow.dispatch.tensor.store"}, sequence({pattern("% , %"), window, skip_type}));
  forms.add({"flow.tensor.empty"}, sequence({pattern(":"), sized_result}));
  forms.add({"flow.tensor.splat", "flow.tensor.tie_shape", "flow.tensor.clone"},
            sequence({pattern("% :"), sized_result}));
  forms.add({"flow.tensor.reshape", "flow.tensor.bitcast"}, sequence({pattern("%"), conversion}));
  forms.add({"flow.tensor.slice"}, sequence({pattern("% [ %* for %* ]"), conversion}));
  forms.add({"hal.tensor.import", "hal.tensor.export"},
            sequence({skip_wait, pattern("% (? $name )"), conversion}));
  forms.add({"hal.tensor.barrier"}, pattern("join ( %* : results ) => % : type"));
  forms.add({"hal.buffer_view.dim"}, pattern("< % : type > [ $index ] : result"));
  forms.add({"util.null"}, pattern("{} : result"));
  forms.add({"hal.devices.get"}, pattern("% {} : result"));
  forms.add({"hal.fence.create"}, fence_form("device ( % : type )", "{} : result"));
  forms.add({"hal.fence.join"}, fence_form("at ( [ %* ] )", "{} -> result"));
  forms.add({"hal.fence.signal"}, pattern("< % : type > {}"));
  forms.add({"hal.fence.await"},
            fence_form("until ( [ %* ] ) timeout_millis ( % )", "{} : result"));
  forms.add({"util.initializer"}, pattern("(? attributes {} ) region"));
  forms.add({"util.unfoldable_constant", "flow.tensor.constant", "flow.tensor.dynamic_constant"},
            unfoldable_form);
  forms.add({"util.optimization_barrier"}, pattern("%* : results"));
  forms.add({"check.expect_eq", "check.expect_eq_const", "check.expect_almost_eq",
             "check.expect_almost_eq_const", "check.expect_true", "check.expect_false"},
            expectation_form);
}

}  // namespace ocl::mlir::linalg
