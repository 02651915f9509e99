// `torch-ocl compile` and `torch-ocl run`, which need no PyTorch and no Python.

#include <algorithm>
#include <cstdio>
#include <cstdlib>

#include "support/error.h"
#include "tool/command_line.h"

namespace ocl::tool {
namespace {

void print_help(const Command& command) {
  std::puts(
      text("usage: torch-ocl {} FILE [OPTION...]\n\n{}\n", command.name, command.summary).c_str());
  for (const auto& [name, value, help] : command.flags) {
    const std::string usage =
        value.empty() ? std::string(name) : text("{}{}{}", name, name[1] == '-' ? '=' : ' ', value);
    std::puts(text("  {:<28}{}", usage, help).c_str());
  }
}

int dispatch(std::span<char*> words) {
  for (const Command& command : {compile_command(), run_command()}) {
    if (words.empty() || words[0] != command.name) continue;
    if (std::ranges::none_of(words,
                             [](std::string_view it) { return it == "--help" || it == "-h"; })) {
      return command.run(CommandLine(words.subspan(1), command.flags));
    }
    print_help(command);
    return EXIT_SUCCESS;
  }
  fail("the command must be compile or run");
}

}  // namespace
}  // namespace ocl::tool

int main(int count, char** words) {
  try {
    return ocl::tool::dispatch(std::span(words, count).subspan(1));
  } catch (const std::exception& error) {
    std::fflush(stdout);
    std::fprintf(stderr, "torch-ocl: %s\n", error.what());
    return EXIT_FAILURE;
  }
}
