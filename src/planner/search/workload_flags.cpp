#include "planner/search/workload_flags.hpp"

#include <algorithm>
#include <array>

#include "base/format.hpp"
#include "base/values.hpp"
#include "planner/search/resolve.hpp"
#include "workload/conversations.hpp"

namespace tokwatt::planner {
namespace {

int usual_len(const Question& request) { return std::min(256, request.max_model_len.value_or(512) / 2); }

workload::Lengths lengths_of(const Drawn& drawn, int usual, const workload::Counted& counted = {}) {
  if (drawn.distribution.empty()) return workload::Lengths::fixed(drawn.value_or(usual));
  return workload::parse_lengths(drawn.distribution, "a distribution", counted);
}

double whole_len(const Question& request, double turns) {
  const double turn = request.input_len.value_or(usual_len(request)) + request.output_len.value_or(usual_len(request));
  return std::min(request.prefix_len.value_or(0) + request.context_len.value_or(0) + turns * turn, 1e9);
}

workload::Spec spec_of(const Question& request) {
  workload::Spec spec{.input = lengths_of(request.input_len, usual_len(request)),
                      .output = lengths_of(request.output_len, usual_len(request)),
                      .prefix_count = request.prefix_count.value_or(1)};
  const workload::Lengths prefix = lengths_of(request.prefix_len, 0, workload::counted_optional_tokens);
  if (prefix.high() > prefix.low) spec.prefix_lengths = prefix;
  spec.prefix_tokens = spec.prefix_lengths ? spec.tokens_of_prefix(spec.prefix_count - 1) : prefix.low;
  spec.turns = lengths_of(request.turns, 1, workload::counted_turns);
  if (request.context_len) spec.context = lengths_of(request.context_len, 0, workload::counted_optional_tokens);
  if (request.think_time) spec.think = workload::parse_durations(*request.think_time, "--think-time");
  if (request.burstiness == "inf" || request.burstiness == "constant") {
    spec.burstiness.reset();
  } else if (request.burstiness) {
    spec.burstiness = number_for("--burstiness", *request.burstiness, {0.001, 1e6});
  }
  return spec;
}

MeanLoad load_of(const Question& request, workload::Spec spec, std::optional<int> max_tokens) {
  if (request.rate && request.concurrency) {
    throw InputError(
        "--rate and --concurrency are two kinds of load. Give one of them, or cap a rate with --max-concurrency.");
  }
  if (request.concurrency && request.max_concurrency && *request.concurrency != *request.max_concurrency)
    throw InputError("--concurrency and --max-concurrency are the same thing without a --rate. Give one of them.");
  MeanLoad workload{.concurrency = 1.0 * request.concurrency.value_or(request.max_concurrency.value_or(1)),
                    .rate = request.rate};
  workload.requests_per_client = request.requests_per_client.value_or(workload.requests_per_client);
  if (!spec.trace.empty() && !request.rate && !request.concurrency) {
    const std::optional<double> rate = recorded_rate(spec);
    if (!rate) throw InputError("the trace's requests all come at one time. Give --rate or --concurrency.");
    workload.rate = spec.trace_speed * *rate;
  }
  if (workload.rate && request.max_concurrency) workload.cap = *request.max_concurrency;
  if (workload.rate) workload.concurrency = 1;

  spec.max_tokens = max_tokens;
  const auto conversations = workload::conversation_means(spec, {});
  const workload::MeanLengths lengths = conversations ? conversations->lengths : workload::mean_lengths(spec, {});
  workload.input_len = std::max(*lengths.input_tokens, 1.0);
  workload.output_len = lengths.output_tokens;
  if (conversations) workload.turns = conversations->turns;
  spec.max_tokens.reset();  // each deployment cuts them to its own length
  workload.spec = std::make_shared<const workload::Spec>(std::move(spec));
  return workload;
}

}  // namespace

int first_turn_len(const Question& request) { return static_cast<int>(whole_len(request, 1)); }
int conversation_len(const Question& request) {
  return static_cast<int>(whole_len(request, request.turns.value_or(1)));
}

int ample_model_len(const Question& request) {
  const auto varies = [](const Drawn* drawn) { return !drawn->distribution.empty(); };
  const std::array lengths{&request.input_len, &request.output_len, &request.turns, &request.context_len,
                           &request.prefix_len};
  constexpr double long_end = 8;
  const double tokens = whole_len(request, request.turns.value_or(1));
  return static_cast<int>(std::any_of(lengths.begin(), lengths.end(), varies) ? std::min(long_end * tokens, 1e9)
                                                                              : tokens);
}

std::optional<double> recorded_rate(const workload::Spec& traced) {
  const std::vector<int> firsts = workload::TraceConversations(traced.trace).first_entries;
  const double span_s = traced.trace[firsts.back()].time_s - traced.trace[firsts.front()].time_s;
  return span_s > 0 ? std::optional(static_cast<double>(firsts.size() - 1) / span_s) : std::nullopt;
}

MeanLoad workload_of(const Question& request) { return load_of(request, spec_of(request), request.max_model_len); }

MeanLoad workload_of(const Inputs& inputs) {
  const Question& request = inputs.request;
  workload::Spec spec = spec_of(request);
  if (request.trace) {
    if (!inputs.trace) throw InputError("--trace names a file, which only `plan`, `compare` and `recommend` read.");
    if (request.turns || request.context_len || request.input_len || request.output_len || request.burstiness)
      throw InputError("--trace sets the lengths and arrivals. Leave out the flags that set them too.");
    spec.trace = inputs.trace->trace;
    spec.trace_speed = request.trace_speed.value_or(1);
    const std::vector<int> turns = workload::TraceConversations(spec.trace).turns;
    spec.turns = workload::Lengths::fixed(*std::max_element(turns.begin(), turns.end()));
    spec.recorded_turns = spec.turns.high() > 1;
  }
  return load_of(request, std::move(spec), request.max_model_len ? request.max_model_len : inputs.model.max_context);
}

std::vector<std::string> shape_words(const Question& request) {
  Question shape{.input_len = request.input_len,
                 .output_len = request.output_len,
                 .turns = request.turns,
                 .think_time = request.think_time,
                 .context_len = request.context_len,
                 .prefix_len = request.prefix_len,
                 .prefix_count = request.prefix_count,
                 .burstiness = request.burstiness,
                 .trace = request.trace};
  if (!request.trace && !shape.input_len) shape.input_len = usual_len(request);
  if (!request.trace && !shape.output_len) shape.output_len = usual_len(request);
  return words_of(shape);
}

}  // namespace tokwatt::planner
