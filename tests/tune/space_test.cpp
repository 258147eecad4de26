#include <gtest/gtest.h>

#include "base/error.hpp"
#include "base/json.hpp"
#include "tune/forecast.hpp"

namespace tokwatt::tune {
namespace {

Space space_of(const std::string& command, const Words& vary) {
  Space space{.serve = split_command("--serve", command)};
  space.varied = varied_from(vary, space.serve);
  return space;
}

TEST(Command, IsSplitAsAShellWouldButNeverRunByOne) {
  EXPECT_EQ(split_command("--serve", "A=1 serve 'a b' \\\n --c \"d;e\"\n"),
            (Words{"env", "A=1", "serve", "a b", "--c", "d;e"}));
  for (const char* text : {"a && b", "a | b", "a > b", "a $(b)", "a `b`", "a 'b", "a $TOKWATT_NOT_SET", " "})
    EXPECT_THROW(split_command("--serve", text), InputError) << text;
}

TEST(Space, AValueTakesThePlaceOfTheCommandsOwn) {
  const Space space =
      space_of("serve --max_num_seqs 8 --kv=auto --eager", {"max-num-seqs=8,16", "--kv=fp8", "eager", "-np=2"});
  EXPECT_EQ(space.variants(), 16);
  EXPECT_EQ(space.applied(space.serve, 0), space.serve);
  EXPECT_EQ(space.applied(space.serve, 15), (Words{"serve", "--max_num_seqs", "16", "--kv=fp8", "-np", "2"}));
  EXPECT_EQ(space.changes(5), "--max-num-seqs 16 without --eager");
}

TEST(Space, AShortFlagIsNoValueButANegativeNumberIs) {
  const Space space = space_of("serve -fa -ngl -1", {"-fa=on", "-ngl=20"});
  EXPECT_EQ(space.applied(space.serve, 3), (Words{"serve", "-fa", "on", "-ngl", "20"}));
}

TEST(Space, RefusesAShellThatWouldSwallowTheFlags) {
  for (const char* command :
       {"sh -c 'serve --n 4'", "docker run image /bin/bash -lc 'serve' name", R"(sh -c 'serve "$@"')"})
    EXPECT_THROW(space_of(command, {"a=1"}), InputError) << command;
  for (const char* command : {R"(sh -c 'serve "$@"' name)", "bash serve.sh -c 2048"})
    EXPECT_EQ(space_of(command, {"a=1"}).variants(), 2) << command;
}

TEST(Space, AValueStaysOneArgument) {
  const Space space = space_of("serve", {R"(config={"a": 1, "b": [2,3]},x y; $(z))"});
  EXPECT_EQ(space.applied(space.serve, 1), (Words{"serve", "--config", R"({"a": 1, "b": [2,3]})"}));
  EXPECT_EQ(space.applied(space.serve, 2), (Words{"serve", "--config", "x y; $(z)"}));
}

TEST(Space, RefusesWhatCannotBeSearched) {
  const std::string many = "=1,2,3,4,5,6,7,8,9,10";
  for (const Words& vary : std::vector<Words>{{"=1"},
                                              {"a="},
                                              {"a=1,,2"},
                                              {"a b=1"},
                                              {"a=1", "--a=2"},
                                              {"n=4"},
                                              {"api-key=x,y"},
                                              {"a" + many, "b" + many, "c" + many}})
    EXPECT_THROW(space_of("serve --n 4", vary), InputError) << vary.front();
  for (const char* text : {"700:300", "300:", "a:b", "0:300", "1:2:3"})
    EXPECT_THROW(limit_range_from(text), InputError) << text;
}

TEST(Space, LimitsSpanTheRangeAndKeepTheOneFound) {
  Space space;
  space.add_limits({300, 500}, 700);
  EXPECT_EQ(space.limits_w.front(), 300);
  EXPECT_EQ(space.limit_w(space.top_limit() - 1), 500);
  EXPECT_EQ(space.limit_w(space.baseline().limit), 700);
  for (int limit = 1; limit < space.top_limit(); ++limit)
    EXPECT_LT(space.limits_w[limit] / space.limits_w[limit - 1], 1.015);
  EXPECT_EQ(space_json(stored_space(space_json(space))), space_json(space));
}

TEST(Forecast, TakesOnlyTheFlagsThatThePlannerModels) {
  const Words command = split_command(
      "--serve",
      "vllm serve --model m --tensor-parallel-size 2 --max-num-seqs=64 --kv-cache-dtype auto --max-model-len 32k");
  EXPECT_EQ(deployment_pairs(command), (Words{"tp=2", "max_num_seqs=64"}));
}

}  // namespace
}  // namespace tokwatt::tune
