#include "triton/import/importer.h"

#include <bit>

#include "mlir/scalars/types.h"
#include "triton/import/import.h"

namespace ocl::mlir::triton {
namespace {

// Triton's own limit.
constexpr int kMaxBlockBits = 20;

bool is_block_handle(const Type& type) {
  return type.name == "tt.tensordesc" || (type.name == "tt.ptr" && type.parts[0]->is_shaped());
}

size_t part_count(const Type& type) {
  if (!is_block_handle(type)) return 1;
  const size_t rank = type.parts[0]->shape.size();
  return type.name == "tt.ptr" ? 1 + 3 * rank : 2 + 2 * rank;
}

void check_item(const Item& item, const Type& type) {
  require(item.parts.size() == part_count(type) &&
              item.origin.has_value() == (pointee_of(type) != nullptr) &&
              item.parts[0]->dtype == dtype_of(type) &&
              item.parts[0]->shape == (is_block_handle(type) ? Shape() : shape_of(type)),
          "a value does not have the type that is written for it");
}

}  // namespace

Shape shape_of(const Type& type) {
  const Type& block = is_block_handle(type) ? *type.parts[0] : type;
  Shape shape;
  for (const int64_t size : block.shape) {
    require<Unsupported>(size > 0 && std::has_single_bit<uint64_t>(size),
                         "a block's sizes must be powers of two");
    shape.push_back(std::countr_zero<uint64_t>(size));
  }
  require<Unsupported>(bits_of(shape) <= kMaxBlockBits, "a block is limited to {} elements",
                       1 << kMaxBlockBits);
  return shape;
}

const Type* pointee_of(const Type& type) {
  const Type& element = type.element();
  const bool points = element.name == "tt.ptr" || element.name == "tt.tensordesc";
  return points ? &element.parts[0]->element() : nullptr;
}

DType dtype_of(const Type& type) {
  if (pointee_of(type) != nullptr) return DType::U64;
  const DType dtype = mlir::dtype_of(type, Signless::AsUnsigned);
  return is_integer(dtype) ? ir::unsigned_of_size(byte_size(dtype)) : dtype;
}

Item item_of(const Node* node, const Type& type) {
  return {{node}, pointee_of(type) != nullptr ? std::optional(Origin()) : std::nullopt};
}

std::unique_ptr<Program> import_program(const Module& module, Bounds bounds) {
  // That a pointer roams is seen only after its loop's body, which must then be imported again.
  for (Roaming roaming;;) {
    const size_t known = roaming.size();
    auto program = std::make_unique<Program>();
    Importer(module, *program, roaming).import_kernel(bounds);
    if (roaming.size() == known) return program;
  }
}

void Importer::import_kernel(Bounds bounds) {
  const Block* top = &module_.top;
  while (top->operations.size() == 1 && top->operations[0].name.ends_with("module") &&
         !top->operations[0].regions.empty() && !top->operations[0].regions[0].empty()) {
    top = top->operations[0].regions[0].data();
  }
  std::vector<const Operation*> kernels;
  for (const Operation& function : top->operations) {
    const Attribute* name = function.find("sym_name");
    if (function.name != "tt.func" || name == nullptr) continue;
    functions_[name->text] = &function;
    const Attribute* visibility = function.find("sym_visibility");
    if (visibility == nullptr || visibility->text == "public") kernels.push_back(&function);
  }
  require(kernels.size() == 1, "{}: expected one public tt.func, found {}", module_.file,
          kernels.size());

  op_ = kernels[0];
  try {
    program_.name = unescaped(attribute(*op_, "sym_name").text);
    const Attribute* hints = op_->find("arg_attrs");
    Items arguments;
    for (const ValueId value : region(0)[0].arguments) {
      const bool has_hints = hints != nullptr && arguments.size() < hints->items.size();
      arguments.push_back(
          parameter(module_.type_of(value), has_hints ? hints->items[arguments.size()] : nullptr));
    }
    if (bounds == Bounds::Checked) add_array_sizes();
    import_region(region(0), arguments);
  } catch (const Unsupported& error) {
    module_.fail_at<Unsupported>(*op_, error.what());
  } catch (const Error& error) {
    module_.fail_at(*op_, error.what());
  }
}

Item Importer::parameter(const Type& type, const Attribute* attributes) {
  require<Unsupported>(!type.is_shaped() && (!is_block_handle(type) || type.name != "tt.ptr"),
                       "a kernel's parameter cannot be a block or a block pointer");
  const auto scalar = [&](DType dtype, bool may_be_specialized) {
    program_.parameters.push_back({dtype, false, may_be_specialized && is_integer(dtype)});
    return graph_.input(Program::kParameters + static_cast<int>(program_.parameters.size()) - 1,
                        dtype);
  };
  const Type* pointee = pointee_of(type);
  if (pointee == nullptr) {
    const bool is_hinted = attributes != nullptr && attributes->entries.contains("tt.divisibility");
    return {{scalar(dtype_of(type), is_hinted)}};
  }
  Item pointer = {{graph_.constant(DType::U64, 0)},
                  Origin{static_cast<int>(program_.parameters.size()), false}};
  program_.parameters.push_back({dtype_of(*pointee), true});
  if (type.name == "tt.tensordesc") {
    while (pointer.parts.size() + 1 < part_count(type)) {
      pointer.parts.push_back(scalar(DType::U64, true));
    }
    pointer.parts.push_back(scalar(DType::Bool, false));
  }
  return pointer;
}

void Importer::poison() {
  const Type& type = result_type();
  Item zeros = {
      {graph_.constant(dtype_of(type), 0, is_block_handle(type) ? Shape() : shape_of(type))}};
  zeros.parts.resize(part_count(type), zeros.parts[0]);
  if (type.name == "tt.tensordesc") zeros.parts.back() = graph_.constant(DType::Bool, false);
  if (pointee_of(type) != nullptr) zeros.origin = Origin();
  bind(op_->results, {zeros});
}

const Item& Importer::item(ValueId value) const {
  const auto found = items_.find(value);
  require(found != items_.end(), "an operand is not defined on the way here");
  return found->second;
}

Items Importer::items(std::span<const ValueId> values) const {
  Items list;
  for (const ValueId value : values) list.push_back(item(value));
  return list;
}

const Type& Importer::operand_type(size_t i) const {
  require(i < op_->operands.size(), "it has too few operands");
  return module_.type_of(op_->operands[i]);
}

const Type& Importer::result_type(size_t i) const {
  require(i < op_->results.size(), "it has too few results");
  return module_.type_of(op_->results[i]);
}

const Item& Importer::operand_item(size_t i) const {
  operand_type(i);
  return item(op_->operands[i]);
}

const Node* Importer::operand(size_t i) {
  const Item& found = operand_item(i);
  require(found.parts.size() == 1, "it takes no block pointer or descriptor");
  return found.origin ? address_of(found) : found.parts[0];
}

Nodes Importer::operands(size_t first) {
  Nodes nodes;
  for (size_t i = first; i < op_->operands.size(); ++i) nodes.push_back(operand(i));
  return nodes;
}

void Importer::set_result(const Node* node, size_t i) {
  const Type& type = result_type(i);
  bind({op_->results[i]}, {item_of(node, type)});
}

void Importer::bind(const ValueIds& values, const Items& new_items) {
  require(values.size() == new_items.size(), "expected {} values, found {}", values.size(),
          new_items.size());
  for (size_t i = 0; i < values.size(); ++i) {
    check_item(new_items[i], module_.type_of(values[i]));
    (items_[values[i]] = new_items[i]).type = &module_.type_of(values[i]);
  }
}

void Importer::append(Statement statement) {
  const Action action = statement.action;
  require<Unsupported>(!is_in_scalar_body_ || statement.is_control() || action == Action::Assert ||
                           action == Action::Load,
                       "a function on single elements cannot hold this operation");
  statement.operation = op_;
  graph_.append(std::move(statement));
}

}  // namespace ocl::mlir::triton
