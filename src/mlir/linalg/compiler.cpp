#include "mlir/linalg/compiler.h"

#include <sys/stat.h>

#include <condition_variable>
#include <fstream>
#include <thread>

#include "mlir/linalg/forms.h"
#include "mlir/linalg/importer.h"
#include "support/output_file.h"

namespace ocl::mlir::linalg {
namespace {

namespace fs = std::filesystem;

// The text of large weights is several times their size, and is read from end to end twice.
std::jthread keep_releasing(const graph::MappedFile& file) {
  return std::jthread([&file](const std::stop_token& stop) {
    std::mutex mutex;
    std::unique_lock lock(mutex);
    std::condition_variable_any never;
    while (!never.wait_for(lock, stop, std::chrono::milliseconds(20),
                           [&] { return stop.stop_requested(); })) {
      file.release_pages();
    }
  });
}

std::string flags_for(const CompileOptions& options) {
  return text("{}{}{}", options.passes.fuses ? "" : " --no-fusion",
              options.passes.evaluates_constants ? "" : " --no-constant-evaluation",
              options.reduces_in_order ? " --reduce-in-order" : "");
}

[[noreturn]] void fail_internally(const graph::Graph& graph, const fs::path& source,
                                  const fs::path& stem, const CompileOptions& options,
                                  const char* cause) {
  const std::string path = stem.string() + ".reproducer.txt";
  std::ofstream(path) << text("// {}\n// torch-ocl compile {} --function={}{}\n{}", cause,
                              source.string(), graph.name, flags_for(options),
                              graph::to_string(graph));
  fail("an internal failure in the function {}: {}. Please report it with {}", graph.name, cause,
       path);
}

// Says how to lower a dialect that this compiler leaves to others.
[[noreturn]] void fail_with_advice(const Error& error, const fs::path& source) {
  const std::string_view complaint = error.what();
  for (const std::string_view dialect : {"stablehlo", "chlo", "vhlo", "tosa", "torch"}) {
    if (complaint.find(text("in '{}.", dialect)) == std::string_view::npos &&
        complaint.find(text("the type {}.", dialect)) == std::string_view::npos) {
      continue;
    }
    fail(
        "{}. Lower the {} dialect first: pip install iree-base-compiler && iree-compile "
        "--compile-to=input {} -o lowered.mlir",
        complaint, dialect, source.string());
  }
  throw;
}

void write(std::string_view bytes, const fs::path& source, std::FILE* output, const fs::path& stem,
           const CompileOptions& options) {
  const Module module = read_module(bytes, source.string(), forms());
  graph::ModuleBuilder builder;
  Symbols symbols(module, builder);
  std::vector<std::string> names = symbols.public_functions;
  require(!names.empty(), "{} has no public function", source.string());
  if (const auto& name = options.function; name && (!name->empty() || names.size() > 1)) {
    const std::string wanted = name->empty() ? "main" : *name;
    require(std::ranges::count(names, wanted) > 0, "{} has no function '{}'. It has: {}",
            source.string(), wanted, join(names));
    names = {wanted};
  }
  graph::check_pass_name(options.passes.print_after);

  const auto add = [&](graph::Graph graph, bool is_initializer) {
    if (is_initializer && graph.nodes.empty()) return;
    try {
      builder.add(graph, options.passes, is_initializer);
    } catch (const std::exception& error) {
      fail_internally(graph, source, stem, options, error.what());
    }
  };
  {
    const graph::ExpressionPool pool;
    add(import_initializers(symbols, options.reduces_in_order), true);
  }
  for (const std::string& name : names) {
    const graph::ExpressionPool pool;
    add(import_function(symbols, name, options.reduces_in_order), false);
  }
  builder.write(output);
}

void write(const fs::path& source, std::FILE* output, const fs::path& stem,
           const CompileOptions& options) {
  const graph::MappedFile file(source);
  require(!graph::ModuleFile::recognises(file.bytes()), "{} is a module already", source.string());
  const std::jthread releaser = keep_releasing(file);
  try {
    write(file.bytes(), source, output, stem, options);
  } catch (const Error& error) {
    fail_with_advice(error, source);
  }
}

}  // namespace

void replace_file(const fs::path& source, const fs::path& output,
                  const std::function<void(std::FILE*)>& fill) {
  std::error_code error;
  require(!fs::equivalent(source, output, error), "the output would replace {}", source.string());
  save_file(output, fill);
}

void compile(const fs::path& source, const fs::path& output, const CompileOptions& options) {
  replace_file(source, output, [&](std::FILE* file) { write(source, file, output, options); });
}

std::shared_ptr<const graph::ModuleFile> open_module(const fs::path& path,
                                                     const CompileOptions& options) {
  if (path.extension() == ".oclm" ||
      graph::ModuleFile::recognises(graph::MappedFile(path).bytes())) {
    return std::make_shared<graph::ModuleFile>(path);
  }
  const TemporaryFile temporary(fs::temp_directory_path() / path.filename());
  fchmod(fileno(temporary.file()), S_IRUSR | S_IWUSR);
  write(path, temporary.file(), temporary.path(), options);
  return std::make_shared<graph::ModuleFile>(temporary.path());
}

}  // namespace ocl::mlir::linalg
