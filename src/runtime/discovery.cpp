#include <cstdlib>

#include "runtime/opencl.h"
#include "support/log.h"

namespace ocl::runtime {
namespace {

// `torch-ocl doctor` shows these lines.
void log_left_out(const std::string& name, const std::string& platform, std::string_view why) {
  if (options::is_logged("devices")) log_line("left out {} ({}): {}", name, platform, why);
}

// A driver that is missing or broken must not hide the others.
template <class Call>
void skip_on_error(const Call& call) {
  try {
    call();
  } catch (const cl::Error& error) {
    if (options::is_logged("devices")) log_line("skipped a driver: {}", describe(error));
  }
}

std::vector<FoundDevice> discover() {
  const DeviceOrder order = options::device_order();
  const DriverChoice choice = options::driver_choice();
  const auto visible = options::visible_devices();
  // Otherwise PoCL compiles each kernel again at its first launch, outside our cache. Our kernels
  // state their work-group size, so that second build gains nothing.
  setenv("POCL_WORK_GROUP_SPECIALIZATION", "0", /*replace=*/0);

  std::vector<cl::Platform> platforms;
  skip_on_error([&] { cl::Platform::get(&platforms); });
  std::vector<cl::Device> handles;
  std::vector<DeviceInfo> infos;
  for (const cl::Platform& platform : platforms) {
    skip_on_error([&] {
      std::vector<cl::Device> devices;
      platform.getDevices(CL_DEVICE_TYPE_ALL, &devices);
      for (const cl::Device& device : devices) {
        skip_on_error([&] {
          if (const std::optional<std::string> why = why_unusable(device)) {
            return log_left_out(device.getInfo<CL_DEVICE_NAME>(),
                                platform.getInfo<CL_PLATFORM_NAME>(), *why);
          }
          infos.push_back(query(platform, device));
          handles.push_back(device);
        });
      }
    });
  }

  const std::vector<size_t> arranged = arrange_devices(infos, order, choice);
  for (size_t i = 0; i < infos.size(); ++i) {
    if (std::ranges::count(arranged, i) > 0) continue;
    log_left_out(infos[i].name, infos[i].platform,
                 "the card is listed under another driver, which TORCH_OCL_DRIVER chooses");
  }
  std::vector<FoundDevice> found;
  for (const size_t i : visible ? pick_visible(arranged, *visible) : arranged) {
    if (options::is_logged("devices")) {
      log_line("ocl:{} is {} ({} {})", found.size(), infos[i].name, infos[i].platform,
               infos[i].driver_version);
    }
    found.push_back({handles[i], infos[i]});
  }
  return found;
}

}  // namespace

const std::vector<FoundDevice>& found_devices() {
  // Never destroyed: drivers may be gone by the time static destructors run.
  static const auto* devices = new std::vector<FoundDevice>(discover());
  return *devices;
}

}  // namespace ocl::runtime
