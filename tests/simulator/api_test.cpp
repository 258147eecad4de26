#include <gtest/gtest.h>

#include "base/json.hpp"
#include "net/fetch.hpp"
#include "sensors/server_metrics.hpp"
#include "simulator/image.hpp"
#include "simulator/world.hpp"

namespace tokwatt::simulator {
namespace {

// Headers alone: a PNG of 640 x 480, and a JPEG of 1024 x 768 whose frame follows a JFIF segment.
constexpr const char* png_url = "data:image/png;base64,iVBORw0KGgoAAAANSUhEUgAAAoAAAAHgCAIAAAA=";
constexpr const char* jpeg_url = "data:image/jpeg;base64,/9j/4AAQSkZJRgABAQAAAQABAAD/wAARCAMABAAD";

std::string some_words(int count) {
  std::string text;
  for (int word = 0; word < count; ++word) text += " word" + std::to_string(word);
  return text;
}

Json message(const char* role, const Json& content) { return {{"role", role}, {"content", content}}; }

struct Client {
  explicit Client(const EngineSpec& spec = {}) : world(spec, {}, 1, 0) {}

  net::Fetched send(const std::string& route, const Json& body) {
    return net::fetch(world, {.method = "POST", .target = route, .body = body.dump()}, 600, 1 << 24);
  }
  Json post(const std::string& route, const Json& body) { return Json::parse(send(route, body).body); }
  Json complete(const std::string& prompt, int tokens) {
    return post("/v1/completions", {{"prompt", prompt}, {"max_tokens", tokens}});
  }
  Json show(const char* url) {
    const Json parts = {{{"type", "image_url"}, {"image_url", {{"url", url}}}}, {{"type", "text"}, {"text", "Why?"}}};
    return post("/v1/chat/completions", {{"messages", Json::array({message("user", parts)})}, {"max_tokens", 1}});
  }
  /// The text of a streamed chat answer.
  std::string stream(const Json& messages, int tokens) {
    const std::string events =
        send("/v1/chat/completions", {{"messages", messages}, {"max_tokens", tokens}, {"stream", true}}).body;
    std::string text;
    for (std::size_t at = 0; events.compare(at, 12, "data: [DONE]") != 0; at = events.find("\n\n", at) + 2) {
      const Json event = Json::parse(events.substr(at + 6, events.find("\n\n", at) - at - 6));
      text += event.at("choices").at(0).at("delta").at("content").get<std::string>();
    }
    return text;
  }
  double metric(const std::string& name) {
    std::map<std::string, double> values;
    for (const ServerMetric& one : sensors::server_metrics(world.server().metrics(), 0)) values[one.name] = one.value;
    return values.at(name);
  }

