#include "load/handshake.hpp"

#include <algorithm>
#include <cmath>
#include <tuple>

#include "base/format.hpp"
#include "load/context_fit.hpp"
#include "load/prompts.hpp"
#include "load/request_writer.hpp"
#include "load/server_facts.hpp"
#include "load/test_request.hpp"

namespace tokwatt::load {
namespace {

constexpr int trial_output_tokens = 4;
constexpr int tries = 3;
constexpr double pause_between_tries_s = 0.5;
constexpr double first_token_patience_s = 20;
constexpr double slowest_prefill_s_per_token = 0.02;
constexpr int short_trial_tokens = 3;
constexpr int second_trial_tokens = 35;
constexpr double length_tolerance = 0.02;
constexpr int patient_image_tokens = 2000;
constexpr int fewest_image_tokens = 2;
constexpr std::size_t dataset_sample_bytes = 4000;

/// A text's size in words, and in tokens to the server.
struct Count {
  double words = 0;
  std::optional<int> tokens;
};

class Prober {
 public:
  Prober(net::Transport& transport, const Endpoint& endpoint, Workload& workload, ServerFacts facts)
      : transport_(&transport),
        endpoint_(&endpoint),
        workload_(&workload),
        facts_(std::move(facts)),
        writer_(endpoint, workload) {
    info_ = {.model = facts_.model,
             .version = facts_.version,
             .max_model_len = facts_.max_model_len,
             .prompts_sized_by = "usage",
             .metrics_path = facts_.metrics_path};
  }

  ServerInfo run() {
    const Count shortest = find_scale();
    find_turn_tokens();
    find_image_tokens();
    workload_->spec.bytes_per_token = own_bytes_per_token();
    try_own_request();
    fit_to_context(*workload_, facts_.max_model_len, info_.warnings);
    if (workload_->spec.own_prompts().empty()) try_full_length(shortest);
    note_logged_models();
    if (!model_is_listed()) {
      warn("model_not_listed",
           formatted(
               "The server answers to the model name '{}', but lists only: {}. Check which model is being measured.",
               printable(facts_.model), model_list(*endpoint_, facts_.listed_models)));
    }
    return info_;
  }

 private:
  void warn(const char* code, std::string message) {
    const auto same = [&](const Warning& warning) { return warning.code == code; };
    if (std::none_of(info_.warnings.begin(), info_.warnings.end(), same))
      info_.warnings.push_back({code, std::move(message)});
  }

  [[nodiscard]] bool embeds() const { return workload_->api == Api::embeddings; }

  [[nodiscard]] bool model_is_listed() const {
    const auto matches = [&](const std::string& id) { return id == facts_.model || id == facts_.model + ":latest"; };
    return facts_.listed_models.empty() ||
           std::any_of(facts_.listed_models.begin(), facts_.listed_models.end(), matches);
  }

  /// The prompt's tokens by the server's usage. `tokens` is what the text is thought to hold.
  std::optional<int> try_prompt(const std::string& text, int tokens) {
    return try_history(writer_.begin({text}), tokens);
  }

  TestRequest send_trial(const History& history, int tokens) {
    const int max_tokens = std::min(trial_output_tokens, workload_->spec.output.high());
    const double patience_s =
        workload_->stall_timeout_s.value_or(first_token_patience_s + slowest_prefill_s_per_token * tokens);
    TestRequest trial = send_test_request(*transport_, writer_.write(history, max_tokens), max_tokens, patience_s);
    info_.trial_output_tokens += trial.request.output_tokens.value_or(*trial.request.chunks);
    return trial;
  }

