// Continues a prompt without PyTorch: generate chat.oclm LAST_TOKEN TOKEN...

#include <torch_ocl/module.h>

#include <iostream>

int main(int count, char** words) {
  constexpr int kMostTokens = 100;
  if (count < 4) {
    std::cerr << "usage: generate MODULE LAST_TOKEN TOKEN...\n";
    return 2;
  }
  try {
    const torch_ocl::Module chat(words[1]);
    const int64_t last = std::stoll(words[2]);
    std::vector<int64_t> prompt;
    for (int i = 3; i < count; ++i) prompt.push_back(std::stoll(words[i]));

    auto token = chat.call("prefill", {torch_ocl::Array::of("i64", {1, count - 3}, prompt)});
    for (int made = 1;; ++made) {
      const int64_t number = token[0].values<int64_t>()[0];
      std::cout << number << ' ' << std::flush;
      if (number == last || made == kMostTokens) break;
      token = chat.call("decode", token);
    }
    std::cout << '\n';
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
  }
}
