#include <gtest/gtest.h>

#include "base/json.hpp"
#include "load/request_writer.hpp"
#include "replay/read_text.hpp"

namespace tokwatt::replay {
namespace {

const Options chat{.api = load::Api::chat};
const std::string question = R"("messages": [{"role": "user", "content": "Which trains?"}])";

/// The body that a file's first record becomes, with `tag` in front of its words.
Json sent_for(const std::string& record, const Options& options = chat, const std::string& tag = "") {
  const workload::DatasetPrompt prompt = dataset_in(record, options).prompts.at(0);
  const load::RequestWriter writer({}, {.api = options.api, .model = "m"});
  const load::History history = writer.begin({prompt.json.empty() ? tag + prompt.text : tag, &prompt});
  return Json::parse(writer.write(history, prompt.output_tokens.value_or(256)).body);
}

TEST(Dataset, ShareGptGivesEveryQuestionAndItsAnswersSize) {
  const std::string file = R"([{"id": 1, "conversations": [{"from": "system", "value": "s"},
      {"from": "Human", "value": "a \"}\"\n"}, {"from": "gpt", "value": "12345678"},
      {"from": "user", "value": "b"}, {"from": "bard", "value": "123"}]},
      {"conversations": []}, {"conversations": [{"from": "human", "value": "alone"}]}])";
  const Contents all = dataset_in(file);
  ASSERT_EQ(all.prompts.size(), 1U);
  EXPECT_EQ(all.prompts[0].text, R"(s\n\na \"}\"\n)");
  EXPECT_EQ(all.prompts[0].answer_bytes, 8);
  ASSERT_EQ(all.prompts[0].later_turns.size(), 1U);
  EXPECT_EQ(all.prompts[0].later_turns[0].text, "b");
  EXPECT_EQ(all.prompts[0].later_turns[0].answer_bytes, 3);
  EXPECT_EQ(told(all),
            "requests_left_out: 2 of the 4 requests in file have no prompt or no answer, and are left out.\n");

  const Contents first = dataset_in(file, {.first_question_only = true});
  EXPECT_EQ(first.prompts.at(0).text, R"(a \"}\"\n)");
  EXPECT_TRUE(first.prompts[0].later_turns.empty());
  EXPECT_SAYS(told(first), "system messages, later turns");
}

TEST(Dataset, TurnsAndSessionsAreConversations) {
  for (const char* file :
       {R"({"turns": ["a", "b"]})",
        R"({"conversations": [{"from": "Ann", "value": "a"}, {"from": "Bo", "value": "c"}, {"value": "b"}]})",
        R"({"session_id": "s", "turns": [{"text": "a"}, {"text": "b"}]})",
        R"({"session_id": 7, "text": "a"} {"session_id": 8, "text": "c"} {"session_id": 7, "text": "b"})"}) {
    const Contents contents = dataset_in(file);
    EXPECT_EQ(contents.prompts.at(0).text, "a") << file;
    EXPECT_EQ(contents.prompts[0].later_turns.at(0).text, "b") << file;
    EXPECT_EQ(told(contents), "") << file;
  }
  EXPECT_EQ(dataset_in(R"({"turns": ["a", {"text": "b", "delay": 1500}]})").prompts[0].later_turns[0].think_s, 1.5);
}

TEST(Dataset, JsonLinesReadAsWindowsSavesThem) {
  const Contents contents = dataset_in(
      "\xEF\xBB\xBF{\"prompt\": \"a\", \"output_tokens\": 7}\r\n\r\n{" + question + "}\r\n{\"prompt\": \"cut", chat);
  ASSERT_EQ(contents.prompts.size(), 2U);
  EXPECT_EQ(contents.prompts[0].output_tokens, 7);
  EXPECT_EQ(contents.prompts[1].text, "Which trains?");
  EXPECT_EQ(told(contents), "cut_off: file, line 4: the last record is cut off, and is left out.\n");
}

TEST(Dataset, AFaultIsGivenWithItsLine) {
  for (const std::string& second :
       std::vector<std::string>{R"({"question": "a"})", R"({"prompt": "a", "max_tokens": -1})", R"({"prompt": a})",
                                "plain text", "{\"prompt\": \"a\"\n{\"prompt\": \"b\"}\n{\"prompt\": \"c\"}",
                                std::string(1000, '['), "{\"a\":" + std::string(1000, '[') + "}",
                                R"({"prompt": ["a", "b"]})", R"({"messages": [{"content": "a"}]})"}) {
    EXPECT_SAYS(refusal_of([&] { dataset_in("{\"prompt\": \"a\"}\n" + second + "\n"); }), "file, line 2: ") << second;
  }
}

TEST(Dataset, ALoggedRequestGoesWhole) {
  const Json logged = Json::parse(R"({"temperature": 0.2, "tool_choice": "auto", "stop": ["END"],
      "tools": [{"type": "function", "function": {"name": "timetable", "parameters": {"type": "object"}}}],
      "messages": [{"role": "system", "content": [{"type": "text", "text": "Be brief."}]},
        {"role": "user", "name": "a", "content": [{"type": "text", "text": "Which?"},
          {"type": "image_url", "image_url": {"url": "data:image/png;base64,AAAA", "detail": "low"}}]},
        {"role": "assistant", "content": null, "tool_calls": [{"id": "1", "function": {"name": "timetable"}}]},
        {"role": "tool", "tool_call_id": "1", "content": "9:05"}]})");
  const Json batch = {{"custom_id", "a"}, {"method", "POST"}, {"url", "/v1/chat/completions"}, {"body", logged}};
  for (const Json& record : {logged, batch, Json{{"request", logged.dump()}}, Json{{"payload", logged}}}) {
    const Json sent = sent_for(record.dump());
    for (const auto& field : logged.items()) EXPECT_EQ(sent.value(field.key(), Json()), field.value()) << record;
    EXPECT_EQ(told(dataset_in(record.dump(), chat)), "");
  }
}

