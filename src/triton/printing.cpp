#include "triton/printing.h"

#include <bit>
#include <cstdio>

#include "triton/emit/emitter.h"

namespace ocl::mlir::triton {
namespace {

struct Record {
  uint64_t message;
  int64_t program;
  uint64_t index;
  uint64_t bits;
};
static_assert(sizeof(Record) == kWordsInRecord * sizeof(uint64_t));

std::string value_of(const Message& message, uint64_t bits) {
  const DType dtype = message.dtype;
  if (!message.has_value) return "";
  if (message.is_hex) return text("0x{:0{}x}", bits, 2 * byte_size(dtype));
  if (dtype == DType::F32) return text("{:f}", std::bit_cast<float>(static_cast<uint32_t>(bits)));
  if (dtype == DType::F64) return text("{:f}", std::bit_cast<double>(bits));
  return is_signed_integer(dtype) ? text("{}", ir::Number(bits).to(dtype).bits())
                                  : text("{}", bits);
}

// As Triton's own backends write it.
std::string line_of(const Message& message, const Record& record, Grid grid) {
  std::string line = text("pid ({}, {}, {})", record.program % grid[0],
                          record.program / grid[0] % grid[1], record.program / grid[0] / grid[1]);
  std::vector<std::string> indices;
  for (size_t dim = 0; dim < message.shape.size(); ++dim) {
    const uint64_t last = (uint64_t{1} << message.shape[dim]) - 1;
    indices.push_back(text("{:{}}", record.index >> lowest_bit(message.shape, dim) & last,
                           std::to_string(last).size()));
  }
  if (message.has_value) line += text(" idx ({})", join(indices));
  return line + message.text + value_of(message, record.bits) + "\n";
}

}  // namespace

Printout::Printout(int device)
    : records_(device, DType::U64, {kMostPrintedElements + 1, kWordsInRecord}) {
  const uint32_t none = 0;
  runtime::device(device).queue().upload(address(), &none, sizeof(none));
}

void Printout::show(const Program& program, Grid grid) const {
  runtime::Queue& queue = runtime::device(records_.view().device).queue();
  uint32_t count = 0;
  queue.download(&count, address(), sizeof(count));
  if (count == 0) return;
  std::vector<Record> records(std::min<uint32_t>(count, kMostPrintedElements));
  queue.download(records.data(), address() + sizeof(Record), records.size() * sizeof(Record));
  std::ranges::stable_sort(records, {}, &Record::program);
  for (const Record& record : records) {
    std::fputs(line_of(program.messages.at(record.message), record, grid).c_str(), stdout);
  }
  if (count > records.size())
    std::printf("(a launch prints only its first %d elements)\n", kMostPrintedElements);
  std::fflush(stdout);
}

}  // namespace ocl::mlir::triton