  std::optional<int> try_history(const History& history, int tokens) {
    for (int tried = 1;; ++tried) {
      const TestRequest trial = send_trial(history, tokens);
      if (trial.fault == Answer::Fault::none) {
        served_ = true;
        const Request& request = trial.request;
        info_.reports_usage =
            info_.reports_usage || (embeds() ? request.input_tokens : request.output_tokens).has_value();
        return trial.request.input_tokens;
      }
      const int status = trial.request.http_status.value_or(0);
      const bool mid_stream =
          trial.fault == Answer::Fault::in_stream || (trial.fault == Answer::Fault::connection && status == 200);
      const bool may_pass = mid_stream || trial.fault == Answer::Fault::connection || status == 429 || status >= 500;
      if (may_pass && tried < tries) {
        transport_->sleep_until(transport_->now_s() + pause_between_tries_s);
        continue;
      }
      if (!mid_stream || (served_ && tokens > second_trial_tokens)) refuse(trial, tokens);
      warn("trial_failed",
           formatted("A trial request failed {} times: {}", tries, endpoint_->quoted(trial.request.error)));
      return std::nullopt;
    }
  }

  [[noreturn]] void refuse(const TestRequest& trial, int tokens) const {
    const int status = trial.request.http_status.value_or(0);
    const std::string error = endpoint_->quoted(trial.request.error);
    const bool bad_request = status == 400 || status == 413 || status == 422;
    // llama.cpp's answer to an input that passes its batch size is a 500.
    if (served_ && (bad_request || (embeds() && status == 500) || trial.fault == Answer::Fault::in_stream)) {
      throw InputError(
          formatted("the server takes a short prompt, but one of {} tokens seems too long for the model's context "
                    "({}). Lower --input-len.",
                    tokens, error));
    }
    if ((bad_request || status == 404) && !model_is_listed()) {
      throw InputError(formatted("the server has no model '{}' ({}). Pass --model with one of: {}.",
                                 printable(facts_.model), error, model_list(*endpoint_, facts_.listed_models)));
    }
    std::string_view remedy = remedy_for(status);
    if (bad_request)
      remedy = "Check --api, --input-len and --extra-body; for a server that rejects ignore_eos, pass --allow-eos.";
    if (trial.fault == Answer::Fault::stalled) remedy = "If the server is only slow, raise --stall-timeout.";
    if (trial.fault == Answer::Fault::endless)
      remedy =
          "The server ignores the limit on tokens; some read only the other name for it (--max-completion-tokens).";
    if (trial.fault == Answer::Fault::no_stream) remedy = "tokwatt needs a server that streams.";
    if (embeds() && trial.fault != Answer::Fault::stalled && (bad_request || status == 200 || status == 501))
      remedy = "--api embeddings needs a server that was started with an embedding model.";
    throw RunError(formatted("a trial request to {}{} failed: {}{} {}", endpoint_->url.shown(), writer_.route(), error,
                             error.ends_with('.') ? "" : ".", remedy));
  }

  std::optional<int> tokens_in(const std::string& text, int expected) {
    if (info_.prompts_sized_by == "usage") return try_prompt(text, expected);
    if (info_.prompts_sized_by == "tokenizer") return tokenize(*transport_, *endpoint_, facts_.model, text);
    return std::nullopt;
  }

  Count count_made_up(int tokens) {
    const std::string text = trial_text(*workload_, trials_++, tokens);
    return {words_in(text), tokens_in(text, tokens)};
  }

  bool fit_scale(const Count& low, const Count& high) {
    if (!low.tokens || !high.tokens || *high.tokens <= *low.tokens || high.words <= low.words) return false;
    const double per_word = (*high.tokens - *low.tokens) / (high.words - low.words);
    // No tokenizer is this far out, and a server that claims to be would make the prompts enormous.
    if (per_word < 0.2 || per_word > 6) return false;
    workload_->scale.fixed_tokens = *low.tokens - per_word * low.words;
    workload_->scale.tokens_per_word = per_word;
    return true;
  }

