// Makes a render node pass for an Intel GPU that executes nothing. Mesa's shim for AMD provides the
// node, so preload this library in front of that one. FAKE_INTEL_GPU is `a770` or `iris_xe`.

#include <dlfcn.h>
#include <i915_drm.h>
#include <sys/mman.h>
#include <xf86drm.h>

#include <atomic>
#include <cerrno>
#include <cstdarg>
#include <cstdlib>
#include <cstring>
#include <string>
#include <string_view>

namespace {

struct Model {
  uint16_t pci_id;
  uint16_t subslices;
  bool is_discrete;
};

constexpr uint16_t kIntelVendorId = 0x8086;
constexpr int kRevision = 8;
constexpr uint16_t kEusPerSubslice = 16;
constexpr uint64_t kMemoryBytes = uint64_t{16} << 30;
// Every buffer is mapped at this offset, and gets fresh pages.
constexpr off_t kBufferOffset = off_t{0x71} << 40;

Model model() {
  const char* name = std::getenv("FAKE_INTEL_GPU");
  const bool is_arc = name != nullptr && std::string_view(name) == "a770";
  return is_arc ? Model{0x56a0, 32, true} : Model{0x9a49, 6, false};
}

template <class Function>
Function* next(Function* /*own*/, const char* name, void* library = RTLD_NEXT) {
  return reinterpret_cast<Function*>(dlsym(library, name));
}

template <class T>
T* pointer_to(uint64_t address) {
  return reinterpret_cast<T*>(address);  // NOLINT(performance-no-int-to-ptr)
}

template <class T>
std::string bytes_of(const T& value) {
  return {reinterpret_cast<const char*>(&value), sizeof(value)};
}

// One slice, and then a bit for each subslice and each execution unit.
std::string topology() {
  const uint16_t count = model().subslices;
  const auto mask_bytes = static_cast<uint16_t>((count + 7) / 8);
  drm_i915_query_topology_info header = {};
  header.max_slices = 1;
  header.max_subslices = count;
  header.max_eus_per_subslice = kEusPerSubslice;
  header.subslice_offset = 1;
  header.subslice_stride = mask_bytes;
  header.eu_offset = 1 + mask_bytes;
  header.eu_stride = kEusPerSubslice / 8;
  return bytes_of(header) + '\1' + bytes_of((uint64_t{1} << count) - 1).substr(0, mask_bytes) +
         std::string(size_t{count} * header.eu_stride, '\xff');
}

std::string engines() {
  constexpr uint16_t kClasses[] = {I915_ENGINE_CLASS_RENDER, I915_ENGINE_CLASS_COPY,
                                   I915_ENGINE_CLASS_COMPUTE};
  drm_i915_query_engine_info header = {};
  header.num_engines = model().is_discrete ? 3 : 2;
  std::string answer = bytes_of(header);
  for (uint32_t i = 0; i < header.num_engines; ++i) {
    answer += bytes_of(drm_i915_engine_info{.engine = {kClasses[i], 0}});
  }
  return answer;
}

std::string memory_regions() {
  drm_i915_query_memory_regions header = {};
  header.num_regions = model().is_discrete ? 2 : 1;
  std::string answer = bytes_of(header);
  for (uint32_t i = 0; i < header.num_regions; ++i) {
    drm_i915_memory_region_info region = {};
    region.region.memory_class = i == 0 ? I915_MEMORY_CLASS_SYSTEM : I915_MEMORY_CLASS_DEVICE;
    region.probed_size = region.probed_cpu_visible_size = kMemoryBytes;
    region.unallocated_size = region.unallocated_cpu_visible_size = kMemoryBytes;
    answer += bytes_of(region);
  }
  return answer;
}

// A query is made twice: for the answer's length, and then with room for it.
void answer_query(drm_i915_query_item& item) {
  std::string answer;
  switch (item.query_id) {
    case DRM_I915_QUERY_TOPOLOGY_INFO:
    case DRM_I915_QUERY_GEOMETRY_SUBSLICES: answer = topology(); break;
    case DRM_I915_QUERY_ENGINE_INFO: answer = engines(); break;
    case DRM_I915_QUERY_MEMORY_REGIONS: answer = memory_regions(); break;
    default: item.length = -EINVAL; return;
  }
  if (item.length > 0) answer.copy(pointer_to<char>(item.data_ptr), item.length);
  item.length = static_cast<int32_t>(answer.size());
}

int parameter(int which) {
  switch (which) {
    case I915_PARAM_CHIPSET_ID: return model().pci_id;
    case I915_PARAM_REVISION: return kRevision;
    case I915_PARAM_MMAP_GTT_VERSION: return 4;
    case I915_PARAM_CS_TIMESTAMP_FREQUENCY: return 19'200'000;
    case I915_PARAM_HAS_CONTEXT_ISOLATION: return 0b11111;  // a bit for each class of engine
    default: return 1;
  }
}

void name_driver(drm_version& version) {
  const auto put = [](char* to, auto& length, std::string_view text) {
    if (to != nullptr) text.copy(to, length);
    length = text.size();
  };
  version.version_major = 1;
  version.version_minor = 6;
  put(version.name, version.name_len, "i915");
  put(version.date, version.date_len, "0");
  put(version.desc, version.desc_len, "fake");
}

struct Request {
  void* argument;

