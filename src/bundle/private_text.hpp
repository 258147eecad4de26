#pragma once

#include <set>
#include <string>

#include "recording/types.hpp"

namespace tokwatt::bundle {

/// Tells which of a run's names give away a host, a path or a UUID.
class PrivateText {
 public:
  /// Starts with the run's own hosts and devices.
  explicit PrivateText(const RunInfo& info);

  /// From now on, any name that holds these words is private too.
  void add(const std::string& text);

  /// For a product's name, a version or a label.
  [[nodiscard]] bool in_name(const std::string& text) const;
  /// As `in_name`, but OWNER/NAME is no path, and a file's name is one.
  [[nodiscard]] bool in_model(const std::string& text) const;

 private:
  void add_server(const auto& server);
  [[nodiscard]] bool holds_private_words(const std::string& text) const;

  std::set<std::string> phrases_;
};

}  // namespace tokwatt::bundle
