#pragma once

#include <vector>

#include "recording/types.hpp"

namespace tokwatt::recording {

/// Notices when the rows that a file gives as one GPU's are those of several. Their mean would pass for their sum.
class Interleaving {
 public:
  void add(const Sample& sample);
  /// What shows it, if anything does.
  [[nodiscard]] const char* sign() const;

 private:
  std::optional<Sample> last_;
  std::vector<float> gaps_s_;
  std::vector<float> powers_w_;
  std::size_t counter_falls_ = 0;
};

}  // namespace tokwatt::recording
