#pragma once

#include <string>
#include <vector>

#include "ir/types.h"

// What a module file holds besides its weights. docs/module-format.md describes its encoding, which
// later releases must still read.
namespace ocl::graph {

using Ids = std::vector<int64_t>;

// An integer that the host works out for each call.
struct Size {
  std::string function;  // of sizes.h, on earlier sizes; or one of the following
  Ids operands;

  static constexpr const char* kConstant = "constant";    // its operand itself
  static constexpr const char* kDimension = "dimension";  // an input, and one of its dimensions
  static constexpr const char* kRegister = "register";    // 0, until a dispatch sets it

  bool is_given() const {
    return function == kConstant || function == kDimension || function == kRegister;
  }
};

// A contiguous tensor.
struct Buffer {
  enum class Home : uint8_t { Input, Output, Weight, Table, Slot, Variable };

  Home home = Home::Input;
  int64_t number = 0;  // among those of its home
  ir::DType dtype = ir::DType::F32;
  Ids shape;  // sizes
};

struct Dispatch {
  std::string routine;  // one of the following, or of routines.h
  std::string program;  // a fused kernel's text, a routine's setting, or a complaint
  std::string origin;
  Ids buffers;
  Ids sizes;

  static constexpr const char* kFused = "fused";  // takes the sizes and then the buffers
  static constexpr const char* kJump = "jump";    // unless the first size is 0, to the second
  static constexpr const char* kSet = "set";      // pairs of a register and its next value
  static constexpr const char* kRead = "read";    // a register, from a buffer of one i64
  static constexpr const char* kRequire = "require";

  bool is_control() const {
    return routine == kJump || routine == kSet || routine == kRead || routine == kRequire;
  }
};

struct Requirement {
  int64_t size = 0;  // which must not be 0
  std::string complaint;
};

struct Function {
  std::string name;
  std::vector<Size> sizes;
  std::vector<Requirement> requirements;
  std::vector<Buffer> buffers;
  std::vector<Dispatch> setup;  // runs once on each device, and fills the tables
  std::vector<Dispatch> dispatches;
};

struct Weight {
  int64_t offset = 0;  // from the first
  int64_t bytes = 0;
};

// A tensor that lasts from call to call. It starts as zeros, unless it has a key.
struct Variable {
  std::string name;
  ir::DType dtype = ir::DType::F32;
  Ids shape = {};        // numbers
  std::string key = {};  // its name in a separate file of weights
};

struct Module {
  std::vector<Weight> weights;
  std::vector<Function> functions;
  // Since version 2.
  std::vector<Variable> variables;
  std::vector<Function> initializers;
};

}  // namespace ocl::graph