  World world;
};

int cached_in(const Json& answer) { return answer.at("usage").at("prompt_tokens_details").at("cached_tokens"); }

TEST(SimulatedApi, AnAnswerSentBackInAPromptIsCachedButForItsLastToken) {
  Client client;
  const Json first = client.complete(some_words(100), 60);
  EXPECT_EQ(cached_in(first), 0);
  const Json second = client.complete(some_words(100) + first["choices"][0]["text"].get<std::string>() + " and so", 1);
  EXPECT_EQ(second["usage"]["prompt_tokens"], 162);
  EXPECT_EQ(cached_in(second), 144);
  EXPECT_EQ(client.metric("prefix_cache_queries_total"), 262);
  EXPECT_EQ(client.metric("prefix_cache_hits_total"), 144);
}

TEST(SimulatedApi, AStreamedChatAnswerIsCachedAndAnotherAnswerIsNot) {
  Client client({.tokens_per_word = 2});
  const Json question = message("user", some_words(50));
  const std::string answer = client.stream(Json::array({question}), 61);
  EXPECT_NE(client.stream(Json::array({question}), 61), answer);
  const auto follow = [&](const std::string& said) {
    return client.post("/v1/chat/completions",
                       {{"messages", {question, message("assistant", said), message("user", "And?")}}});
  };
  EXPECT_EQ(cached_in(follow(answer)), 160);
  EXPECT_EQ(cached_in(follow("Well" + answer)), 96);
}

TEST(SimulatedApi, TheCacheAndItsUsageDetailCanEachBeOff) {
  Client uncached({.prefix_caching = false});
  Client untold({.reports_cached_tokens = false});
  for (Client* client : {&uncached, &untold}) client->complete(some_words(100), 1);
  EXPECT_EQ(cached_in(uncached.complete(some_words(100), 1)), 0);
  EXPECT_FALSE(untold.complete(some_words(100), 1)["usage"].contains("prompt_tokens_details"));
  EXPECT_EQ(untold.metric("prefix_cache_hits_total"), 96);
}

TEST(SimulatedApi, APreemptedAnswerArrivesWhole) {
  Client client({.kv_blocks = 20});
  struct Ignored final : net::ResponseHandler {
    void on_status(int) override {}
    void on_body(std::string_view, double) override {}
    void on_end(double) override {}
    void on_failure(const net::Failure&, double) override {}
  } ignored;
  client.world.send({.method = "POST", .target = "/v1/completions", .body = R"({"prompt":"a","max_tokens":300})"},
                    ignored);
  EXPECT_EQ(client.stream(Json::array({message("user", "b")}), 300).size(), 300U * 4);
  EXPECT_EQ(client.metric("preemptions_total"), 1);
  EXPECT_EQ(client.metric("generation_tokens_total"), 600);
  EXPECT_EQ(client.metric("prefix_cache_hits_total"), 0);
}

TEST(SimulatedApi, RefusesWhatTheContextOrThePoolCannotHold) {
  for (const EngineSpec& spec : {EngineSpec{.max_model_len = 160}, EngineSpec{.kv_blocks = 10}}) {
    Client client(spec);
    EXPECT_EQ(client.complete(some_words(100), 60)["usage"]["total_tokens"], 160);
    const Json error = client.complete(some_words(100), 61)["error"];
    EXPECT_EQ(error["code"], 400);
    EXPECT_TRUE(error["message"].get<std::string>().starts_with("This model's maximum context length is 160 tokens."));
  }
}

TEST(SimulatedApi, EmbeddingsCostOnlyTheirPrefill) {
  Client client;
  const Json list = client.post("/v1/embeddings", {{"input", {some_words(1000), "two words"}}});
  EXPECT_EQ(list["usage"]["prompt_tokens"], 1002);
  EXPECT_EQ(list["data"].at(1)["embedding"].size(), 8U);
  EXPECT_NEAR(client.world.gpu().now_s(), 5.8e-3 + 1002 * 24e-6, 2e-3);
  EXPECT_EQ(client.metric("generation_tokens_total"), 0);
  const Json one = client.post("/v1/embeddings", {{"input", "two words"}, {"encoding_format", "base64"}});
  EXPECT_EQ(one["data"].at(0)["embedding"].get<std::string>().size(), 44U);
  EXPECT_EQ(client.post("/v1/embeddings", {{"input", {1, 2, 3}}})["data"].size(), 1U);
  EXPECT_EQ(client.send("/v1/embeddings", {{"input", Json::array()}}).status, 400);
}

TEST(SimulatedApi, ImagesAreCountedFromTheirHeadersAndEncodedOnce) {
  Client client;
  EXPECT_EQ(client.show(png_url)["usage"]["prompt_tokens"], 23 * 17 + 3);
  EXPECT_NEAR(client.world.gpu().now_s(), 5.8e-3 + 394 * 24e-6 + 391 * 10e-6, 1e-3);
  EXPECT_EQ(cached_in(client.show(png_url)), 384);
  const Json jpeg = client.show(jpeg_url);
  EXPECT_EQ(jpeg["usage"]["prompt_tokens"], 37 * 27 + 3);
  EXPECT_EQ(cached_in(jpeg), 0);
  for (const char* bad : {"cat.png", "data:image/png;base64,", "data:image/jpeg;base64,/9j/4AAQ"}) {
    EXPECT_EQ(client.show(bad)["error"]["code"], 400) << bad;
  }
}

TEST(SimulatedApi, TinyAndHugeImagesAreScaled) {
  EXPECT_EQ(image_tokens({10, 10}), 4);
  EXPECT_EQ(image_tokens({8000, 6000}), 147 * 110);
}

TEST(SimulatedApi, ToolsCountAsPromptTokens) {
  const Json tools = Json::parse(R"([{"type": "function", "function": {"name": "now"}}])");
  const Json body = {{"messages", Json::array({message("user", "When?")})}, {"tools", tools}};
  EXPECT_EQ(Client().post("/v1/chat/completions", body)["usage"]["prompt_tokens"], 12);
}

}  // namespace
}  // namespace tokwatt::simulator
