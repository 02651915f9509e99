#include "tool/command_line.h"

#include <algorithm>
#include <charconv>

#include "runtime/device.h"
#include "support/error.h"

namespace ocl::tool {

int64_t parse_count(std::string_view digits, std::string_view what) {
  int64_t value = -1;
  const auto [end, error] = std::from_chars(digits.begin(), digits.end(), value);
  require(error == std::errc() && end == digits.end() && value >= 0,
          "{} must be a whole number, and not '{}'", what, digits);
  return value;
}

CommandLine::CommandLine(std::span<char*> words, const Flags& flags) {
  for (size_t i = 0; i < words.size(); ++i) {
    const std::string word = words[i];
    if (!word.starts_with('-')) {
      require(file_.empty(), "there are two files, {} and {}", file_, word);
      file_ = word;
      continue;
    }
    const size_t equals = word.find('=');
    const std::string name = word.substr(0, equals);
    const auto flag = std::ranges::find(flags, name, &Flag::name);
    require(flag != flags.end(), "there is no option {}; --help lists them", name);
    if (flag->value.empty()) {
      require(equals == std::string::npos, "{} takes no value", name);
      given_.emplace_back(name, "");
    } else if (equals != std::string::npos) {
      given_.emplace_back(name, word.substr(equals + 1));
    } else {
      require(++i < words.size(), "{} needs a value", name);
      given_.emplace_back(name, words[i]);
    }
  }
  require(!file_.empty(), "a file is needed; see --help");
}

std::vector<std::string> CommandLine::all(std::string_view name) const {
  std::vector<std::string> values;
  for (const auto& [flag, value] : given_) {
    if (flag == name) values.push_back(value);
  }
  return values;
}

std::optional<std::string> CommandLine::last(std::string_view name) const {
  const std::vector<std::string> values = all(name);
  return values.empty() ? std::nullopt : std::optional(values.back());
}

std::optional<int64_t> CommandLine::number(std::string_view name) const {
  const std::optional<std::string> value = last(name);
  return value ? std::optional(parse_count(*value, name)) : std::nullopt;
}

std::optional<int> CommandLine::device(std::string_view name) const {
  const std::optional<std::string> value = last(name);
  if (!value) return std::nullopt;
  const int count = runtime::device_count();
  for (int i = 0; i < count; ++i) {
    if (*value == text("{}", i) || *value == text("ocl:{}", i) || *value == "ocl") return i;
  }
  fail("{}: there is no device '{}' among the {} that `torch-ocl devices` lists", name, *value,
       count);
}

Flags with_compiler_flags(Flags own) {
  own.insert(own.end(),
             {{"--function", "NAME", "only this function"},
              {"--device", "DEVICE", "such as 1 or ocl:1"},
              {"--weights", "FILE", "a safetensors file, for the parameters that MLIR only names"},
              {"--print-ir-after", "PASS", "import, dead-code, constants, fusion, in-place or all"},
              {"--no-fusion", "", "give each operation a dispatch of its own"},
              {"--no-constant-evaluation", "", "compute constant tables in every call"},
              {"--reduce-in-order", "", "add terms one by one and round each step, slowly"}});
  return own;
}

mlir::linalg::CompileOptions compile_options(const CommandLine& line) {
  return {{.evaluates_constants = !line.has("--no-constant-evaluation"),
           .fuses = !line.has("--no-fusion"),
           .print_after = line.last("--print-ir-after").value_or(""),
           .print = [](const std::string& dump) { std::fputs(dump.c_str(), stderr); }},
          line.last("--function"),
          line.has("--reduce-in-order")};
}

}  // namespace ocl::tool
