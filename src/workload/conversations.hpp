#pragma once

#include <optional>

#include "workload/schedule.hpp"

namespace tokwatt::workload {

/// What a workload's conversations are like, once those that outgrow the context are cut short.
struct ConversationMeans {
  double turns = 1;
  double think_s = 0;
  MeanLengths lengths;  ///< of a turn
  double outgrown_share = 0;
  // Load builds up for as long as conversations last. Nearly every turn comes after no more than these two.
  int build_up_turns = 0;
  double build_up_think_s = 0;
};

/// Nothing if every conversation has one turn.
std::optional<ConversationMeans> conversation_means(const Spec& spec, const LevelLoad& load);

}  // namespace tokwatt::workload
