#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

namespace tokwatt::bundle {

inline constexpr std::uint64_t max_unpacked_bytes = std::uint64_t{2} << 30;
inline constexpr std::size_t max_files = 10'000;

/// The paths of all files under the folder, from it and in order.
std::vector<std::string> files_under(const std::filesystem::path& folder);

/// Replaces `zip` in one step. The files get no owner and no date. Throws InputError past the limits.
void pack_folder(const std::filesystem::path& folder, const std::filesystem::path& zip);

/// Into an empty folder, as plain files. Throws InputError before it writes anything, for a path that would leave the
/// folder or an archive past the limits.
void unpack_into(const std::filesystem::path& zip, const std::filesystem::path& folder);

}  // namespace tokwatt::bundle
