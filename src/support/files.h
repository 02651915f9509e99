#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

namespace ocl {

std::optional<std::string> read_file(const std::filesystem::path& path);

// Readers see the old file or the whole new one. The file is private to the user, and missing
// folders are made. Returns whether it was written.
bool write_file_atomically(const std::filesystem::path& path, std::string_view contents);

}  // namespace ocl
