#include "tool/workload.h"

#include "graph/module/signature.h"
#include "launch/tracing/tracer.h"
#include "triton/kernel.h"

namespace ocl::tool {

using graph::OwnedTensors;
using ir::DType;

namespace {

// NumPy has no bfloat16, so a file gives it as float32.
void narrow_files(const CommandLine& line, HostArrays& inputs, const auto& declared) {
  const std::vector<std::string> words = line.all("--input");
  for (size_t i = 0; i < std::min(inputs.size(), declared.size()); ++i) {
    if (words[i].starts_with('@') && inputs[i].dtype == DType::F32 &&
        declared[i].dtype == DType::BF16) {
      inputs[i] = saved_bfloat16(inputs[i], words[i].substr(1));
    }
  }
}

}  // namespace

Workload module_workload(const CommandLine& line, int device, HostArrays inputs) {
  mlir::linalg::CompileOptions options = compile_options(line);
  options.function = options.function.value_or("");
  // Then the dispatch that is found has one operation, and so one line.
  options.passes.fuses &= !line.has("--stop-on-nan");
  const auto file = mlir::linalg::open_module(line.file(), options);
  const graph::Function& function = file->function(*options.function);
  narrow_files(line, inputs, declared_inputs(function));
  graph::DeviceTensors layouts;
  for (const HostArray& it : inputs) layouts.push_back(it.layout());
  sizes_for(function, layouts);  // complains before the weights are loaded

  const auto executable = std::make_shared<graph::Executable>(file, device, line.last("--weights"));
  const auto queue = [executable, &function, given = OwnedTensors(device, inputs)] {
    return std::make_shared<OwnedTensors>(call(*executable, function, given));
  };
  return {[executable, &function] { executable->prepare(function); }, queue, queue};
}

Workload triton_workload(const CommandLine& line, int device, HostArrays inputs) {
  constexpr int kWarps = 4;
  const std::string source(graph::MappedFile(line.file()).bytes());
  const auto kernel = std::make_shared<mlir::triton::Kernel>(source, line.file());
  const std::vector<std::string> sizes = split(line.last("--grid").value_or(""), ',');
  mlir::triton::Grid grid = {1, 1, 1};
  require(!sizes.empty() && sizes.size() <= grid.size(),
          "a Triton kernel needs --grid=X, X,Y or X,Y,Z");
  for (size_t d = 0; d < sizes.size(); ++d) grid[d] = parse_count(sizes[d], "--grid");
  const std::vector<mlir::triton::Parameter>& parameters = kernel->parameters();
  require(line.last("--function").value_or(kernel->name()) == kernel->name(),
          "{} has only the kernel {}", line.file(), kernel->name());
  require(inputs.size() == parameters.size(), "{} takes {} inputs, but was given {}",
          kernel->name(), parameters.size(), inputs.size());

  narrow_files(line, inputs, parameters);
  HostArrays arrays;
  for (size_t i = 0; i < inputs.size(); ++i) {
    const mlir::triton::Parameter& it = parameters[i];
    require(graph::is_same_type(it.dtype, inputs[i].dtype) &&
                (it.is_pointer || inputs[i].shape.empty()),
            "input {} of {} has the wrong type: it is {}, and must be {} of {}", i, kernel->name(),
            inputs[i].layout().type(), it.is_pointer ? "an array" : "a scalar",
            graph::element_name(it.dtype));
    if (it.is_pointer) arrays.push_back(inputs[i]);
  }
  auto memory = std::make_shared<OwnedTensors>(device, arrays);
  std::vector<ir::Number> arguments;
  arguments.reserve(inputs.size());
  Dims extents;
  auto next = memory->tensors().begin();
  for (size_t i = 0; i < inputs.size(); ++i) {
    extents.push_back(std::ssize(inputs[i].bytes));
    arguments.push_back(parameters[i].is_pointer
                            ? ir::Number((next++)->address)
                            : numbers_of(inputs[i], 1)[0].to(parameters[i].dtype));
  }
  const std::shared_ptr checked = mlir::triton::Kernel::with_checked_bounds(source, line.file());
  std::vector<ir::Number> with_sizes = arguments;
  for (const HostArray& it : arrays) {
    with_sizes.emplace_back(it.bytes.size());
    extents.push_back(0);
  }
  return {.prepare = [] {},
          .queue =
              [=] {
                checked->launch(device, grid, with_sizes, kWarps,
                                launch::DispatchTracer::is_active() ? extents : Dims());
                return std::shared_ptr<const OwnedTensors>(memory);
              },
          .repeat = [=] { kernel->launch(device, grid, arguments, kWarps); },
          // Only with the same data does it stay within the bounds that were checked.
          .rewind = [=] { memory->upload(arrays); }};
}

}  // namespace ocl::tool
