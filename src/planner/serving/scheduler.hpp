#pragma once

#include <cstdint>
#include <deque>
#include <queue>
#include <vector>

#include "planner/engines/engine.hpp"
#include "planner/serving/kv_pool.hpp"

namespace tokwatt::planner {

/// One replica of a deployment, as the scheduler needs it.
struct Replica {
  Replica(const Deployment& deployment, const Constants& constants);

  StepModel engine;
  Footprint footprint;
  int most_running;  ///< by max_num_seqs, or by a step's tokens if they are fewer
  int stages;
  bool prefix_caching;
  bool takes_read_prompts;  ///< as a decode worker does, with their KV cache
  SchedulingRules rules;
};

/// What the head of the queue waits for.
enum class Awaited { nothing, place, memory, tokens };

/// Steps that are alike, and are worked out as one.
struct Stride {
  double steps = 0;
  Work work;
  StepCost cost;  ///< of each step, before any slowdown
  double seconds = 0;
  int running = 0;
  int unanswered = 0;  ///< requests in the engine that have had no token yet
  int blocked = 0;     ///< of those, the ones that the engine had no room for
  Awaited awaited = Awaited::nothing;
  int preempted = 0;
  int stalled = 0;  ///< answers that wait while prompts have the steps to themselves
};

/// vLLM's continuous batching. In each step the running requests decode first. The tokens that are left go to prompts,
/// in chunks and in order of arrival, while there is a place and memory for the next. When answers outgrow the memory,
/// the request that was admitted last gives its own up, and is computed again later. SchedulingRules says how other
/// engines differ.
class Scheduler {
 public:
  /// The turn that a conversation has in the engine.
  struct Job {
    const Script::Turn* turn = nullptr;
    double first_token_s = -1;
    int cached_tokens = -1;  ///< when it was first admitted
    int preemptions = 0;

    int unread_tokens = 0;
    double generated = 0;  ///< up to `from_step`, while it decodes
    std::int64_t from_step = 0;
    std::int64_t admission = -1;  ///< a serial number, while it runs
  };

  /// Every step takes `slowdown` times as long as the model says. With `prompt_pickup` an arrival is seen at once.
  Scheduler(const Replica& replica, const Script& script, double slowdown, bool prompt_pickup);

  /// Puts text in the prefix cache, as if it had just been served.
  void remember(int conversation, const Script::Turn& turn, int tokens);
  /// Starts a turn partway through its answer, if there is room.
  bool resume(int conversation, const Script::Turn& turn, double progress);
  /// It arrived during the last stride, or just now.
  void receive(int conversation, const Script::Turn& turn, double arrival_s);
  void forget(int conversation) { pool_.forget(conversation); }

  [[nodiscard]] bool idle() const { return running_ == 0 && waiting_.empty(); }
  void sleep_until(double time_s);
  /// Runs until something changes. It must not be idle.
  const Stride& advance(double next_arrival_s);

  [[nodiscard]] double now_s() const { return now_s_; }
  /// The conversations whose turn ended with the last stride.
  [[nodiscard]] const std::vector<int>& finished() const { return finished_; }
  [[nodiscard]] const Job& job(int conversation) const { return jobs_[conversation]; }
  [[nodiscard]] int waiting() const { return static_cast<int>(waiting_.size()); }
  [[nodiscard]] int decodes() const { return decodes_; }

 private:
  struct Ticket {
    std::int64_t step;  ///< from which it may be admitted, or at which it ends
    std::int64_t admission;
    int conversation;

    bool operator<(const Ticket& other) const {
      return step != other.step ? step > other.step : admission > other.admission;
    }
  };

  Job& new_job(int conversation, const Script::Turn& turn);
  [[nodiscard]] bool current(const Ticket& ticket) const;
  bool admit(int conversation);
  void preempt_last();
  void read_prompts();
  [[nodiscard]] double steps_until_change();
  [[nodiscard]] double steps_until_pickup(double arrival_s, double step_s) const;
  void take_over(int conversation);
  void start_decoding(int conversation);
  void stop_decoding(Job& job);
  void leave(int conversation);

  const Replica* replica_;
  const Script* script_;
  double slowdown_;
  double pickup_steps_;  ///< beyond the end of the step in which a request arrives
  double tokens_per_step_;
  KvPool pool_;

  std::vector<Job> jobs_;  ///< by conversation
  std::deque<Ticket> waiting_;
  std::vector<Ticket> admitted_;  ///< in order; a ticket stays here and in `endings_` after its job has left
  std::priority_queue<Ticket> endings_;
  std::vector<int> reading_;  ///< all but the last get their first token in this step
  std::vector<int> finished_;
  int running_ = 0;
  int decodes_ = 0;
  double context_tokens_ = 0;  ///< of all the decodes
  std::int64_t admissions_ = 0;
  std::int64_t step_ = 0;
  std::int64_t decode_step_ = 0;  ///< counts only the steps in which no answer stalls
  double tokens_to_come_ = 0;     ///< of all the running requests
  int chunk_tokens_ = 0;          ///< that the last prompt being read gets in each step of this stride
  double now_s_ = 0;
  double decode_step_s_ = 0;      ///< the last that was seen
  double spare_streaming_s_ = 0;  ///< by how much the API server may fall behind before it holds the engine up
  Stride stride_;
};

}  // namespace tokwatt::planner