  /// Usage comes first, because it includes the start token and the chat template.
  Count find_scale() {
    for (const char* source : {"usage", "tokenizer"}) {
      info_.prompts_sized_by = source;
      const Count shortest = count_made_up(short_trial_tokens);
      if (!shortest.tokens) continue;
      const Count longer =
          count_made_up(std::min(second_trial_tokens, facts_.max_model_len.value_or(INT32_MAX) / 8 + 4));
      if (fit_scale(shortest, longer)) return shortest;
      if (longer.tokens == shortest.tokens && info_.prompts_sized_by == "usage") {
        warn("constant_prompt_tokens", formatted("The server reports {} prompt tokens whatever the prompt, so its "
                                                 "input token counts say nothing about what was sent.",
                                                 *longer.tokens));
      }
    }
    info_.prompts_sized_by = "estimate";
    if (workload_->spec.own_prompts().empty()) {
      warn("prompt_length_unchecked",
           "Neither the server's usage nor a tokenizer route tells a prompt's length, so prompts have one common word "
           "for each token asked for.");
    }
    return {};
  }

  void find_turn_tokens() {
    if (workload_->api != Api::chat || workload_->spec.turns.high() == 1 || info_.prompts_sized_by != "usage") return;
    const std::string text = trial_text(*workload_, trials_++, short_trial_tokens);
    History history = writer_.begin({text});
    writer_.add_turn(history, " good", {" more"});
    PromptScale& scale = workload_->scale;
    if (const std::optional<int> tokens = try_history(history, second_trial_tokens))
      scale.turn_tokens = std::max(0.0, *tokens - scale.fixed_tokens - scale.tokens_per_word * (words_in(text) + 2));
  }

  void find_image_tokens() {
    if (workload_->images.count == 0) return;
    const std::string text = trial_text(*workload_, trials_++, short_trial_tokens);
    const TurnContent content{.text = text, .image_urls = image_urls(*workload_, before_any_level, 0)};
    const TestRequest trial = send_trial(writer_.begin(content), workload_->images.count * patient_image_tokens);
    if (trial.fault != Answer::Fault::none) {
      throw InputError(
          formatted("the server takes text, but not {} image{} of {}x{} ({}). Check that its model reads "
                    "images and how many it allows, or lower --images or --image-size.",
                    workload_->images.count, workload_->images.count == 1 ? "" : "s", workload_->images.width,
                    workload_->images.height, endpoint_->quoted(trial.request.error)));
    }
    const PromptScale& scale = workload_->scale;
    const double added =
        trial.request.input_tokens.value_or(0) - scale.fixed_tokens - scale.tokens_per_word * words_in(text);
    if (info_.prompts_sized_by == "usage" && added >= fewest_image_tokens * workload_->images.count) {
      workload_->spec.image_tokens = static_cast<int>(std::lround(added));
    } else {
      warn("images_not_counted",
           "The server's usage does not count the images, so input tokens leave them out. Check "
           "that its model reads them.");
    }
  }

  /// Shows before the run whether the server takes a file's tools, formats and images, and what an image costs.
  void try_own_request() {
    const workload::DatasetPrompt* chosen = nullptr;
    const auto rank = [](const workload::DatasetPrompt& prompt) {
      return std::tuple(prompt.images > 0, !prompt.fields.empty(), -prompt.bytes());
    };
    for (const workload::DatasetPrompt& prompt : workload_->spec.own_prompts()) {
      // A trial's answer is shorter than any least length, and token ids would be found in the cache later.
      const bool triable = !prompt.text.empty() || prompt.images > 0;
      if (!triable || prompt.fields.find(R"("min_tokens":)") != std::string::npos) continue;
      if (chosen == nullptr || rank(prompt) > rank(*chosen)) chosen = &prompt;
    }
    if (chosen == nullptr || (chosen->images == 0 && chosen->fields.empty())) return;
    const double text_tokens = workload_->scale.fixed_tokens + chosen->bytes() / workload_->spec.bytes_per_token;
    const std::string text = trial_text(*workload_, trials_++, 0) + " " + (chosen->json.empty() ? chosen->text : "");
    const TestRequest trial = send_trial(writer_.begin({text, chosen}),
                                         static_cast<int>(text_tokens) + chosen->images * patient_image_tokens);
    if (trial.fault != Answer::Fault::none) {
      warn("own_request_failed", formatted("The server takes plain prompts, but a request from the file failed: {}",
                                           endpoint_->quoted(trial.request.error)));
    } else if (chosen->images > 0 && trial.request.input_tokens) {
      workload_->scale.tokens_per_image = std::max(0.0, *trial.request.input_tokens - text_tokens) / chosen->images;
    }
  }

