#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "recording/table.hpp"

namespace tokwatt::recording {

/// The column that stands for `timestamp` in a log that has no dates.
inline constexpr std::string_view time_of_day_column = "time_of_day";

/// A log of `nvidia-smi --query-gpu` as it is, or one of `nvidia-smi dmon` under the former's names.
/// `columns` are for a log without a header.
Table open_power_log(const std::filesystem::path& path, const std::vector<std::string>& columns);
Table open_power_log(std::unique_ptr<std::istream> log, const std::string& origin,
                     const std::vector<std::string>& columns);

}  // namespace tokwatt::recording
