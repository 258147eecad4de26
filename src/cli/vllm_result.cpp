#include "cli/vllm_result.hpp"

#include <array>
#include <ctime>

#include "base/files.hpp"
#include "base/format.hpp"
#include "base/json.hpp"
#include "cli/output.hpp"

namespace tokwatt::cli {
namespace {

namespace fs = std::filesystem;

std::string local_date() {
  const std::time_t now = std::time(nullptr);
  std::array<char, 32> text{};
  std::strftime(text.data(), text.size(), "%Y%m%d-%H%M%S", std::localtime(&now));
  return text.data();
}

/// As vLLM names it, so that scripts which gather its results find this one too.
std::string usual_name(const Json& saved) {
  const std::string model = saved["model_id"];
  const Json& rate = saved["request_rate"];
  const Json& cap = saved["max_concurrency"];
  return formatted("{}-{}qps{}-{}-{}.json", saved[saved["label"].is_null() ? "backend" : "label"].get<std::string>(),
                   rate.is_number() ? json_text(rate) : "inf", cap.is_null() ? "" : "-concurrency" + json_text(cap),
                   printable(model.substr(model.rfind('/') + 1), 100), saved["date"].get<std::string>());
}

}  // namespace

void VllmResultFiles::add_to(Command& command) {
  command.group("vllm bench serve's result file")
      .flag("--save-result", save_, "Write one for each level")
      .flag("--append-result", append_, "Add them to the file's end, one a line")
      .flag("--save-detailed", choices_.detailed,
            "With each request's lengths, times and error; its itls are sorted and rounded to 1 %, and no text is kept")
      .option("--result-dir", folder_, "Where to write")
      .option("--result-filename", name_, "One file for all levels (default: one each, named as vLLM does)")
      .option("--label", choices_.label, "Begins the file's name, and is kept in it")
      .option("--metadata", metadata_, "KEY=VALUE pairs to keep in it")
      .option("--percentile-metrics", metrics_, "Which of ttft, tpot, itl and e2el it holds")
      .option("--metric-percentiles", percentiles_, "Which percentiles of them");
  overwrite_.add_to(command);
}

void VllmResultFiles::check() {
  if (save_ && !append_ && name_) overwrite_.check(fs::path(folder_) / *name_, vllm_result_output);
  choices_.metrics = comma_separated(metrics_);
  for (const std::string& metric : choices_.metrics) {
    if (metric != "ttft" && metric != "tpot" && metric != "itl" && metric != "e2el") {
      throw InputError(formatted("--percentile-metrics takes ttft, tpot, itl and e2el, not '{}'.", printable(metric)));
    }
  }
  for (const std::string& word : comma_separated(percentiles_)) {
    choices_.percentiles.push_back(number_for("--metric-percentiles", word, {0, 100}));
  }
  for (const std::string& pair : metadata_) {
    const std::size_t equals = pair.find('=');
    if (equals == 0 || equals == std::string::npos) {
      throw InputError(formatted("--metadata takes KEY=VALUE, not '{}'.", printable(pair)));
    }
    choices_.metadata.emplace_back(pair.substr(0, equals), pair.substr(equals + 1));
  }
}

void VllmResultFiles::save(const recording::Recording& recording, const analysis::RunResult& result, bool quiet) const {
  if (!save_ && !append_) return;
  const std::string date = local_date();
  std::map<fs::path, std::string> files;
  for (const analysis::LevelResult& level : result.levels) {
    if (level.level.windows.empty()) continue;
    const Json saved = report::vllm_json(result.info, level, recording.read(level.level), choices_, date);
    const auto [file, is_new] = files.try_emplace(fs::path(folder_) / name_.value_or(usual_name(saved)));
    std::string& text = file->second;
    if (is_new && append_ && fs::is_regular_file(file->first)) text = read_file(file->first, 2048 * mebibyte);
    if (!text.empty() && !text.ends_with('\n')) text += '\n';
    text += json_text(saved, -1) + "\n";
  }
  for (const auto& [path, text] : files) {
    write_file(path, text);
    if (!quiet) print_note(formatted("Saved {}", printable(path.string())));
  }
}

}  // namespace tokwatt::cli