  void note_logged_models() {
    std::vector<std::string> others = workload_->logged_models;
    std::erase(others, facts_.model);
    if (others.empty()) return;
    warn("model_replaced", formatted("The file's `model` ({}) is not sent: every request asks for {}.",
                                     printable(joined(others, ", ")), printable(facts_.model)));
  }

  /// The usual length where the context is known to hold the longest; otherwise the longest, so that the server says.
  [[nodiscard]] int full_length() const {
    double usual = workload_->spec.trace.empty() ? workload_->spec.input.mean() : 0;
    int longest = workload_->spec.trace.empty() ? workload_->spec.input.high() : 0;
    for (const workload::TraceEntry& entry : workload_->spec.trace) {
      usual += static_cast<double>(entry.input_tokens) / static_cast<double>(workload_->spec.trace.size());
      longest = std::max(longest, entry.input_tokens);
    }
    if (const std::optional<workload::Lengths>& context = workload_->spec.context) {
      usual += context->mean();
      longest += context->high();
    }
    return workload_->spec.prefix_tokens + (facts_.max_model_len ? static_cast<int>(std::lround(usual)) : longest);
  }

  void try_full_length(const Count& shortest) {
    const int asked = full_length();
    const auto misses = [&](const Count& count) {
      return count.tokens && std::abs(*count.tokens - asked) > std::max(1.0, length_tolerance * asked);
    };
    Count count = count_made_up(asked);
    // A count far short of the mark is a server that cuts prompts off, and longer ones would not help.
    const bool cut_off = count.tokens && *count.tokens < 0.8 * asked;
    if (asked > second_trial_tokens && !cut_off && fit_scale(shortest, count) && misses(count))
      count = count_made_up(asked);
    if (misses(count)) {
      warn("prompt_length_off",
           formatted("A prompt meant to have {} tokens had {}: {}.", asked, *count.tokens,
                     *count.tokens > asked ? "the chat template and the tag that keeps prompts apart need that many"
                                           : "the server may be cutting prompts to fit its context"));
    }
    if (info_.prompts_sized_by != "usage" && served_) try_prompt(trial_text(*workload_, trials_++, asked), asked);
  }

  double own_bytes_per_token() {
    using workload::usual_bytes_per_token;
    const std::size_t room = std::min<std::size_t>(dataset_sample_bytes, facts_.max_model_len.value_or(2048) / 2);
    std::string sample;
    for (const workload::DatasetPrompt& prompt : workload_->spec.own_prompts()) {
      if (!prompt.text.empty() && sample.size() + prompt.text.size() < room) sample += " " + prompt.text;
    }
    const auto bytes = static_cast<double>(sample.size());
    const int expected = static_cast<int>(bytes / usual_bytes_per_token);
    const std::optional<int> tokens =
        sample.empty() ? std::nullopt : tokens_in(trial_text(*workload_, trials_++, 0) + sample, expected);
    const double own_tokens = tokens.value_or(0) - workload_->scale.fixed_tokens;
    return tokens && own_tokens >= 1 ? bytes / own_tokens : usual_bytes_per_token;
  }

  net::Transport* transport_;
  const Endpoint* endpoint_;
  Workload* workload_;
  ServerFacts facts_;
  RequestWriter writer_;
  ServerInfo info_;
  int trials_ = 0;
  bool served_ = false;
};

}  // namespace

ServerInfo handshake(net::Transport& transport, const Endpoint& endpoint, Workload& workload) {
  ServerFacts facts = ask_server(transport, endpoint, workload.model);
  workload.model = facts.model;
  workload.scale = {};
  return Prober(transport, endpoint, workload, std::move(facts)).run();
}

}  // namespace tokwatt::load
