#include "run/spec.hpp"

#include <gtest/gtest.h>

#include <array>
#include <set>

#include "base/json.hpp"
#include "recording/scratch.hpp"
#include "run/fields.hpp"
#include "run/resume.hpp"

namespace tokwatt::run {
namespace {

/// A value that the field takes, and that is not its default.
std::vector<std::string> sample_for(const Field& field) {
  if (field.holds<RunPatch::Switch>()) return {"false"};
  if (field.holds<RunPatch::List>()) return {"-one", "two words"};
  if (field.holds<RunPatch::Number>() || field.holds<RunPatch::Whole>()) return {std::to_string(field.range.high)};
  if (!field.choices.empty()) return {field.choices.back()};
  return {field.flag() == "--url" ? "http://127.0.0.1:9" : "18446744073709551615"};
}

TEST(Fields, EachHasItsOwnNamesAndMember) {
  std::set<std::string> names;
  for (const Field& field : fields()) {
    for (const std::string& name : comma_separated(field.names)) EXPECT_TRUE(names.insert(name).second) << name;
    RunPatch patch;
    field.set(patch, sample_for(field));
    EXPECT_EQ(given_fields(patch), std::vector{&field}) << field.flag();
  }
  EXPECT_EQ(field_named("Random_Input_Len"), field_named("--input-len"));
  EXPECT_EQ(field_named("input"), nullptr);
}

TEST(Patch, EveryFieldComesBackFromARecordingButASecret) {
  for (const Field& field : fields()) {
    RunPatch patch;
    field.set(patch, sample_for(field));
    const std::string stored = stored_patch(patch);
    if (field.is(secret)) {
      EXPECT_EQ(stored, "{\"" + field.flag() + "\":null}");
      EXPECT_TRUE(refuses<InputError>([&] { resumed_patch(stored, {}); }, "Give " + field.flag() + " again"));
    }
    EXPECT_EQ(field.json(resumed_patch(stored, field.is(secret) ? patch : RunPatch())), field.json(patch)) << stored;
  }
}

TEST(Patch, AStoredUrlHasNoCredentialsOrQuery) {
  EXPECT_EQ(
      stored_patch({.url = "http://me:pw@127.0.0.1:9/v1?key=k", .sensors = {{"prometheus:http://me:pw@h:9#a=b"}}}),
      R"({"--sensor":["prometheus:http://h:9#a=b"],"--url":["http://127.0.0.1:9/v1"]})");
}

TEST(Spec, ALaterLayerOutranksAnEarlierEvenWithFalse) {
  const RunPatch protocol{.allow_eos = true, .precision = "2%", .ramp_s = 5, .window_s = 60};
  const RunPatch server{.allow_eos = false, .ramp_s = 7, .cleared = {"--precision"}};
  const RunSpec spec = resolve(std::array{protocol, server, RunPatch{.ramp_s = 0}});
  EXPECT_TRUE(spec.work.workload.ignore_eos);
  EXPECT_FALSE(spec.method.pattern.precision);
  EXPECT_EQ(spec.method.pattern.ramp_s, 0);
  EXPECT_EQ(spec.method.pattern.window_s, 60);
  EXPECT_FALSE(resolve(protocol).work.workload.ignore_eos);
  EXPECT_FALSE(resolve(RunPatch{.ignore_eos = false}).work.workload.ignore_eos);
}

TEST(Spec, TheDefaultsAreThePublishedOnes) {
  const Method method = resolve(RunPatch{.rates = "2, 10"}).method;
  ASSERT_EQ(method.levels.size(), 2U);
  const LevelSpec& level = method.levels.back();
  EXPECT_EQ(std::tuple(level.load.rate, level.ramp_s, level.window_s, level.windows, method.idle_s),
            std::tuple(10, 30, 240, 3, 10));
  EXPECT_FALSE(level.warmup.fixed_s);
}

TEST(Spec, ASwitchThatIsOffConflictsWithNothing) {
  EXPECT_EQ(resolve(RunPatch{.rates = "2", .probe = false}).method.levels.size(), 1U);
  EXPECT_TRUE(refuses<InputError>([] { resolve(RunPatch{.rates = "2", .probe = true}); }, "--probe and --rate"));
}

TEST(Spec, TheRecordedMethodHidesSecretsAndIgnoresTheSite) {
  const RunSpec spec = resolve(RunPatch{.url = "127.0.0.1:9", .extra_body = R"({"api_key": "swordfish", "seed": 3})"});
  EXPECT_EQ(Json::parse(spec.method_json)["load"]["extra_body"], Json({{"api_key", "[hidden]"}, {"seed", 3}}));
  const Segment recorded{.settings_in_force_json = "{\"method\":" + resolve(RunPatch()).method_json + "}"};
  EXPECT_TRUE(changed_method(recorded, resolve(RunPatch{.url = "127.0.0.1:9", .threads = 4}), false).empty());
  EXPECT_EQ(changed_method(recorded, resolve(RunPatch{.prefix_len = "9"}), false),
            std::vector<std::string>{"load/prefix_len was 0, is now 9"});
}

TEST(Resume, NamesEachCircumstanceThatCouldMoveAFigure) {
  const Segment before{
      .model = "m",
      .server_version = "vllm 0.11.0",
      .devices = {{.uuid = "GPU-1", .driver = "580", .power_limit_w = 700}},
      .settings_in_force_json = R"({"max_model_len": 4096, "workload": {"prompt_tokens_per_word": 1}})"};
  EXPECT_TRUE(changed_circumstances(before, before).empty());
  Segment now = before;
  now.server_version = "vllm 0.26.0";
  now.devices[0].power_limit_w = 400;
  now.settings_in_force_json = R"({"max_model_len": 8192, "workload": {"prompt_tokens_per_word": 1.3}})";
  EXPECT_EQ(
      changed_circumstances(before, now),
      (std::vector<std::string>{"server_version was \"vllm 0.11.0\", is now \"vllm 0.26.0\"",
                                "max_model_len was 4096, is now 8192", "GPU-1/power_limit_w was 700.0, is now 400.0",
                                "the server counts prompts differently, as with another tokenizer or chat template"}));
}

}  // namespace
}  // namespace tokwatt::run
