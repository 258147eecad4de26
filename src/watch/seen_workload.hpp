#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "watch/watched.hpp"

namespace tokwatt::watch {

/// The traffic that was watched, in the terms of the flags that describe a workload.
struct SeenWorkload {
  double rate = 0;       ///< requests a second
  double peak_rate = 0;  ///< in the busiest minute
  std::string input_len;
  std::string output_len;
  int prefix_len = 0;         ///< one shared prefix stands for all that was cached, in front of `input_len`
  double mean_input_len = 0;  ///< the prefix included
  double mean_output_len = 0;
  std::optional<double> cached_share;
  bool simulated = false;
};

/// Throws MissingValue if the servers counted no request.
SeenWorkload workload_seen(const Watched& watched, std::vector<Warning>& warnings);

void save_workload(const std::filesystem::path& file, const SeenWorkload& workload);
/// Throws InputError, naming the place.
SeenWorkload read_workload(const std::filesystem::path& file);

}  // namespace tokwatt::watch
