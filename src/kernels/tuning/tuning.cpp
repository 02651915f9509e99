#include "kernels/tuning/tuning.h"

#include <charconv>

#include "launch/targets.h"
#include "runtime/per_device.h"
#include "support/error.h"
#include "support/files.h"
#include "support/log.h"
#include "support/numeric.h"

namespace ocl::kernels {
namespace {

constexpr std::string_view kHeading = "torch-ocl tuning ";
constexpr int kVersion = 2;

std::string identity(const runtime::DeviceInfo& device) {
  return text("device {}\ndriver {} {}\n", device.name, device.platform, device.driver_version);
}

// Without what an editor may add: a byte order mark, carriage returns, and more blanks.
std::vector<std::string> tuning_lines(std::string_view contents) {
  constexpr std::string_view kByteOrderMark = "\xef\xbb\xbf";
  std::string plain(
      contents.substr(contents.starts_with(kByteOrderMark) ? kByteOrderMark.size() : 0));
  std::ranges::replace(plain, '\r', '\n');
  std::ranges::replace(plain, '\t', ' ');
  std::vector<std::string> lines = split(plain, '\n');
  for (std::string& line : lines) line = join(split(line, ' '), " ");
  return lines;
}

// 0 if the lines are not a tuning file's.
int version_of(const std::vector<std::string>& lines) {
  int version = 0;
  if (lines.empty() || !lines[0].starts_with(kHeading)) return version;
  std::from_chars(lines[0].data() + kHeading.size(), lines[0].data() + lines[0].size(), version);
  return version;
}

// The words of one line, in order.
class TuningLine {
 public:
  explicit TuningLine(const std::string& line) : line_(line), words_(split(line, ' ')) {}

  void expect(bool holds) const { require(holds, "'{}' is not valid", line_); }
  void expect_end() const { expect(next_ == words_.size()); }

  int one_of(std::span<const char* const> names) {
    const auto found = std::ranges::find(names, word());
    expect(found != names.end());
    return static_cast<int>(found - names.begin());
  }

  int number(std::span<const int> allowed = {}) {
    const std::string& digits = word();
    int value = 0;
    const auto [end, error] = std::from_chars(digits.data(), digits.data() + digits.size(), value);
    expect(error == std::errc() && end == digits.data() + digits.size());
    expect(allowed.empty() || std::ranges::count(allowed, value) > 0);
    return value;
  }

  // The kernels are right only for the tiles that they were written for.
  void expect_known(bool is_known) const {
    require(is_known, "'{}' names no tile of this device", line_);
  }

 private:
  const std::string& word() {
    expect(next_ < words_.size());
    return words_[next_++];
  }

