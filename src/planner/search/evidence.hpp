#pragma once

#include <array>
#include <string>
#include <string_view>

#include "planner/search/constant_set.hpp"

namespace tokwatt::planner {

enum class Support {
  measured,  ///< this engine on this GPU, with such a model, this weight format, and MTP or not
  related,   ///< this engine on this GPU, but otherwise different
  none
};
inline constexpr std::array<std::string_view, 3> support_names{"measured", "related", "none"};

constexpr std::string_view name_of(Support support) { return support_names[static_cast<std::size_t>(support)]; }

/// The measurements behind a prediction.
struct Evidence {
  Support support = Support::none;
  std::optional<int> rows = {};  ///< that give that support; unknown for constants that kept no count
  bool energy_measured = false;  ///< whether any run of this engine on this GPU had power
  std::string summary = {};      ///< one sentence
};

/// It depends on the engine, GPU, model, weight format and MTP, and on no layout or load.
Evidence evidence_for(const ConstantSet& constants, const Deployment& deployment);

}  // namespace tokwatt::planner
