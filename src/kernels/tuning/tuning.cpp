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
constexpr int kVersion = 1;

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

RatedTile parse_product(const std::string& line, const ir::Target& target) {
  RatedTile rated = {};
  Tile& tile = rated.tile;
  int32_t* const fields[] = {&tile.rows,      &tile.columns,        &tile.depth,
                             &tile.item_rows, &tile.item_columns,   &tile.stages,
                             &rated.speed,    &rated.groups_to_fill};
  const std::vector<std::string> words = split(line, ' ');
  require(words[0] == "product" && words.size() == 1 + std::size(fields), "'{}' is not valid",
          line);
  for (size_t i = 0; i < std::size(fields); ++i) {
    const std::string& word = words[i + 1];
    const auto [end, error] = std::from_chars(word.data(), word.data() + word.size(), *fields[i]);
    require(error == std::errc() && end == word.data() + word.size(), "'{}' is not valid", line);
  }
  require(rated.speed > 0 && rated.groups_to_fill > 0, "'{}' is not valid", line);
  // The kernels are right only for the tiles that they were written for.
  const std::span<const RatedTile> known = known_tiles(target);
  require(std::ranges::find(known, tile, &RatedTile::tile) != known.end(),
          "'{}' names no tile of this device", line);
  return rated;
}

struct StoredTuning : Tuning {
  explicit StoredTuning(int index) {
    const runtime::DeviceInfo& device = runtime::device_info(index);
    const std::filesystem::path path = tuning_path(device);
    const std::optional<std::string> contents = read_file(path);
    if (!contents) return;
    try {
      products = parse_tuning(*contents, launch::target_for(device)).products;
      if (options::is_logged("devices")) log_line("{} is tuned by {}", device.name, path.string());
    } catch (const Error& error) {
      log_line("Using the default schedules, and not {}: {}.", path.string(), error.what());
    }
  }
};

constinit runtime::PerDevice<StoredTuning> stored;

}  // namespace

std::filesystem::path tuning_path(const runtime::DeviceInfo& device) {
  return options::tuning_directory() /
         text("{}-{:016x}.txt", identifier(device.name), stable_hash(identity(device)));
}

std::string format_tuning(const Tuning& tuning, const runtime::DeviceInfo& device) {
  std::string contents = text("{}{}\n{}", kHeading, kVersion, identity(device));
  for (const auto& [tile, speed, groups_to_fill] : tuning.products) {
    contents += text("product {} {} {} {} {} {} {} {}\n", tile.rows, tile.columns, tile.depth,
                     tile.item_rows, tile.item_columns, tile.stages, speed, groups_to_fill);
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
    tuning.products.push_back(parse_product(lines[i], target));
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
