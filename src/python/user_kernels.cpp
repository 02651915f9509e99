#include "python/user_kernels.h"

#include <pybind11/stl.h>
#include <torch/csrc/utils/pybind.h>

#include <set>

#include "kernels/handwritten/callbacks.h"
#include "launch/launcher.h"
#include "python/addresses.h"

// torch_ocl.Kernel. Its source is launched as a handwritten kernel's is, and gets its arguments
// from the functions ocl_argument0, ocl_argument1 and so on.
namespace ocl {
namespace {

// The cache knows a name and a source by their addresses.
const char* interned(const std::string& text) {
  static auto& all = *new std::set<std::string>();  // guarded by the GIL
  return all.insert(text).first->c_str();
}

struct UsersArguments {
  std::vector<std::variant<launch::Buffer, ir::Number>> all;

  ir::Values stage(launch::Arguments& arguments) const {
    ir::Values staged;
    for (const auto& one : all) {
      staged.push_back(std::visit([&](const auto& it) { return arguments(it); }, one));
    }
    return staged;
  }
};

constexpr auto kUsersKernel = [](ir::Kernel& kernel, const char* source,
                                 const ir::Values& arguments) {
  kernel.handwritten_source = source;
  for (size_t i = 0; i < arguments.size(); ++i) {
    kernels::add_callback(kernel, text("ocl_argument{}", i), {},
                          [&](const ir::Values&) { return ir::Values{arguments[i]}; });
  }
};

class UsersKernel {
 public:
  UsersKernel(const std::string& name, const std::string& source)
      : name_(interned(name)), source_(interned(source)) {}

  // A number comes as a uint64 with its bits. The second of a pair says that the kernel may write.
  using Argument = std::variant<uint64_t, std::pair<at::Tensor, bool>>;

  void launch(int device, int64_t groups, int group_size,
              const std::vector<Argument>& given) const {
    UsersArguments arguments;
    for (const Argument& argument : given) {
      if (const auto* bits = std::get_if<uint64_t>(&argument)) {
        arguments.all.emplace_back(ir::Number(*bits).to(ir::DType::U64));
        continue;
      }
      const auto& [tensor, is_written] = std::get<1>(argument);
      if (is_written) aten::prepare_write(tensor);
      checked_address(tensor);
      const bool is_float32 = tensor.scalar_type() == at::kFloat;  // which a tracer can then read
      arguments.all.emplace_back((is_float32 ? aten::view(tensor) : bytes_of(tensor)).buffer());
    }
    const pybind11::gil_scoped_release released;
    launch::Launcher& launcher = launch::launcher(device);
    require(group_size <= launcher.device().info().max_group_size,
            "The device's groups have at most {} work-items",
            launcher.device().info().max_group_size);
    launcher.run(name_, {groups, group_size},
                 launch::with(kUsersKernel, launch::Constant{source_}, arguments));
  }

 private:
  static kernels::View bytes_of(const at::Tensor& tensor) {
    kernels::View view = aten::raw_view(tensor);
    const int64_t bytes = view.buffer().extent * tensor.element_size();
    view.dtype = ir::DType::U8;
    return view.with_layout({bytes}, {1});
  }

  const char* name_;
  const char* source_;
};

}  // namespace

void bind_user_kernels(pybind11::module_& module) {
  pybind11::class_<UsersKernel>(module, "UsersKernel")
      .def(pybind11::init<const std::string&, const std::string&>())
      .def("launch", &UsersKernel::launch);
}

}  // namespace ocl
