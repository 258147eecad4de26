#include <gtest/gtest.h>

#include "base/format.hpp"
#include "load/scripted_transport.hpp"

namespace tokwatt::load {
namespace {

const Workload embedding{.spec = {.input = Lengths::fixed(8), .output = Lengths::fixed(0)}, .api = Api::embeddings};

/// The body comes a few bytes at a time, and ends after a second.
Request embedded(const std::string& body, int status = 200) {
  Script script{.status = status};
  for (std::size_t at = 0; at < body.size(); at += 7) script.reads.emplace_back(1, body.substr(at, 7));
  ScriptedTransport transport(script);
  return run(transport, embedding, {.concurrency = 1, .request_count = 1}, 2).requests.at(0);
}

TEST(Embeddings, AListOfVectorsIsASuccessWithNoToken) {
  for (const char* vector : {"[0.5,-1e-3]", "[\n -0.5,\n 2\n]", R"("AAAA")", "[[1,2],[3,4]]"}) {
    const std::string item = std::string(R"({"embedding":)") + vector + "}";
    const Request request = embedded(
        formatted(R"({{"model":"a[1","data":[{0},{0}],"usage":{{"prompt_tokens":17,"total_tokens":17}}}})", item));
    EXPECT_EQ(request.outcome, Outcome::ok) << vector << request.error;
    EXPECT_EQ(request.input_tokens, 17);
    EXPECT_EQ(request.output_tokens, 0);
    EXPECT_EQ(request.done_s, 1);
    EXPECT_FALSE(request.first_token_s);
  }
}

TEST(Embeddings, AnythingElseIsNoSuccess) {
  EXPECT_EQ(embedded(R"({"data":[]})").outcome, Outcome::empty);
  for (const char* body :
       {"", "<html>", R"({"data":[{"embedding":[0.5,)", R"({"data":[{"embedding":[]}]})", R"({"data":[{"id":"m"}]})"})
    EXPECT_EQ(embedded(body).outcome, Outcome::failed) << body;
  EXPECT_EQ(embedded(R"({"error":{"message":"no pooling"}})").error,
            "the answer is not a list of embeddings: no pooling");
  EXPECT_EQ(embedded(R"({"error":{"message":"too long"}})", 400).error, "HTTP 400: too long");
}

TEST(Embeddings, ALongQueueIsNoStallWhileOthersAreAnswered) {
  double wait_s = 0;
  ScriptedTransport transport(
      [&](const net::HttpRequest&) { return Script{{{wait_s += 50, R"({"data":[{"embedding":[1]}]})"}}}; });
  for (const auto& [id, request] : run(transport, embedding, {.concurrency = 5, .request_count = 5}, 300).requests)
    EXPECT_EQ(request.outcome, Outcome::ok) << id;
}

}  // namespace
}  // namespace tokwatt::load
