#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "stats/random.hpp"
#include "workload/level_load.hpp"
#include "workload/spec.hpp"

namespace tokwatt::workload {

struct PlannedRequest {
  std::int64_t id = 0;
  int level = 0;
  double due_s = 0;                 ///< means nothing in a closed loop
  std::optional<int> input_tokens;  ///< the whole prompt, if answers are as long as asked; unknown for a dataset's
  int output_tokens = 1;
  int prefix = 0;
  const DatasetPrompt* prompt = nullptr;
  const TraceEntry* entry = nullptr;

  std::int64_t conversation = 0;  ///< the id of its first turn
  int turn = 0;
  int turns = 1;
  int new_tokens = 0;  ///< what this turn adds to the shared prefix, or to the earlier prompts and answers
  double think_s = 0;  ///< the wait after the answer before it; for a closed loop's first turns, after the start

  const DatasetPrompt* opening = nullptr;  ///< the dataset's conversation that `prompt` is a turn of
  std::int64_t pass = 0;                   ///< how often the trace has been gone through before
  int context_tokens = 0;                  ///< made up, in front of a first turn that comes from a file

  /// Whether a later turn brings the whole prompt, and so does not build on the server's answers.
  [[nodiscard]] bool holds_history() const {
    return entry != nullptr ? entry->holds_history : prompt != nullptr && prompt->holds_history;
  }
};

struct MeanLengths {
  std::optional<double> input_tokens;  ///< unknown for a dataset's prompts
  double output_tokens = 0;
};

/// The true means of what a level asks for in a conversation's first turn.
MeanLengths mean_lengths(const Spec& spec, const LevelLoad& load);

/// The first turns of one level's conversations, in order. Every generator draws the same stream from the seed and
/// keeps its own share of it, so the server sees the same traffic however many generators there are.
class Schedule {
 public:
  Schedule(const Spec& spec, const LevelLoad& load, Share share);

  /// Nothing once the request count or the trace has run out.
  std::optional<PlannedRequest> next();
  /// The next turn of the same conversation, whose `due_s` is the earliest that it may go. Nothing after its last turn,
  /// or if it would outgrow the context.
  [[nodiscard]] std::optional<PlannedRequest> following(const PlannedRequest& previous) const;
  /// How many conversations there are before the file is gone through again; 0 without a file.
  [[nodiscard]] std::size_t recorded_conversations() const { return dataset_order_.size() + traced_.turns.size(); }
  [[nodiscard]] bool closed_loop() const { return load_.concurrency && !load_.rate; }
  /// This generator's part of the concurrency, if there is a limit.
  [[nodiscard]] std::optional<int> slots() const;

 private:
  [[nodiscard]] bool replays() const { return !load_.rate && !load_.concurrency; }
  void advance_clock(std::int64_t id);
  [[nodiscard]] PlannedRequest plan(std::int64_t id) const;
  [[nodiscard]] stats::Random random_for(std::int64_t id) const;
  [[nodiscard]] int answer_tokens(int drawn, stats::Random& random) const;
  void take_entry(PlannedRequest& request, int place) const;
  void take_recorded_turn(PlannedRequest& request) const;
  void stagger(PlannedRequest& request, stats::Random& random) const;

  const Spec* spec_;
  LevelLoad load_;
  Share share_;
  std::uint64_t seed_;
  stats::Random gaps_;
  std::vector<std::uint32_t> dataset_order_;
  TraceConversations traced_;
  std::int64_t count_;
  std::int64_t next_id_ = 0;
  double elapsed_s_ = 0;
};

}  // namespace tokwatt::workload
