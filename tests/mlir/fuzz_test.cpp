#include <gtest/gtest.h>

#include <filesystem>
#include <fstream>
#include <random>

#include "mlir/linalg/forms.h"
#include "mlir/linalg/importer.h"
#include "mlir/text/constants.h"
#include "triton/import/forms.h"
#include "triton/import/import.h"
#include "triton/plan/plan.h"

// Damaged IR is read, or refused with an Error; under sanitizers nothing else may happen either.
// FUZZ_ROUNDS lengthens the run, and FUZZ_SAMPLES names another folder of files to damage.
namespace ocl::mlir {
namespace {

class Damager {
 public:
  explicit Damager(const char* own_folder) {
    const char* folder = std::getenv("FUZZ_SAMPLES");
    for (const auto& entry :
         std::filesystem::directory_iterator(folder != nullptr ? folder : own_folder)) {
      std::ifstream file(entry.path());
      samples_.emplace_back(std::istreambuf_iterator(file), std::istreambuf_iterator<char>());
    }
    std::ranges::sort(samples_);
  }

  std::string next() {
    std::string text = any_sample();
    for (size_t edits = 1 + below(3); edits > 0 && !text.empty(); --edits) damage(text);
    return text;
  }

 private:
  size_t below(size_t limit) { return random_() % limit; }
  const std::string& any_sample() { return samples_[below(samples_.size())]; }

  // The start and length of what lies between two separators, somewhere after `from`.
  static std::pair<size_t, size_t> piece(const std::string& text, size_t from,
                                         const char* separators) {
    const size_t start = std::min(text.find_first_of(separators, from), text.size() - 1) + 1;
    return {start, std::min(text.find_first_of(separators, start), text.size()) - start};
  }

  // Trading a word for one that starts alike often leaves valid text, which gets past the reader.
  void damage(std::string& text) {
    constexpr const char* kNumbers[] = {
        "0", "1", "-1", "3", "64", "4294967296", "9223372036854775807"};
    const size_t kind = below(10);
    const char* separators = kind == 0 ? "\n" : " \n,<>()[]x";
    const auto [at, length] = piece(text, below(text.size()), separators);
    if (kind == 1) return text.resize(at);
    std::string replacement;
    if (kind == 2) replacement = static_cast<char>(below(256));
    if (kind == 3) replacement = kNumbers[below(std::size(kNumbers))];
    const std::string& donor = below(2) == 0 ? text : any_sample();
    for (int tries = 0; (kind == 0 || kind > 4) && tries < 50; ++tries) {
      const auto [from, size] = piece(donor, below(donor.size()), separators);
      replacement = donor.substr(from, size);
      if (kind < 6 || replacement[0] == text[at]) break;
    }
    text.replace(at, length, replacement);
  }

  std::vector<std::string> samples_;
  std::mt19937 random_;
};

void decode_constants(const Module& module) {
  for (const Attribute& constant : module.attributes) {
    if (constant.kind != Attribute::Kind::Dense && constant.kind != Attribute::Kind::Resource)
      continue;
    const Elements elements(module, constant);
    std::vector<std::byte> bytes(elements.stored_count() * elements.element_bytes());
    elements.copy_to(bytes);
  }
}

// `use` throws an Error for what it refuses.
void fuzz(const char* folder, const Forms& forms,
          const std::function<void(const Module&, int)>& use) {
  const char* rounds = std::getenv("FUZZ_ROUNDS");
  Damager damager(folder);
  int taken = 0;
  int refused = 0;
  for (int round = rounds != nullptr ? std::stoi(rounds) : 2000; round > 0; --round) {
    const std::string source = damager.next();
    SCOPED_TRACE(source);
    // Without the string's last 0, so that reading one byte too far is noticed.
    const std::vector<char> bytes(source.begin(), source.end());
    try {
      use(read_module({bytes.data(), bytes.size()}, "damaged", forms), round);
      ++taken;
    } catch (const Error&) {
      ++refused;
    }
  }
  std::printf("%d taken, %d refused\n", taken, refused);
  EXPECT_GT(taken, 0);
  EXPECT_GT(refused, 0);
}

TEST(MlirFuzzing, DamagedTextIsReadOrRefused) {
  fuzz(TESTS_FOLDER "/mlir/samples", triton::triton_forms(), [](const Module& module, int round) {
    decode_constants(module);
    const auto program = triton::import_program(
        module, round % 3 == 0 ? triton::Bounds::Checked : triton::Bounds::Trusted);
    const ir::Target target = {
        .style = round % 2 == 0 ? ir::Style::Gpu : ir::Style::Cpu,
        .subgroup_width = round % 4 * 8 & 16,
        .matrix_instructions =
            ir::kAllMatrixInstructions[round / 2 % ir::kAllMatrixInstructions.size()]};
    const auto plan = make_plan(*program, target, 4, std::vector(program->parameters.size(), 4));
    describe_accesses(*plan, module);
  });
}

// Whatever the importer takes must also get through the passes.
TEST(MlirFuzzing, DamagedModelsAreCompiledOrRefused) {
  fuzz(TESTS_FOLDER "/mlir/models", linalg::forms(), [](const Module& module, int round) {
    graph::ModuleBuilder builder;
    linalg::Symbols symbols(module, builder);
    require(!symbols.public_functions.empty(), "it has no function");
    const auto add = [&](graph::Graph graph) {
      EXPECT_NO_THROW(builder.add(graph, {.fuses = round % 4 != 0}));
    };
    const graph::ExpressionPool pool;
    add(import_initializers(symbols, false));
    for (const std::string& name : symbols.public_functions) {
      const graph::ExpressionPool own;
      add(import_function(symbols, name, round % 5 == 0));
    }
    for (const auto& [constant, data] : symbols.constants) data->make();
  });
}

}  // namespace
}  // namespace ocl::mlir
