// Prints the J/token of a run or a capture, and then a plan as JSON: example SOURCE
#include <cstdio>

#include "analysis/run.hpp"
#include "planner/api/json_api.hpp"

int main(int count, char** words) {
  if (count != 2) return 2;
  const auto recording = tokwatt::recording::open_recording(words[1]);
  for (const auto& level : tokwatt::analysis::analyze_recording(*recording).levels) {
    if (level.energy && level.energy->j_per_token) std::printf("%.6f J/token\n", level.energy->j_per_token->value);
  }

  const tokwatt::planner::JsonApi planner;
  std::puts(
      planner.answer(R"({"op": "plan", "model": "llama-3.1-70b", "gpu": "h100-sxm", "gpus": 4, "tp": 4})").c_str());
}
