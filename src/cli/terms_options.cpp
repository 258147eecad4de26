#include "cli/terms_options.hpp"

#include "run/targets.hpp"

namespace tokwatt::cli {
namespace {

class RecordingOnOtherTerms final : public recording::Recording {
 public:
  RecordingOnOtherTerms(std::unique_ptr<Recording> source, RunInfo info)
      : source_(std::move(source)), info_(std::move(info)) {}

  [[nodiscard]] const RunInfo& info() const override { return info_; }
  [[nodiscard]] const std::vector<Level>& levels() const override { return source_->levels(); }
  [[nodiscard]] std::vector<Event> events() const override { return source_->events(); }
  [[nodiscard]] std::vector<Warning> warnings() const override { return source_->warnings(); }
  [[nodiscard]] LevelData read(const Level& level) const override { return source_->read(level); }

 private:
  std::unique_ptr<Recording> source_;
  RunInfo info_;
};

void add_in_place_of_recorded(Command& command, run::RunPatch& patch, std::initializer_list<const char*> flags) {
  for (const char* flag : flags) command.field(*run::field_named(flag), patch);
}

}  // namespace

void TermsOptions::add_targets_to(Command& command) {
  add_in_place_of_recorded(command, given, {"--goodput", "--attainment"});
}

void TermsOptions::add_prices_to(Command& command) {
  add_in_place_of_recorded(command, given, {"--price-per-kwh", "--co2-g-per-kwh"});
}

std::unique_ptr<recording::Recording> TermsOptions::applied_to(std::unique_ptr<recording::Recording> source) const {
  RunInfo info = source->info();
  if (given.price_per_kwh) info.price_per_kwh = given.price_per_kwh;
  if (given.co2_g_per_kwh) info.co2_g_per_kwh = given.co2_g_per_kwh;
  const Targets asked = run::targets_from(given.goodput.value_or(std::vector<std::string>()),
                                          given.attainment.value_or(run::field_named("--attainment")->usual));
  const double attainment = given.attainment ? asked.attainment : info.targets.attainment;
  if (given.goodput) info.targets = asked;
  info.targets.attainment = attainment;
  return std::make_unique<RecordingOnOtherTerms>(std::move(source), std::move(info));
}

}  // namespace tokwatt::cli
