#include "net/fetch.hpp"

#include "base/format.hpp"

namespace tokwatt::net {
namespace {

constexpr double poll_s = 0.002;

struct Collector final : ResponseHandler {
  explicit Collector(std::size_t limit) : max_bytes(limit) {}

  void on_header(std::string_view name, std::string_view value) override { fetched.headers[lower_case(name)] = value; }
  void on_status(int status) override { fetched.status = status; }
  void on_body(std::string_view bytes, double time_s) override {
    if (fetched.body.size() + bytes.size() <= max_bytes) {
      fetched.body += bytes;
    } else {
      on_failure({Failure::Kind::broken, formatted("the answer is longer than {} bytes", max_bytes)}, time_s);
    }
  }
  void on_end(double time_s) override {
    fetched.time_s = time_s;
    over = true;
  }
  void on_failure(const Failure& failure, double time_s) override {
    fetched.failure = failure;
    on_end(time_s);
  }

  std::size_t max_bytes;
  Fetched fetched;
  bool over = false;
};

}  // namespace

Fetched fetch(Transport& transport, HttpRequest request, double timeout_s, std::size_t max_bytes) {
  Collector collector(max_bytes);
  const double deadline_s = transport.now_s() + timeout_s;
  const ExchangeId exchange = transport.send(std::move(request), collector);
  while (!collector.over && transport.now_s() < deadline_s) transport.sleep_until(transport.now_s() + poll_s);
  transport.cancel(exchange);
  if (!collector.over) {
    const char* what = collector.fetched.status == 0 ? "no answer came" : "the answer did not end";
    collector.on_failure({Failure::Kind::timed_out, formatted("{} within {:g} s", what, timeout_s)}, transport.now_s());
  }
  return std::move(collector.fetched);
}

}  // namespace tokwatt::net