  template <class T>
  T& as() const {
    return *static_cast<T*>(argument);
  }
};

// What is not listed succeeds and does nothing.
void serve(unsigned number, Request it) {
  static std::atomic<uint32_t> handles = 0;
  switch (number) {
    case _IOC_NR(DRM_IOCTL_VERSION): return name_driver(it.as<drm_version>());
    case _IOC_NR(DRM_IOCTL_GET_CAP): it.as<drm_get_cap>().value = 1; return;
    case _IOC_NR(DRM_IOCTL_I915_GETPARAM):
      *it.as<drm_i915_getparam>().value = parameter(it.as<drm_i915_getparam>().param);
      return;
    case _IOC_NR(DRM_IOCTL_I915_QUERY):
      for (uint32_t i = 0; i < it.as<drm_i915_query>().num_items; ++i) {
        answer_query(pointer_to<drm_i915_query_item>(it.as<drm_i915_query>().items_ptr)[i]);
      }
      return;
    case _IOC_NR(DRM_IOCTL_I915_GEM_CONTEXT_GETPARAM): {
      auto& asked = it.as<drm_i915_gem_context_param>();
      asked.value = asked.param == I915_CONTEXT_PARAM_GTT_SIZE ? uint64_t{1} << 48 : 1;
      return;
    }
    case _IOC_NR(DRM_IOCTL_I915_GEM_GET_APERTURE):
      it.as<drm_i915_gem_get_aperture>() = {kMemoryBytes / 4, kMemoryBytes / 4};
      return;
    case _IOC_NR(DRM_IOCTL_I915_GEM_MMAP_OFFSET):
      it.as<drm_i915_gem_mmap_offset>().offset = kBufferOffset;
      return;
    case _IOC_NR(DRM_IOCTL_I915_GEM_BUSY): it.as<drm_i915_gem_busy>().busy = 0; return;
    case _IOC_NR(DRM_IOCTL_I915_GEM_MADVISE): it.as<drm_i915_gem_madvise>().retained = 1; return;
    case _IOC_NR(DRM_IOCTL_I915_GEM_CREATE):
      it.as<drm_i915_gem_create>().handle = ++handles;
      return;
    case _IOC_NR(DRM_IOCTL_I915_GEM_CREATE_EXT):
      it.as<drm_i915_gem_create_ext>().handle = ++handles;
      return;
    case _IOC_NR(DRM_IOCTL_I915_GEM_USERPTR):
      it.as<drm_i915_gem_userptr>().handle = ++handles;
      return;
    case _IOC_NR(DRM_IOCTL_I915_GEM_VM_CREATE):
      it.as<drm_i915_gem_vm_control>().vm_id = ++handles;
      return;
    case _IOC_NR(DRM_IOCTL_I915_GEM_CONTEXT_CREATE):
      it.as<drm_i915_gem_context_create>().ctx_id = ++handles;
      return;
    case _IOC_NR(DRM_IOCTL_SYNCOBJ_CREATE): it.as<drm_syncobj_create>().handle = ++handles; return;
    default: return;
  }
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming, readability-inconsistent-declaration-parameter-name)
extern "C" {

int drmGetDevice2(int node, uint32_t flags, drmDevicePtr* device) {
  // A driver may have loaded it for itself alone.
  static void* const libdrm = dlopen("libdrm.so.2", RTLD_LAZY);
  const int result = next(drmGetDevice2, "drmGetDevice2", libdrm)(node, flags, device);
  if (result != 0) return result;
  drmPciDeviceInfo& pci = *(*device)->deviceinfo.pci;
  pci.vendor_id = kIntelVendorId;
  pci.device_id = model().pci_id;
  pci.revision_id = kRevision;
  return 0;
}

void* mmap64(void* at, size_t bytes, int protection, int flags, int file, off64_t offset) noexcept {
  const auto map = next(mmap64, "mmap64");
  if (offset != kBufferOffset) return map(at, bytes, protection, flags, file, offset);
  return map(at, bytes, protection,
             (flags & MAP_FIXED) | MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
}

void* mmap(void* at, size_t bytes, int protection, int flags, int file, off_t offset) noexcept {
  return mmap64(at, bytes, protection, flags, file, offset);
}

int ioctl(int file, unsigned long request, ...) {
  va_list rest;
  va_start(rest, request);
  void* argument = va_arg(rest, void*);
  va_end(rest);
  if (_IOC_TYPE(request) != DRM_IOCTL_BASE) return next(ioctl, "ioctl")(file, request, argument);
  serve(_IOC_NR(request), {argument});
  return 0;
}
}
// NOLINTEND(readability-identifier-naming, readability-inconsistent-declaration-parameter-name)
