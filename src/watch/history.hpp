#pragma once

#include <string>
#include <vector>

#include "watch/watched.hpp"

namespace tokwatt::watch {

struct HistorySpec {
  std::string prometheus;  ///< as --sensor has it after "prometheus:"
  std::vector<std::string> gpus;
  std::string server_labels;
  std::vector<std::string> instances;  ///< in their place: the HOST:PORT of each server, which must report throughout
  double since_s = 0;
  std::optional<double> interval_s;
  bool with_lengths = false;
};

/// The same count, from the raw samples of dcgm-exporter and the engines that a Prometheus server holds.
Watched watch_history(const HistorySpec& spec);

}  // namespace tokwatt::watch
