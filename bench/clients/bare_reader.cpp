// The least that a client can do for a chunk: epoll, one read, one look at the clock. It parses nothing.
// bare_reader PORT RATE REQUESTS TOKENS PROMPT_BYTES prints each request's time to its first token, in seconds.
#include <netinet/in.h>
#include <sys/epoll.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include <array>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <string>
#include <string_view>
#include <vector>

namespace {

constexpr std::uint32_t pace_mark = UINT32_MAX;

double now_s() { return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count(); }

void require(bool done, const char* what) {
  if (done) return;
  std::perror(what);
  std::exit(1);
}

void watch(int poller, int descriptor, std::uint32_t mark) {
  epoll_event event{.events = EPOLLIN, .data = {.u32 = mark}};
  require(epoll_ctl(poller, EPOLL_CTL_ADD, descriptor, &event) == 0, "epoll_ctl");
}

struct Stream {
  int socket = -1;
  double sent_s = 0;
  double first_s = 0;
};

Stream send_request(int port, std::string_view request) {
  const Stream stream{.socket = socket(AF_INET, SOCK_STREAM, 0), .sent_s = now_s()};
  const sockaddr_in server{.sin_family = AF_INET, .sin_port = htons(port), .sin_addr = {htonl(INADDR_LOOPBACK)}};
  require(connect(stream.socket, reinterpret_cast<const sockaddr*>(&server), sizeof server) == 0, "connect");
  require(write(stream.socket, request.data(), request.size()) == std::ssize(request), "write");
  return stream;
}

int start_pace(double rate) {
  const int timer = timerfd_create(CLOCK_MONOTONIC, 0);
  const auto gap_ns = static_cast<long>(1e9 / rate);
  const timespec gap{gap_ns / 1'000'000'000, gap_ns % 1'000'000'000};
  const itimerspec pace{gap, gap};
  require(timerfd_settime(timer, 0, &pace, nullptr) == 0, "timerfd_settime");
  return timer;
}

}  // namespace

int main(int count, char** arguments) {
  require(count == 6, "usage: bare_reader PORT RATE REQUESTS TOKENS PROMPT_BYTES");
  const int port = std::stoi(arguments[1]);
  const std::size_t requests = std::stoul(arguments[3]);
  const std::string body =
      R"({"prompt":")" + std::string(std::stoul(arguments[5]), 'a') + R"(","max_tokens":)" + arguments[4] + "}";
  const std::string request =
      "POST /v1/completions HTTP/1.1\r\nContent-Length: " + std::to_string(body.size()) + "\r\n\r\n" + body;
  rlimit files{};
  getrlimit(RLIMIT_NOFILE, &files);
  files.rlim_cur = files.rlim_max;
  setrlimit(RLIMIT_NOFILE, &files);

  const int poller = epoll_create1(0);
  const int pace = start_pace(std::stod(arguments[2]));
  watch(poller, pace, pace_mark);
  std::vector<Stream> streams;
  std::array<epoll_event, 128> events;
  std::array<char, 65536> room;
  for (std::size_t ended = 0; ended < requests;) {
    const int ready = epoll_wait(poller, events.data(), events.size(), -1);
    for (int at = 0; at < ready; ++at) {
      if (events[at].data.u32 == pace_mark) {
        std::uint64_t due = 0;
        require(read(pace, &due, sizeof due) > 0, "read");
        for (; due > 0 && streams.size() < requests; --due) {
          streams.push_back(send_request(port, request));
          watch(poller, streams.back().socket, streams.size() - 1);
        }
        continue;
      }
      Stream& stream = streams[events[at].data.u32];
      const ssize_t size = read(stream.socket, room.data(), room.size());
      const double time_s = now_s();
      require(size > 0, "read");
      const std::string_view bytes(room.data(), size);
      if (stream.first_s == 0 && bytes.find("data:") != std::string_view::npos) stream.first_s = time_s;
      if (!bytes.ends_with("0\r\n\r\n")) continue;
      close(stream.socket);
      ++ended;
    }
  }
  for (const Stream& stream : streams) std::printf("%.6f\n", stream.first_s - stream.sent_s);
}
