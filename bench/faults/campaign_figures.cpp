// The fault campaign's figures. With a first seed as its argument, it runs other seeds than those of docs/verdict.md.
#include <algorithm>
#include <cstdio>
#include <map>
#include <string>

#include "base/format.hpp"
#include "faults/campaign.hpp"

namespace tokwatt::faults {
namespace {

// The conditions were developed on seeds below 40,000.
constexpr std::uint64_t reported_seed = 40'000;
constexpr int rounds = 208;
constexpr int faults_per_round = 5;
constexpr int side_runs = 40;
constexpr std::string_view row = "{:<48}{:>6}{:>7}{:>5}{:>12}{:>8}{:>9}{:>13}";
constexpr double steady_s = 10'000;
constexpr double least_valid_share = 0.97;

struct Tally {
  int runs = 0;
  int valid = 0;
  int off = 0;
  int off_and_valid = 0;
  int misses = 0;
  int unlucky = 0;
  int seen_misses = 0;

  void add(const Run& run) {
    ++runs;
    valid += run.result.valid() ? 1 : 0;
    const bool is_off = run.published && run.published->is_off();
    off += is_off ? 1 : 0;
    off_and_valid += is_off && run.result.valid() ? 1 : 0;
    seen_misses += run.is_seen_miss() ? 1 : 0;
    misses += run.is_miss() ? 1 : 0;
    unlucky += run.result.valid() && run.unlucky ? 1 : 0;
  }

  void print(const std::string& name) const {
    std::puts(formatted(row, name, runs, valid, off, off_and_valid, misses, unlucky, seen_misses).c_str());
  }
};

void print_if_notable(const Run& run) {
  const auto print = [&](const char* label) { std::puts(formatted("{}: {}", label, run.story()).c_str()); };
  if (run.is_miss()) print("MISSED");
  if (run.is_seen_miss()) print("seen missed");
  if (run.unlucky && run.result.valid()) print("unlucky");
  if (run.fault.kind == Kind::none && !run.result.valid()) print("refused");
}

/// The runs that the targets leave out, since their outcome is known and is no fault of the conditions.
void print_side_runs(Campaign& campaign, std::uint64_t first_seed) {
  Tally lasting;
  Tally few_arrivals;
  for (std::uint64_t seed = first_seed; seed < first_seed + side_runs; ++seed) {
    lasting.add(campaign.with_lasting_fault(seed));
    few_arrivals.add(campaign.with_fault(draw_setting(job_of_few_arrivals(), seed), {}));
  }
  lasting.print("Apart: a change that is there all along");
  few_arrivals.print("Apart: no fault, " + job_of_few_arrivals().name);
}

int run_campaign(std::uint64_t first_seed) {
  Campaign campaign(steady_s);
  Tally fault_free;
  Tally faulty;
  std::map<Kind, Tally> by_kind;
  std::map<std::string_view, Tally> by_group;
  for (std::uint64_t seed = first_seed; seed < first_seed + rounds; ++seed) {
    for (const Run& run : campaign.round(seed, faults_per_round)) {
      print_if_notable(run);
      (run.fault.kind == Kind::none ? fault_free : faulty).add(run);
      if (run.fault.kind == Kind::none) continue;
      by_kind[run.fault.kind].add(run);
      by_group[std::ranges::find(kinds, run.fault.kind, &KindInfo::kind)->group].add(run);
    }
  }
  std::puts(
      formatted(row, "SIMULATED", "runs", "valid", "off", "off, valid", "missed", "unlucky", "seen missed").c_str());
  for (const KindInfo& info : kinds) by_kind[info.kind].print(formatted("  {}: {}", info.group, info.name));
  for (const auto& [group, tally] : by_group) tally.print(formatted("Faults of the {}", group));
  faulty.print("All faults");
  fault_free.print("No fault");
  print_side_runs(campaign, first_seed);
  return faulty.misses + fault_free.misses == 0 && fault_free.valid >= least_valid_share * fault_free.runs ? 0 : 1;
}

}  // namespace
}  // namespace tokwatt::faults

int main(int argc, char** argv) {
  return tokwatt::faults::run_campaign(argc > 1 ? std::stoull(argv[1]) : tokwatt::faults::reported_seed);
}
