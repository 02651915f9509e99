// Gives torch.profiler the device's kernels and copies, each linked to its operator.

#include <libkineto.h>
#include <output_base.h>

#include <set>

#include "runtime/device.h"
#include "runtime/timeline.h"
#include "support/text.h"
#include "torch/versions.h"

#ifdef TORCH_OCL_HAS_PROFILER_REGISTRY
#define USE_KINETO
#include <torch/csrc/profiler/standalone/privateuse1_profiler.h>
#endif

namespace ocl::aten {
namespace {

namespace timeline = runtime::timeline;
using libkineto::ActivityLogger;
using libkineto::ActivityType;

// Kineto's two structs have constructors in some releases only, and those take another order.
libkineto::ResourceInfo track_of(int64_t device, int64_t stream) {
  libkineto::ResourceInfo track{0, 0, 0, text("stream {}", stream)};
  track.id = track.sortIndex = stream;
  track.deviceId = device;
  return track;
}

class Session final : public libkineto::IActivityProfilerSession {
 public:
  void start() override { timeline::start(); }
  void stop() override { spans_ = timeline::stop(); }
  void pushCorrelationId(uint64_t id) override { timeline::push_tag(id); }
  void popCorrelationId() override { timeline::pop_tag(); }

  void processTrace(ActivityLogger& logger) override {
    processTrace(logger, [](int32_t) { return nullptr; }, 0, 0);
  }

  void processTrace(ActivityLogger& logger, libkineto::getLinkedActivityCallback find_operator,
                    int64_t start, int64_t /*end*/) override {
    static const libkineto::TraceSpan kWhole(0, 0, "ocl");
    int32_t count = 0;
    for (const timeline::Span& span : spans_) {
      libkineto::GenericTraceActivity activity(
          kWhole, span.is_transfer ? ActivityType::GPU_MEMCPY : ActivityType::CONCURRENT_KERNEL,
          printable(span.name));  // Kineto writes names into JSON as they are
      activity.startTime = span.start.count();
      activity.endTime = span.end.count();
      activity.id = ++count;
      activity.device = span.device;
      activity.resource = span.stream;
      if (span.tag != 0) activity.linked = find_operator(static_cast<int32_t>(span.tag));
      activity.addMetadata("device", span.device);
      activity.addMetadata("stream", span.stream);
      logger.handleGenericActivity(activity);
    }
    name_tracks(logger, start);
  }

  std::vector<std::string> errors() override { return {}; }
  // These could tell of only one device.
  std::unique_ptr<libkineto::DeviceInfo> getDeviceInfo() override { return nullptr; }
  std::vector<libkineto::ResourceInfo> getResourceInfos() override { return {}; }
  std::unique_ptr<libkineto::CpuTraceBuffer> getTraceBuffer() override { return nullptr; }

 private:
  void name_tracks(ActivityLogger& logger, int64_t time) const {
    std::map<int, std::set<int>> used;
    for (const timeline::Span& span : spans_) used[span.device].insert(span.stream);
    for (const auto& [device, streams] : used) {
      logger.handleDeviceInfo(
          {device, libkineto::kExceedMaxPid + device, printable(runtime::device_info(device).name),
           text("ocl:{}", device)},
          time);
      for (const int stream : streams) logger.handleResourceInfo(track_of(device, stream), time);
    }
  }

  std::vector<timeline::Span> spans_;
};

class Profiler final : public libkineto::IActivityProfiler {
 public:
  using Types = std::set<ActivityType>;
  using Configured = std::unique_ptr<libkineto::IActivityProfilerSession>;

  const std::string& name() const override { return name_; }
  const Types& availableActivities() const override { return types_; }

  Configured configure(const Types& wanted, const libkineto::Config& /*config*/) override {
    if (!wanted.contains(ActivityType::CONCURRENT_KERNEL)) return nullptr;
    return std::make_unique<Session>();
  }
  Configured configure(int64_t /*start*/, int64_t /*duration*/, const Types& wanted,
                       const libkineto::Config& config) override {
    return configure(wanted, config);
  }

 private:
  std::string name_ = "ocl";
  Types types_ = {ActivityType::CONCURRENT_KERNEL, ActivityType::GPU_MEMCPY};
};

}  // namespace

// Runs when the library loads, as the operators' registrations do.
TORCH_LIBRARY_IMPL(aten, PrivateUse1, library) {
  std::ignore = library;
  const auto make = [] { return std::make_unique<Profiler>(); };
#ifdef REGISTER_PRIVATEUSE1_PROFILER
  torch::profiler::impl::PrivateUse1ProfilerRegistry::instance().registerFactory(make);
#else
  libkineto::api().registerProfilerFactory(make);
#endif
}

}  // namespace ocl::aten
