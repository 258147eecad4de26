#include "watch/page_server.hpp"

#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/http/empty_body.hpp>
#include <boost/beast/http/read.hpp>
#include <boost/beast/http/string_body.hpp>
#include <boost/beast/http/write.hpp>

#include <deque>
#include <mutex>
#include <thread>

#include "base/error.hpp"
#include "base/format.hpp"
#include "base/values.hpp"

namespace tokwatt::watch {
namespace {

namespace asio = boost::asio;
namespace http = boost::beast::http;
using asio::ip::tcp;
using boost::system::error_code;

constexpr std::uint32_t most_request_bytes = 8192;
constexpr std::chrono::seconds longest_exchange{5};
constexpr std::size_t most_connections = 64;

tcp::endpoint endpoint_named(const std::string& address) {
  const std::size_t colon = address.rfind(':');
  std::string host = colon == std::string::npos ? "" : address.substr(0, colon);
  if (host.starts_with('[') && host.ends_with(']')) host = host.substr(1, host.size() - 2);
  error_code error;
  const asio::ip::address ip = asio::ip::make_address(host.empty() || host == "localhost" ? "127.0.0.1" : host, error);
  if (error) {
    throw InputError(formatted("--listen takes a port, or an IP address and a port such as 0.0.0.0:9835, not '{}'.",
                               printable(address)));
  }
  return {ip,
          static_cast<std::uint16_t>(whole_number_for("the port of --listen", address.substr(colon + 1), {0, 65535}))};
}

/// One request and its answer. The connection then closes.
class Visit : public std::enable_shared_from_this<Visit> {
 public:
  explicit Visit(tcp::socket socket) : socket_(std::move(socket)), deadline_(socket_.get_executor(), longest_exchange) {
    parser_.header_limit(most_request_bytes);
  }

  void serve(std::function<std::string()> page) {
    deadline_.async_wait([weak = weak_from_this()](error_code) {
      if (const std::shared_ptr<Visit> visit = weak.lock()) visit->close();
    });
    http::async_read(socket_, buffer_, parser_,
                     [self = shared_from_this(), page = std::move(page)](error_code error, std::size_t) {
                       self->prepare_answer(error, page);
                       http::async_write(self->socket_, self->answer_, [self](error_code, std::size_t) {});
                     });
  }

  void close() {
    error_code ignored;
    std::ignore = socket_.close(ignored);
  }

 private:
  void prepare_answer(error_code error, const std::function<std::string()>& page) {
    const std::string_view target(parser_.get().target());
    const http::verb method = parser_.get().method();
    if (error) {
      answer_.result(error == http::error::header_limit ? http::status::request_header_fields_too_large
                                                        : http::status::bad_request);
    } else if (method != http::verb::get && method != http::verb::head) {
      answer_.result(http::status::method_not_allowed);
      answer_.set(http::field::allow, "GET, HEAD");
    } else if (target.substr(0, target.find('?')) != "/metrics") {
      answer_.result(http::status::not_found);
      answer_.body() = "The counters are at /metrics.\n";
    } else {
      answer_.body() = page();
      // An empty page would pass for one whose counters are gone.
      if (answer_.body().empty()) answer_.result(http::status::service_unavailable);
    }
    answer_.set(http::field::content_type, "text/plain; version=0.0.4; charset=utf-8");
    answer_.keep_alive(false);
    answer_.prepare_payload();
    if (method == http::verb::head) answer_.body().clear();
  }

  tcp::socket socket_;
  asio::steady_timer deadline_;
  boost::beast::flat_buffer buffer_{2 * std::size_t{most_request_bytes}};
  http::request_parser<http::empty_body> parser_;
  http::response<http::string_body> answer_;
};

}  // namespace

class PageServer::State {
 public:
  explicit State(const tcp::endpoint& endpoint) : acceptor_(context_, endpoint), bound(acceptor_.local_endpoint()) {
    accept();
    thread_ = std::thread([this] { context_.run(); });
  }
  State(const State&) = delete;
  State& operator=(const State&) = delete;
  ~State() {
    context_.stop();
    thread_.join();
  }

  void publish(std::string page) {
    const std::lock_guard lock(mutex_);
    page_ = std::move(page);
  }

 private:
  void accept() {
    acceptor_.async_accept([this](error_code error, tcp::socket socket) {
      if (!error) {
        admit(std::make_shared<Visit>(std::move(socket)));
        return accept();
      }
      // Out of files, most likely, which trying again at once would not mend.
      pause_.expires_after(std::chrono::milliseconds(100));
      pause_.async_wait([this](error_code) { accept(); });
    });
  }

  /// The oldest connection gives way, so that idle ones cannot keep a scraper out.
  void admit(const std::shared_ptr<Visit>& visit) {
    std::erase_if(visits_, [](const std::weak_ptr<Visit>& earlier) { return earlier.expired(); });
    if (visits_.size() >= most_connections) {
      visits_.front().lock()->close();
      visits_.pop_front();
    }
    visits_.push_back(visit);
    visit->serve([this] {
      const std::lock_guard lock(mutex_);
      return page_;
    });
  }

  asio::io_context context_{1};
  tcp::acceptor acceptor_;
  asio::steady_timer pause_{context_};
  std::deque<std::weak_ptr<Visit>> visits_;
  std::mutex mutex_;
  std::string page_;
  std::thread thread_;

 public:
  const tcp::endpoint bound;
};

PageServer::PageServer(const std::string& address) {
  try {
    state_ = std::make_unique<State>(endpoint_named(address));
  } catch (const boost::system::system_error& error) {
    throw RunError(
        formatted("cannot listen on {}: {}. Choose another --listen.", printable(address), error.code().message()));
  }
}

PageServer::~PageServer() = default;

void PageServer::publish(std::string page) { state_->publish(std::move(page)); }

std::string PageServer::url() const {
  const asio::ip::address ip = state_->bound.address();
  return formatted("http://{}:{}/metrics", ip.is_v6() ? "[" + ip.to_string() + "]" : ip.to_string(),
                   state_->bound.port());
}

}  // namespace tokwatt::watch
