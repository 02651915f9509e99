#include <strings.h>

#include <algorithm>
#include <chrono>
#include <filesystem>

#include "launch/tracing/tracer.h"
#include "mlir/text/constants.h"
#include "tool/workload.h"

namespace ocl::tool {
namespace {

using launch::DispatchTracer;

constexpr double kDefaultTolerance = 1e-4;

void print(const std::string& words) { std::puts(words.c_str()); }

bool names_triton_ir(const std::filesystem::path& file) {
  return strcasecmp(file.extension().c_str(), ".ttir") == 0;
}

std::optional<DispatchTracer::Options> tracing(const CommandLine& line) {
  DispatchTracer::Options options = {.arrays = line.last("--save-dispatches"),
                                     .break_at = line.number("--break-dispatch"),
                                     .stops_on_nan = line.has("--stop-on-nan"),
                                     .check_against = line.device("--check-against"),
                                     .reproducer = line.last("--reproducer")};
  if (line.has("--trace-dispatches")) {
    options.on_dispatch = [](const launch::Dispatch& it) { print(it.summary()); };
  }
  const bool may_stop = options.break_at || options.stops_on_nan || options.check_against;
  require(may_stop || !options.reproducer,
          "--reproducer needs --break-dispatch, --stop-on-nan or --check-against");
  return may_stop || options.on_dispatch || options.arrays ? std::optional(options) : std::nullopt;
}

// At a break, the results are what that dispatch wrote.
HostArrays run_once(const CommandLine& line, const Workload& workload) {
  const std::optional<DispatchTracer::Options> options = tracing(line);
  // A wrong value may as well come from a constant.
  const bool traces_constants =
      line.has("--trace-constants") || line.has("--stop-on-nan") || line.has("--check-against");
  if (!options || !traces_constants) workload.prepare();
  if (!options) return workload.queue()->download();
  const DispatchTracer tracer(*options);
  try {
    HostArrays results = workload.queue()->download();
    require(!options->break_at, "there is no dispatch {}: the call has {}, from 0",
            options->break_at.value_or(0), tracer.count());
    if (tracer.unchecked() > 0)
      print(text("{} of {} dispatches could not be checked", tracer.unchecked(), tracer.count()));
    return results;
  } catch (const launch::DispatchStopped&) {
    const std::optional<DispatchTracer::Stop> stop = tracer.stop();
    if (!stop || stop->reason != DispatchTracer::Reason::Break) throw;
    print(stop->message);
    HostArrays written;
    for (const launch::TracedBuffer& it : stop->dispatch.buffers) {
      if (it.is_written) written.push_back({it.place.dtype, {it.place.extent}, it.after});
    }
    return written;
  }
}

void benchmark(const Workload& workload, int device) {
  using Clock = std::chrono::steady_clock;
  constexpr size_t kFewestCalls = 5;
  std::vector<double> times;
  const auto time_call = [&] {
    workload.rewind();
    launch::launcher(device).synchronize();
    const auto start = Clock::now();
    workload.repeat();
    launch::launcher(device).synchronize();
    return std::chrono::duration<double, std::milli>(Clock::now() - start).count();
  };
  time_call();  // which may build a kernel
  for (const auto end = Clock::now() + std::chrono::seconds(2);
       times.size() < kFewestCalls || Clock::now() < end;) {
    times.push_back(time_call());
  }
  std::ranges::sort(times);
  print(text("median {:.3f} ms, fastest {:.3f} ms, over {} calls on {}", times[times.size() / 2],
             times[0], times.size(), runtime::device_info(device).name));
}

double tolerance(const CommandLine& line, std::string_view name) {
  const std::optional<std::string> given = line.last(name);
  const double value = given ? mlir::float_literal(*given).value_or(-1) : kDefaultTolerance;
  require(value >= 0, "{} must be a number that is not negative", name);
  return value;
}

HostArrays parse_all(const std::vector<std::string>& list) {
  HostArrays arrays;
  for (const std::string& it : list) arrays.push_back(parse_array(it));
  return arrays;
}

int run(const CommandLine& line) {
  const HostArrays expected = parse_all(line.all("--expected_output"));
  const double atol = tolerance(line, "--atol");
  const double rtol = tolerance(line, "--rtol");
  const std::vector<std::string> outputs = line.all("--output");
  for (const std::string& it : outputs) {
    require(it.empty() || it == "-" || (it.size() > 1 && it[0] == '@'),
            "--output must be @FILE.npy, - to print, or empty to drop; not '{}'", it);
  }
  const int device = line.device("--device").value_or(0);
  const auto make = names_triton_ir(line.file()) ? triton_workload : module_workload;
  const Workload workload = make(line, device, parse_all(line.all("--input")));
  const HostArrays results = run_once(line, workload);

  require(outputs.size() <= results.size(), "there are {} results, but {} of --output",
          results.size(), outputs.size());
  for (size_t i = 0; i < results.size(); ++i) {
    const bool is_quiet = !outputs.empty() || !expected.empty() || line.has("--benchmark");
    const std::string place = i < outputs.size() ? outputs[i] : (is_quiet ? "" : "-");
    if (place == "-") print(text("result[{}]: {}", i, to_string(results[i])));
    if (place.starts_with('@')) save_array(results[i], place.substr(1));
  }
  if (!expected.empty()) {
    require(expected.size() == results.size(), "there are {} results, but {} of --expected_output",
            results.size(), expected.size());
    for (size_t i = 0; i < results.size(); ++i) {
      if (const auto found = difference(results[i], expected[i], atol, rtol))
        fail("result {} is not as expected: {}", i, *found);
    }
    print("all results are as expected");
  }
  if (line.has("--benchmark")) benchmark(workload, device);
  return EXIT_SUCCESS;
}

}  // namespace

Command run_command() {
  return {"run",
          "Run a function of a module (.oclm) or of MLIR (.mlir), or a Triton kernel (.ttir).",
          with_compiler_flags(
              {{"--input", "ARRAY", "2x2xf32=1,2,3,4 or @x.npy; once for each input"},
               {"--output", "PLACE", "@y.npy, or - to print; once for each result"},
               {"--expected_output", "ARRAY", "fail unless the result is this; once for each"},
               {"--atol", "NUMBER", "the absolute tolerance of that, by default 1e-4"},
               {"--rtol", "NUMBER", "the relative one, by default 1e-4"},
               {"--benchmark", "", "time calls for two seconds"},
               {"--grid", "X,Y,Z", "a Triton kernel's programs"},
               {"--trace-dispatches", "", "show each dispatch's source, inputs and outputs"},
               {"--save-dispatches", "FOLDER", "save those as .npy files"},
               {"--trace-constants", "", "also look at the dispatches that evaluate constants"},
               {"--break-dispatch", "N", "stop after it, and take its outputs for the results"},
               {"--stop-on-nan", "", "name the first dispatch that makes a NaN or an infinity"},
               {"--check-against", "DEVICE", "name the first dispatch that differs there"},
               {"--reproducer", "FOLDER", "save the dispatch that it stops at as a C program"}}),
          run};
}

}  // namespace ocl::tool