  const std::string& line_;
  std::vector<std::string> words_;
  size_t next_ = 0;
};

// Version 1 named no kind, and gave the share of one lane of NVIDIA's warp, which is 8 x 4 lanes.
void migrate_from_version_1(Tile& tile, const TuningLine& line) {
  if (tile.stages == 0) return;
  line.expect_known(
      std::max(std::abs(int64_t{tile.item_rows}), std::abs(int64_t{tile.item_columns})) <= 64);
  tile.kind = tile.item_rows == 2 ? Tile::Kind::Wgmma : Tile::Kind::Matrix;
  tile.item_rows *= 8;
  tile.item_columns *= 4;
}

RatedTile parse_product(TuningLine& line, int version, const ir::Target& target) {
  RatedTile rated = {};
  Tile& tile = rated.tile;
  if (version > 1) tile.kind = static_cast<Tile::Kind>(line.one_of(kTileKindNames));
  for (int32_t* field : {&tile.rows, &tile.columns, &tile.depth, &tile.item_rows,
                         &tile.item_columns, &tile.stages, &rated.speed, &rated.groups_to_fill}) {
    *field = line.number();
  }
  line.expect(rated.speed > 0 && rated.groups_to_fill > 0);
  if (version == 1) migrate_from_version_1(tile, line);
  line.expect_known(is_known(tile, target));
  return rated;
}

void parse_line(TuningLine line, int version, const ir::Target& target, Tuning& tuning) {
  constexpr const char* kTopics[] = {"product", "attention", "matvec", "quantized_matvec"};
  const std::string_view topic = kTopics[line.one_of(kTopics)];
  if (topic == "product") {
    tuning.products.push_back(parse_product(line, version, target));
  } else if (topic == "attention") {
    tuning.attention.push_back({line.one_of(std::span(kTileKindNames).first(2)) == 1,
                                static_cast<Pass>(line.one_of(kPassNames)),
                                line.number(kTunedHeadWidths), line.number(kAttentionRegisters)});
  } else if (topic == "matvec") {
    tuning.matvec_elements = line.number(kMatvecElements);
  } else {
    const MatvecTile tile = {line.number(), line.number()};
    line.expect_known(std::ranges::count(kMatvecTiles, tile) > 0);
    tuning.quantized_matvec = tile;
  }
  line.expect_end();
}

struct StoredTuning : Tuning {
  explicit StoredTuning(int index) {
    const runtime::DeviceInfo& device = runtime::device_info(index);
    const std::filesystem::path path = tuning_path(device);
    const std::optional<std::string> contents = read_file(path);
    if (!contents) return;
    try {
      Tuning::operator=(parse_tuning(*contents, launch::target_for(device)));
      if (options::is_logged("devices")) log_line("{} is tuned by {}", device.name, path.string());
    } catch (const Error& error) {
      log_line("Using the default schedules, and not {}: {}.", path.string(), error.what());
    }
  }
};

constinit runtime::PerDevice<StoredTuning> stored;

}  // namespace

int Tuning::attention_registers(const ir::Target& target, const AttentionShape& shape) const {
  const bool uses_matrix_unit = matrix_instruction_for(target, {shape.dtype}) != nullptr;
  const int64_t width = std::max(shape.qk_width, shape.ov_width);
  for (const TunedAttention& it : attention) {
    const bool covers =
        width <= it.width && (it.width == kTunedHeadWidths[0] || 2 * width > it.width);
    if (it.uses_matrix_unit == uses_matrix_unit && it.pass == shape.pass && covers)
      return it.registers;
  }
  return 0;
}

std::filesystem::path tuning_path(const runtime::DeviceInfo& device) {
  return options::tuning_directory() /
         text("{}-{:016x}.txt", identifier(device.name), stable_hash(identity(device)));
}

std::string format_tuning(const Tuning& tuning, const runtime::DeviceInfo& device) {
  std::string contents = text("{}{}\n{}", kHeading, kVersion, identity(device));
  for (const auto& [tile, speed, groups_to_fill] : tuning.products) {
    contents +=
        text("product {} {} {} {} {} {} {} {} {}\n", kTileKindNames[static_cast<int>(tile.kind)],
             tile.rows, tile.columns, tile.depth, tile.item_rows, tile.item_columns, tile.stages,
             speed, groups_to_fill);
  }
  for (const auto& [uses_matrix_unit, pass, width, registers] : tuning.attention) {
    contents += text("attention {} {} {} {}\n", kTileKindNames[uses_matrix_unit ? 1 : 0],
                     kPassNames[static_cast<int>(pass)], width, registers);
  }
  if (tuning.matvec_elements > 0) contents += text("matvec {}\n", tuning.matvec_elements);
  if (const auto& tile = tuning.quantized_matvec) {
    contents += text("quantized_matvec {} {}\n", tile->columns, tile->group_size);
  }
  return contents + "end\n";
}

Tuning parse_tuning(std::string_view contents, const ir::Target& target) {
  require(contents.find('\0') == contents.npos, "it is not UTF-8 text");
  const std::vector<std::string> lines = tuning_lines(contents);
  const int version = version_of(lines);
  require(version > 0, "it is not a tuning file, whose first line is '{}{}'", kHeading, kVersion);
  require(version <= kVersion, "it has version {}, and this release reads up to {}", version,
          kVersion);
  require(std::ranges::find(lines, "end") != lines.end(), "it is cut short: no line says 'end'");
  require(lines.back() == "end", "'{}' comes after its end", lines.back());
  Tuning tuning;
  for (size_t i = 1; i + 1 < lines.size(); ++i) {
    if (lines[i].starts_with("device") || lines[i].starts_with("driver")) continue;
    parse_line(TuningLine(lines[i]), version, target, tuning);
  }
  return tuning;
}

void store_tuning(const Tuning& tuning, const runtime::DeviceInfo& device) {
  const std::filesystem::path path = tuning_path(device);
  require(version_of(tuning_lines(read_file(path).value_or(""))) <= kVersion,
          "{} was written by a later release of torch-ocl. Remove it to tune again.",
          path.string());
  require(write_file_atomically(path, format_tuning(tuning, device)),
          "Could not write {}. TORCH_OCL_TUNING_DIR chooses another folder.", path.string());
}

const Tuning& tuning_of(int device) { return stored.get(device); }

}  // namespace ocl::kernels
