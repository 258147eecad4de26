#include <gtest/gtest.h>
#include <unistd.h>

#include <algorithm>

#include <atomic>
#include <fstream>
#include <thread>

#include "base/error.hpp"
#include "net/fetch.hpp"
#include "net/http_parser.hpp"
#include "net/http_server.hpp"
#include "net/http_transport.hpp"

namespace tokwatt::net {
namespace {

TEST(Url, KeepsSecretsOutOfWhatIsShown) {
  const Url url = parse_url("HTTPS://me:p%40ss@[::1]:8443/pre/fix/?key=abc#top");
  EXPECT_EQ(url.shown(), "https://[::1]:8443/pre/fix");
  EXPECT_EQ(url.host, "::1");
  EXPECT_EQ(url.basic_authorization(), "Basic bWU6cEBzcw==");
  EXPECT_EQ(url.target("/v1/models"), "/pre/fix/v1/models?key=abc");
  EXPECT_EQ(parse_url("gpu-7:8000").shown(), "http://gpu-7:8000");
  EXPECT_EQ(parse_url("https://example.org").port, 443);
  EXPECT_EQ(parse_url("http://example.org/").target(), "/");
}

TEST(Url, RefusesWhatIsNotOne) {
  for (const char* bad : {"", "http://", "ftp://a", "http://a:0", "http://a:65536", "http://a:8o", "http://[::1",
                          "http://a/b\r\nc: d", "::1"}) {
    EXPECT_THROW(parse_url(bad), InputError) << bad;
  }
}

struct Heard final : HttpParser::Listener, ResponseHandler {
  void on_status(int code) override { status = code; }
  void on_body(std::string_view bytes) override { body += bytes; }
  void on_body(std::string_view bytes, double time_s) override {
    body += bytes;
    body_s = time_s;
  }
  void on_end(double) override { ended = true; }
  void on_failure(const Failure& failure, double) override { ADD_FAILURE() << failure.message; }
  bool can_wait() override { return patient; }

