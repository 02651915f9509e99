#include "graph/aten/importer.h"
#include "graph/routine_nodes.h"
#include "support/error.h"

// The operators of torch_ocl.packed. module/packed_routines.cpp takes these operands in this order.
namespace ocl::graph::aten {
namespace {

class PackedCall {
 public:
  explicit PackedCall(Importer& in)
      : in_(in), operands_{count({in.shape().begin(), in.shape().end() - 1})} {
    require<Unsupported>(is_float(in.dtype()) && in.dtype() != DType::F64,
                         "packed weights work with float32, float16 and bfloat16");
  }

  PackedCall& add(Expr operand) {
    operands_.push_back(operand);
    return *this;
  }
  PackedCall& add_flag(std::string_view name) { return add(index(in_.integer(name))); }
  PackedCall& add_tensor(std::string_view name, DType dtype) {
    const Tensor given = in_.tensor(name);
    if (given.node->dtype == dtype) return add(given.buffer());
    return add(
        in_.compute(dtype, given.shape, held_as(given.at(axes_of(given.shape)), dtype)).buffer());
  }
  PackedCall& add_optional(std::string_view name, DType dtype) {
    add(index(in_.has(name) ? 1 : 0));
    return in_.has(name) ? add_tensor(name, dtype) : *this;
  }
  PackedCall& add_blocks(const Tensor& blocks) {
    require(blocks.node->dtype == DType::U8, "its blocks must be uint8");
    operands_.insert(operands_.end(), blocks.shape.begin(), blocks.shape.end());
    return add(blocks.buffer());
  }
  PackedCall& add_blocks_and_scales() {
    add_blocks(in_.tensor("blocks")).add(in_.size("weights_per_scale"));
    for (const Argument& it : in_.argument("scales").items) add(it.tensor.buffer());
    return *this;
  }

  Tensor run(std::string_view name, const std::string& formats) const {
    return in_.compute(in_.dtype(), in_.shape(), routine(name, in_.dtype(), operands_), formats);
  }
  Tensor run(std::string_view name) const { return run(name, in_.argument("format").text); }

 private:
  Importer& in_;
  Exprs operands_;  // the first is the number of the result's rows
};

Tensor import_packed_layers(Importer& in) {
  PackedCall it(in);
  it.add_tensor("x", in.dtype()).add_flag("is_gated").add(float_setting(in.real("epsilon")));
  it.add_optional("norm_weights", in.dtype()).add_optional("addend", in.dtype());
  for (const Argument& blocks : in.argument("blocks").items) it.add_blocks(blocks.tensor);
  std::vector<std::string> formats;
  for (const Argument& format : in.argument("formats").items) formats.push_back(format.text);
  return it.run("packed_layers", join(formats, " "));
}

}  // namespace

void add_packed_rules(Rules& rules) {
  rules.add("ocl.packed_matmul.default", [](Importer& in) {
    return PackedCall(in)
        .add_flag("transposed")
        .add_tensor("x", in.dtype())
        .add_blocks_and_scales()
        .run("packed_matmul");
  });
  rules.add("ocl.fused_packed_matmul.default", import_packed_layers);
  rules.add("ocl.packed_expert_matmul.default", [](Importer& in) {
    return PackedCall(in)
        .add_tensor("x", in.dtype())
        .add_tensor("experts", DType::I64)
        .add_blocks(in.tensor("blocks"))
        .run("packed_experts");
  });
  rules.add("ocl.unpack.default", [](Importer& in) {
    return PackedCall(in).add_optional("rows", DType::I64).add_blocks_and_scales().run("unpack");
  });
}

}  // namespace ocl::graph::aten