TEST(Dataset, TheTagGoesInFrontOfWhateverComesFirst) {
  const auto tagged = [](const std::string& content) {
    return sent_for(R"({"messages": [{"role": "system", "content": )" + content + "}]}", chat,
                    "T ")["messages"][0]["content"];
  };
  EXPECT_EQ(tagged(R"("a")"), "T a");
  EXPECT_EQ(tagged(R"([{"type": "text", "text": "a"}])"), Json::parse(R"([{"type": "text", "text": "T a"}])"));
  EXPECT_EQ(tagged(R"([{"type": "input_audio"}])"),
            Json::parse(R"([{"type": "text", "text": "T "}, {"type": "input_audio"}])"));
}

TEST(Dataset, EachSpellingOfTheLimitIsRead) {
  for (const char* name : {"max_tokens", "max_completion_tokens", "max_output_tokens", "max_new_tokens", "n_predict",
                           "output_tokens", "output_len", "output_length"}) {
    const Json sent = sent_for("{" + question + ", \"" + name + "\": 9}");
    EXPECT_EQ(sent["max_tokens"], 9) << name;
    EXPECT_EQ(sent.size(), 6U) << sent;
  }
  const std::string answered = "{" + question + R"(, "max_tokens": 4096, "usage": {"completion_tokens": 31}})";
  EXPECT_EQ(sent_for(answered)["max_tokens"], 31);
  EXPECT_SAYS(told(dataset_in(answered, chat)), "`max_tokens`");
  EXPECT_EQ(sent_for("{" + question + R"(, "max_tokens": null, "max_completion_tokens": 9})")["max_tokens"], 9);
}

TEST(Dataset, WhatIsNotSentIsNamed) {
  const std::string record = R"({"prompt": "a", "image": "cat.png", "tools": [{}], "n": 2, "rating": 5, "timestamp": 1,
      "top_p": 0.5, "api_key": "sk-private", "delay": 9})";
  const Options options{.fields_set = {"top_p"}};
  const std::string warnings = told(dataset_in(record, options));
  for (const char* name : {"`image`", "`tools`", "`n`", "`rating`", "`timestamp`", "`top_p`", "`api_key`", "`delay`"})
    EXPECT_SAYS(warnings, name);
  EXPECT_EQ(sent_for(record, options).size(), 6U);
  const std::string body =
      R"({"headers": {"Authorization": "sk-private"}, "body": {"prompt": "a", "api_key": "sk-private"}})";
  EXPECT_EQ((sent_for(body, {}).dump() + told(dataset_in(body))).find("sk-private"), std::string::npos);
}

TEST(Dataset, AForcedFormatGoesWithoutIgnoreEos) {
  const std::string record = "{" + question + R"(, "response_format": {"type": "json_object"}})";
  EXPECT_EQ(sent_for(record)["response_format"]["type"], "json_object");
  EXPECT_FALSE(sent_for(record).contains("ignore_eos"));
  EXPECT_TRUE(dataset_in(record, chat).some_answers_end_early);
  EXPECT_EQ(sent_for("{" + question + R"(, "response_format": {"type": "text"}})")["ignore_eos"], true);
}

TEST(Dataset, AFileOfAnotherKindIsToldWhereItBelongs) {
  for (const auto& [record, hint] : std::vector<std::pair<std::string, std::string>>{
           {R"({"url": "/v1/chat/completions", "body": {)" + question + "}}", "--api chat"},
           {R"({"url": "/v1/embeddings", "body": {"input": "a"}})", "--api embeddings"},
           {R"({"url": "/v1/responses", "body": {"input": "a"}})", "/responses"},
           {R"({"input": "a"})", "--api embeddings"},
           {R"({"timestamp": 0, "input_length": 5})", "--trace"},
           {R"({"messages": [{"role": "system", "content": "a"}, {"role": "user", "content": "b"}]})", "--api chat"}}) {
    const std::string& text = record;
    EXPECT_SAYS(refusal_of([&] { dataset_in(text); }), hint);
  }
}

TEST(Dataset, TextsToEmbedGoAloneOrAsABatch) {
  const Options embed{.api = load::Api::embeddings};
  EXPECT_EQ(sent_for(R"({"text": "a"})", embed, "T "), Json::parse(R"({"model": "m", "input": "T a"})"));
  const std::string batch = R"({"input": ["aaaa", "bb", [1]], "dimensions": 8})";
  EXPECT_EQ(sent_for(batch, embed, "T "),
            Json::parse(R"({"model": "m", "dimensions": 8, "input": ["T aaaa", "T bb", [1]]})"));
  EXPECT_EQ(dataset_in(batch, embed).prompts[0].bytes(), 4);
}

}  // namespace
}  // namespace tokwatt::replay