  bool patient = false;
  int status = 0;
  std::string body;
  double body_s = 0;
  bool ended = false;
};

TEST(HttpParser, ReadsEachKindOfBodyAByteAtATime) {
  for (const std::string_view wire :
       {"HTTP/1.1 200 OK\r\nContent-Length: 5\r\n\r\nhello", "HTTP/1.0 200 OK\r\n\r\nhello",
        "HTTP/1.1 100 Continue\r\n\r\nHTTP/1.1 200 OK\r\nTransfer-Encoding: "
        "chunked\r\n\r\n2\r\nhe\r\n3;x=y\r\nllo\r\n0\r\n\r\n"}) {
    Heard heard;
    HttpParser parser(HttpParser::Reads::responses, heard);
    HttpParser::State state = HttpParser::State::open;
    for (std::size_t at = 0; at < wire.size(); ++at) state = parser.feed(wire.substr(at, 1));
    const bool ends_at_close = wire.starts_with("HTTP/1.0");
    EXPECT_EQ(ends_at_close ? parser.finish() : state, HttpParser::State::complete);
    EXPECT_EQ(parser.keep_alive(), !ends_at_close);
    EXPECT_EQ(heard.status, 200);
    EXPECT_EQ(heard.body, "hello");
  }
}

TEST(HttpParser, ReadsAnEmptyChunkedBodyAByteAtATime) {
  Heard heard;
  HttpParser parser(HttpParser::Reads::responses, heard);
  for (const char byte : std::string_view("HTTP/1.1 503 Busy\r\nTransfer-Encoding: chunked\r\n\r\n0\r\n\r")) {
    ASSERT_EQ(parser.feed({&byte, 1}), HttpParser::State::open);
  }
  EXPECT_EQ(parser.feed("\n"), HttpParser::State::complete);
  EXPECT_EQ(heard.status, 503);
  EXPECT_EQ(heard.body, "");
}

TEST(HttpParser, ACutBodyIsNotCompleteAndOtherProtocolsAreMalformed) {
  Heard heard;
  HttpParser parser(HttpParser::Reads::responses, heard);
  parser.feed("HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n2\r\nhe\r\n");
  EXPECT_EQ(parser.finish(), HttpParser::State::open);
  EXPECT_EQ(parser.feed(std::string(100'000, '0')), HttpParser::State::malformed);
  EXPECT_EQ(HttpParser(HttpParser::Reads::responses, heard).feed("SSH-2.0-OpenSSH\r\n"), HttpParser::State::malformed);
}

/// A client, and a server that shares its thread and so moves only when told to.
class Loopback : public testing::Test {
 protected:
  void run_until(const std::function<bool()>& reached) {
    for (const double deadline_s = clock.now_s() + 60; !reached() && clock.now_s() < deadline_s;) {
      client.sleep_until(0);
      server.sleep_until(0);
    }
    ASSERT_TRUE(reached());
  }

  SteadyClock clock;
  std::vector<HttpRequest> requests;
  std::vector<std::shared_ptr<ResponseStream>> streams;
  HttpServer server{0, clock, [this](const HttpRequest& request, std::shared_ptr<ResponseStream> stream) {
                      requests.push_back(request);
                      stream->start(200, "text/plain");
                      streams.push_back(std::move(stream));
                    }};
  HttpTransport client{parse_url("localhost:" + std::to_string(server.port())), clock};
};

TEST_F(Loopback, CarriesBodiesLargerThanASocketHolds) {
  std::string large;
  while (large.size() < 8 << 20) large += std::to_string(large.size());
  // The second goes on a connection that is open already.
  for (std::size_t round = 0; round < 2; ++round) {
    Heard heard;
    client.send({.method = "POST", .target = "/a", .body = large}, heard);
    run_until([&] { return streams.size() > round; });
    streams.at(round)->write(requests.at(round).body);
    streams.at(round)->end();
    run_until([&] { return heard.ended; });
    EXPECT_TRUE(heard.body == large);
  }
}

TEST_F(Loopback, AStampIsWhenTheBytesCameNotWhenTheyWereRead) {
  Heard heard;
  client.send({.target = "/"}, heard);
  run_until([&] { return heard.status == 200; });
  // The kernel takes a moment to start stamping after the first socket asks for it.
  bool stamped_on_arrival = false;
  for (std::size_t sent = 1; sent <= 50 && !stamped_on_arrival; ++sent) {
    const double written_s = clock.now_s();
    streams[0]->write("a");
    clock.sleep_until(clock.now_s() + 0.1);
    run_until([&] { return heard.body.size() == sent; });
    stamped_on_arrival = heard.body_s > written_s - 0.001 && heard.body_s < written_s + 0.05;
  }
  EXPECT_TRUE(stamped_on_arrival);
}

TEST_F(Loopback, ResponsesThatCanWaitLoseNothingAndTheirConnectionsServeAgain) {
  for (std::size_t round = 0; round < 2; ++round) {
    std::vector<Heard> heard(200);
    streams.clear();
    for (Heard& one : heard) client.send({.target = "/"}, one);
    run_until([&] { return streams.size() == heard.size(); });
    for (const bool patient : {true, true, false, true}) {
      const std::size_t size = heard[0].body.size() + 1;
      for (Heard& one : heard) one.patient = patient;
      for (const auto& stream : streams) stream->write("a");
      run_until([&] { return std::ranges::all_of(heard, [&](const Heard& one) { return one.body.size() == size; }); });
    }
    for (const auto& stream : streams) stream->end();
    run_until([&] { return std::ranges::all_of(heard, &Heard::ended); });
  }
}

TEST_F(Loopback, HasNoCapOnConnectionsAndACancelReachesTheServer) {
  std::vector<Heard> heard(300);
  ExchangeId last = 0;
  for (Heard& one : heard) last = client.send({.target = "/"}, one);
  run_until([&] { return streams.size() == heard.size(); });
  client.cancel(last);
  run_until([&] {
    return std::count_if(streams.begin(), streams.end(), [](const auto& stream) { return !stream->open(); }) == 1;
  });
}

TEST_F(Loopback, NoNewSocketHasToWaitForTheKernelToMakeRoom) {
  std::ifstream status("/proc/self/status");
  for (std::string word; status >> word && word != "FDSize:";) {
  }
  long room = 0;
  status >> room;
  EXPECT_GE(room, std::min(sysconf(_SC_OPEN_MAX), 65536L));
}

TEST(Fetch, EndsAtItsLimitsAndNamesARefusal) {
  const SteadyClock clock;
  std::vector<std::shared_ptr<ResponseStream>> held;
  std::optional<HttpServer> server(std::in_place, 0, clock,
                                   [&](const HttpRequest& request, const std::shared_ptr<ResponseStream>& stream) {
                                     if (request.target == "/hang") return held.push_back(stream);
                                     stream->start(404, "text/plain");
                                     stream->write("nothing here");
                                     stream->end();
                                   });
  HttpTransport client(parse_url("127.0.0.1:" + std::to_string(server->port())), clock);
  std::atomic<bool> serving = true;
  std::thread thread([&] {
    while (serving) server->sleep_until(clock.now_s() + 0.01);
  });
  const Fetched whole = fetch(client, {.target = "/"}, 60, 100);
  const Fetched too_long = fetch(client, {.target = "/"}, 60, 5);
  const Fetched hung = fetch(client, {.target = "/hang"}, 0.05, 100);
  serving = false;
  thread.join();
  server.reset();

  EXPECT_EQ(whole.status, 404);
  EXPECT_EQ(whole.body, "nothing here");
  EXPECT_EQ(too_long.failure.value().message, "the answer is longer than 5 bytes");
  EXPECT_EQ(hung.failure.value().kind, Failure::Kind::timed_out);
  EXPECT_EQ(fetch(client, {.target = "/"}, 60, 100).failure.value().message, "cannot connect (Connection refused)");
}

}  // namespace
}  // namespace tokwatt::net
