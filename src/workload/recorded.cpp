#include "workload/recorded.hpp"

namespace tokwatt::workload {

TraceConversations::TraceConversations(const std::vector<TraceEntry>& trace) : next_entries(trace.size()) {
  std::vector<std::size_t> conversation_of(trace.size());
  for (int place = 0; place < std::ssize(trace); ++place) {
    const TraceEntry& entry = trace[place];
    if (entry.parent && !entry.branches && next_entries[*entry.parent] == 0) {
      next_entries[*entry.parent] = place;
      ++turns[conversation_of[place] = conversation_of[*entry.parent]];
    } else {
      conversation_of[place] = turns.size();
      first_entries.push_back(place);
      turns.push_back(1);
    }
  }
}

std::size_t leave_out(std::vector<TraceEntry>& trace, const std::vector<bool>& unwanted) {
  struct Fate {
    bool gone = false;
    bool branched = false;
    std::optional<int> stand_in;  ///< the new place of the entry, or of its nearest ancestor that stays
  };
  std::vector<Fate> fates;
  std::vector<TraceEntry> kept;
  for (TraceEntry& entry : trace) {
    const Fate parent = entry.parent ? fates[*entry.parent] : Fate();
    entry.parent = parent.stand_in;
    entry.branches = entry.branches || (parent.gone && parent.branched);
    const bool gone = unwanted[fates.size()] || (parent.gone && !entry.holds_history);
    fates.push_back({gone, entry.branches, gone ? entry.parent : static_cast<int>(kept.size())});
    if (!gone) kept.push_back(std::move(entry));
  }
  trace = std::move(kept);
  return fates.size() - trace.size();
}

}  // namespace tokwatt::workload
