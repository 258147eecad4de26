#include "load/server_facts.hpp"

#include <gtest/gtest.h>

#include "load/scripted_transport.hpp"

namespace tokwatt::load {
namespace {

ServerFacts facts_of(const std::string& owner, std::map<std::string, std::string> pages) {
  pages["/v1/models"] = R"({"data":[{"id":"m","owned_by":")" + owner + R"("}]})";
  ScriptedTransport transport([&](const net::HttpRequest& request) {
    return pages.contains(request.target) ? Script{{{0, pages[request.target]}}} : Script{.status = 404};
  });
  return ask_server(transport, {}, "");
}

TEST(ServerFacts, TheMetricsAreFoundWhereTheEngineKeepsThem) {
  const std::string page = "# HELP a\na 1\n";
  EXPECT_EQ(facts_of("vllm", {}).metrics_path, "/metrics");
  EXPECT_EQ(facts_of("tensorrt_llm", {}).metrics_path, "/prometheus/metrics");
  EXPECT_EQ(facts_of("gateway", {{"/metrics", "[]"}, {"/prometheus/metrics", page}}).metrics_path,
            "/prometheus/metrics");
  EXPECT_EQ(facts_of("gateway", {{"/metrics", page}, {"/prometheus/metrics", page}}).metrics_path, "/metrics");
  EXPECT_EQ(facts_of("gateway", {}).metrics_path, "/metrics");
}

TEST(ServerFacts, SglangAnswersOnItsNewRouteOrItsOldOne) {
  for (const char* route : {"/server_info", "/get_server_info"}) {
    const ServerFacts facts = facts_of("sglang", {{route, R"({"version":"0.5.9","context_length":4096})"}});
    EXPECT_EQ(facts.version, "sglang 0.5.9");
    EXPECT_EQ(facts.max_model_len, 4096);
  }
}

}  // namespace
}  // namespace tokwatt::load
