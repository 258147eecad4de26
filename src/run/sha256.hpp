#pragma once

#include <filesystem>
#include <string>
#include <string_view>

namespace tokwatt::run {

std::string sha256_hex(std::string_view bytes);

/// Throws InputError if the file cannot be read.
std::string sha256_of_file(const std::filesystem::path& path);

}  // namespace tokwatt::run
