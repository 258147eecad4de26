#include "base/json_node.hpp"

#include <gtest/gtest.h>

#include "base/json.hpp"
#include "base/values.hpp"
#include "recording/scratch.hpp"

namespace tokwatt {
namespace {

struct Grid {
  Json json = parse_json(R"({"grid": {"rates": [2, "10", "fast"], "repeats": "2k", "shufle": true}})", "");
  JsonSource source{"study.yaml", &json, {{"/grid/rates/2", 7}}};
  JsonNode node = JsonNode::root_of(source)["grid"];
};

TEST(JsonNode, ARefusalNamesTheFileTheLineAndThePlace) {
  const Grid grid;
  const std::vector<JsonNode> rates = grid.node["rates"].items();
  EXPECT_EQ(rates.at(0).as(number_for, Range{0, 99}), 2);
  EXPECT_EQ(rates.at(1).as(number_for, Range{0, 99}), 10);
  EXPECT_TRUE(refuses<InputError>([&] { rates.at(2).as(number_for, Range{0, 99}); },
                                  "study.yaml, line 7: grid/rates/2: it takes a number from 0 to 99, not 'fast'."));
  EXPECT_TRUE(refuses<InputError>([&] { return grid.node["arms"]["cold"].word(); },
                                  "study.yaml: grid/arms/cold: it needs one value."));
}

TEST(JsonNode, OneValueIsAListOfOneAndAnAbsentOneIsNone) {
  const Grid grid;
  EXPECT_EQ(grid.node["repeats"].words(), std::vector<std::string>{"2k"});
  EXPECT_TRUE(grid.node["arms"].words().empty());
  EXPECT_TRUE(refuses<InputError>([&] { return grid.node.words(); }, "plain values"));
}

TEST(JsonNode, AStrictObjectRefusesAMisspeltKey) {
  const Grid grid;
  StrictObject object(grid.node);
  int repeats = 1;
  bool shuffle = false;
  object.read("repeats", repeats, whole_number_for, Range{1, 1e4});
  object.read("shuffle", shuffle, switch_for);
  EXPECT_TRUE(object["rates"].is_list());
  EXPECT_EQ(repeats, 2000);
  EXPECT_FALSE(shuffle);
  EXPECT_TRUE(refuses<InputError>([&] { object.refuse_other_keys(); },
                                  "grid/shufle: there is no such key here. There are: rates, repeats, shuffle."));
}

TEST(ParseJson, GivesWhatTheLibrarysOwnBuilderGives) {
  for (const char* text : {R"({"b": 1, "a": [[], {}, [-2, 0.5, null]], "b": {"z": true, "": "\u00e9"}})", "7", "[]"})
    EXPECT_EQ(parse_json(text, "the test").dump(), Json::parse(text).dump());
  for (const char* text : {"", "{} 1", R"({"a": 1e999})", R"({"a")"})
    EXPECT_TRUE(refuses<InputError>([&] { parse_json(text, "the test"); }, "the test is not valid JSON")) << text;
}

}  // namespace
}  // namespace tokwatt
