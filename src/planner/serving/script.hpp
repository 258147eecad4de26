#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "planner/serving/serving.hpp"

namespace tokwatt::planner {

/// A stretch of prompt that other conversations may have too.
struct SharedText {
  int id = 0;  ///< from 0, with no gaps
  int tokens = 0;
};

/// A workload's conversations, drawn once as the meter would draw them, for any number of simulations to read.
struct Script {
  struct Turn {
    int conversation = 0;
    int input_tokens = 0;  ///< the whole prompt
    int output_tokens = 0;
    double think_s = 0;  ///< before it
  };

  struct Conversation {
    int first_turn = 0;  ///< a place in `turns`
    int end_turn = 0;
    int first_text = 0;  ///< a place in `texts`
    int end_text = 0;
    double start = 0;  ///< in mean gaps after the first one's
  };

  /// About `wanted_turns` of them, or a trace's own. A conversation ends before it outgrows `max_tokens`.
  Script(const MeanLoad& workload, int max_tokens, int wanted_turns);

  [[nodiscard]] std::span<const SharedText> texts_of(const Turn& turn) const;
  [[nodiscard]] bool has_later_turns() const { return turns.size() > conversations.size(); }
  /// Whether a prefix cache has anything to give.
  [[nodiscard]] bool repeats() const { return has_later_turns() || !texts.empty(); }
  /// When a conversation starts, in mean gaps. The script begins again after its last.
  [[nodiscard]] double start_of(std::int64_t conversation) const;

  std::vector<Turn> turns;
  std::vector<Conversation> conversations;
  std::vector<SharedText> texts;
  int distinct_texts = 0;
  double distinct_text_tokens = 0;
  bool traced = false;  ///< it is sent once, from an empty server
  double burstiness = 1;
  int longest_tokens = 0;  ///< had nothing been cut to fit
  double cut_share = 0;    ///< of conversations

  // Means: the first over conversations, and the others over turns.
  double mean_turns = 1;
  double input_tokens = 0;
  double output_tokens = 0;
  double shared_tokens = 0;
  double new_tokens = 0;  ///< that a cache which forgets nothing would still not have
  double think_s = 0;
  bool lengths_vary = false;
};

}  // namespace tokwatt::planner
