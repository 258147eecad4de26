// A loopback server that streams as vLLM does, at a fixed pace, and knows when it sent what: paced_server GAP_S
// It prints its port. GET /progress gives its counts, and GET /log each answer's times.
#include <charconv>
#include <cstdio>
#include <deque>
#include <random>

#include "base/format.hpp"
#include "base/json.hpp"
#include "net/http_server.hpp"

namespace tokwatt {
namespace {

constexpr double first_token_delay_s = 0.05;
constexpr int longest_trial_tokens = 16;
constexpr std::array<std::string_view, 7> words{" the", " server", ",", " streams", " a", " token", ".\\n"};

double unix_now_s() {
  return std::chrono::duration<double>(std::chrono::system_clock::now().time_since_epoch()).count();
}

/// What follows a key and its colon. Parsing long prompts would make this server slower than its clients.
std::string_view value_of(std::string_view json, std::string_view quoted_key) {
  const std::size_t at = json.find(quoted_key);
  return at == std::string_view::npos ? "" : json.substr(json.find_first_not_of(": ", at + quoted_key.size()));
}

struct Answer {
  std::shared_ptr<net::ResponseStream> stream;
  std::string opening;  ///< of every event
  bool chat = false;
  int prompt_tokens = 0;
  int tokens = longest_trial_tokens;
  bool running_usage = false;
  int sent = 0;
  double due_s = 0;
  double arrived_unix_s = 0;
  double first_sent_unix_s = 0;
  double last_sent_unix_s = 0;

  [[nodiscard]] bool is_trial() const { return tokens <= longest_trial_tokens; }
  [[nodiscard]] std::string usage() const {
    return formatted(R"({{"prompt_tokens":{},"total_tokens":{},"completion_tokens":{}}})", prompt_tokens,
                     prompt_tokens + sent, sent);
  }
};

class PacedServer {
 public:
  explicit PacedServer(double gap_s)
      : gap_s_(gap_s),
        http_(0, SteadyClock(), [this](const auto& request, const auto& stream) { route(request, stream); }) {}

  void run() {
    std::printf("%d\n", http_.port());
    std::fflush(stdout);
    while (true) http_.sleep_until(http_.now_s() + 60);
  }

 private:
  void route(const net::HttpRequest& request, const std::shared_ptr<net::ResponseStream>& stream) {
    if (request.target.ends_with("/completions")) return begin(request, stream);
    Json page;
    if (request.target == "/health") page = Json::object();
    if (request.target == "/v1/models") page["data"] = {{{"id", "paced"}, {"object", "model"}}};
    if (request.target == "/progress")
      page = {{"requests", requests_}, {"chunks", chunks_}, {"open", open_}, {"bytes", bytes_}};
    for (std::size_t at = 0; request.target == "/log" && at < answers_.size(); ++at) {
      const Answer& answer = answers_[at];
      if (!answer.is_trial())
        page.push_back({answer.arrived_unix_s, answer.first_sent_unix_s, answer.last_sent_unix_s});
    }
    stream->start(page.is_null() ? 404 : 200, "application/json");
    stream->write(json_text(page, -1));
    stream->end();
  }

  void begin(const net::HttpRequest& request, const std::shared_ptr<net::ResponseStream>& stream) {
    Answer& answer = answers_.emplace_back(Answer{.stream = stream, .arrived_unix_s = unix_now_s()});
    answer.due_s = http_.now_s() + first_token_delay_s;
    answer.chat = request.target == "/v1/chat/completions";
    answer.opening =
        formatted(R"(data: {{"id":"cmpl-{:032x}","object":"{}","created":{:.0f},)"
                  R"("model":"paced","choices":[)",
                  answers_.size(), answer.chat ? "chat.completion.chunk" : "text_completion", answer.arrived_unix_s);
    answer.prompt_tokens = 1 + static_cast<int>(std::ranges::count(request.body, ' '));
    for (const char* key : {R"("max_tokens")", R"("max_completion_tokens")"}) {
      const std::string_view limit = value_of(request.body, key);
      std::from_chars(limit.data(), limit.data() + limit.size(), answer.tokens);
    }
    answer.running_usage = value_of(request.body, R"("continuous_usage_stats")").starts_with("true");
    if (!answer.is_trial()) ++requests_;
    bytes_ += std::ssize(request.body);
    ++open_;
    stream->start(200, "text/event-stream");
    http_.at(answer.due_s, [this, &answer] { send_token(answer); });
  }

  void send_token(Answer& answer) {
    const bool last = ++answer.sent == answer.tokens;
    event_.assign(answer.opening).append(answer.chat ? R"({"index":0,"delta":{"content":")" : R"({"index":0,"text":")");
    event_.append(words[random_() % words.size()]).append(answer.chat ? R"("})" : R"(")");
    event_.append(R"(,"logprobs":null,"finish_reason":)").append(last ? R"("length")" : "null");
    event_.append(R"(,"stop_reason":null}],"usage":)").append(answer.running_usage ? answer.usage() : "null");
    event_.append("}\n\n");
    if (answer.sent == 1) answer.first_sent_unix_s = unix_now_s();
    if (last) answer.last_sent_unix_s = unix_now_s();
    answer.stream->write(event_);
    ++chunks_;
    if (last || !answer.stream->open()) return finish(answer);
    // An uneven first gap keeps the streams out of step with each other.
    answer.due_s += gap_s_ * (answer.sent == 1 ? std::uniform_real_distribution(0.5, 1.5)(random_) : 1);
    http_.at(answer.due_s, [this, &answer] { send_token(answer); });
  }

  void finish(Answer& answer) {
    answer.stream->write(formatted("{}],\"usage\":{}}}\n\ndata: [DONE]\n\n", answer.opening, answer.usage()));
    answer.stream->end();
    --open_;
  }

  double gap_s_;
  net::HttpServer http_;
  std::deque<Answer> answers_;
  std::minstd_rand random_;
  std::string event_;
  std::int64_t requests_ = 0;
  std::int64_t chunks_ = 0;
  std::int64_t open_ = 0;
  std::int64_t bytes_ = 0;
};

}  // namespace
}  // namespace tokwatt

int main(int count, char** arguments) {
  if (count != 2) return std::fputs("usage: paced_server GAP_S\n", stderr) >= 0 ? 2 : 1;
  tokwatt::PacedServer(std::strtod(arguments[1], nullptr)).run();
}
