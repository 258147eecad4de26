#include "base/terminal_text.hpp"

#include <gtest/gtest.h>

#include "base/format.hpp"
#include "base/json.hpp"

namespace tokwatt {
namespace {

/// As JSON writes them: the source itself must hold none.
std::string from_escapes(const std::string& escaped) { return parse_json('"' + escaped + '"', "the test"); }

TEST(TerminalText, WhatSteersATerminalBecomesASpace) {
  for (const std::string code :
       {"001b", "000a", "007f", "0085", "009b", "009d", "061c", "200f", "2028", "202e", "2066"}) {
    EXPECT_EQ(printable(from_escapes("a\\u" + code + "b")), "a b") << code;
  }
  EXPECT_EQ(without_controls("a\r\nb\x1b", "\n"), "a \nb ");
}

TEST(TerminalText, BytesThatAreNotUtf8BecomeQuestionMarks) {
  EXPECT_EQ(printable("a\x9bz"), "a?z");
  EXPECT_EQ(printable("\xc0\x9b \xe0\x82\x9b"), "?? ???");  // ESC and CSI, spelled too long
  EXPECT_EQ(printable("\xed\xa0\x80 \xf4\x90\x80\x80 \xff \xe2\x82"), "??? ???? ? ??");
  EXPECT_EQ(printable(std::string(20, '\x9b'), 8), "?????...");
}

TEST(TerminalText, OtherScriptsAreLeftAlone) {
  const std::string text = "Größe ě 模型 نموذج 🔋";
  EXPECT_EQ(printable(text), text);
  EXPECT_EQ(printable("a🔋", 4), "a...");
}

TEST(TerminalText, JsonKeepsItsValue) {
  const Json value = {{"model", from_escapes(R"(m\u009b\u202e\u001b\\\u007fě)")}};
  const std::string text = with_controls_escaped(json_text(value));
  EXPECT_EQ(text, without_controls(text, "\n"));
  EXPECT_EQ(parse_json(text, "the test"), value);
}

}  // namespace
}  // namespace tokwatt
