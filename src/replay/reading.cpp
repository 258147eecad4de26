#include "replay/reading.hpp"

#include <algorithm>

#include "base/files.hpp"
#include "base/format.hpp"

namespace tokwatt::replay {
namespace {

constexpr std::size_t most_fields_named = 100;
constexpr std::size_t most_models_named = 5;

const char* explained(Unsent why) {
  switch (why) {
    case Unsent::unknown:
      return "They mean nothing to tokwatt there. Put a request's own fields under `extra_body`";
    case Unsent::own:
      return "tokwatt measures one streamed answer to each request, at the length that it asks for";
    case Unsent::no_answer:
      return "An embedding has no answer";
    case Unsent::access:
      return "They may hold the key to another server. This one's comes from OPENAI_API_KEY or --header";
    case Unsent::outranked:
      return "A flag or another field says the same thing differently, and outranks them";
    case Unsent::needs_chat:
      return "Only --api chat can carry them";
    case Unsent::needs_trace:
      return "To replay a file at its own times, pass it as --trace";
    case Unsent::no_parent:
      return "They tie a request to an earlier one that the file does not hold";
    case Unsent::only_text:
      return "Every request is replayed as text of its length";
    case Unsent::unasked:
      return "A conversation is replayed from its first question";
    case Unsent::first_question_only:
      break;
  }
  return "--dataset-name sharegpt sends first questions alone, as vllm bench serve does. Leave it out, or add --turns";
}

void add_once(std::vector<std::string>& names, std::string name, std::size_t most) {
  if (names.size() <= most && std::ranges::find(names, name) == names.end())
    names.push_back(names.size() < most ? std::move(name) : "and more");
}

}  // namespace

Reading::Reading(std::string origin, Options options)
    : origin(std::move(origin)),
      options(std::move(options)),
      folder(std::filesystem::path(this->origin).parent_path()) {}

void Reading::note_unsent(std::string_view field, Unsent why) {
  const bool described = why == Unsent::unasked || why == Unsent::first_question_only;
  add_once(unsent_[why], described ? std::string(field) : "`" + printable(field, 60) + "`", most_fields_named);
}

void Reading::note_model(const std::string& model) { add_once(contents.models, model, most_models_named); }

void Reading::warn(const char* code, std::string message) { contents.warnings.push_back({code, std::move(message)}); }

void Reading::note_left_out(std::size_t left_out, std::size_t all, std::string_view why) {
  if (all == 0) throw InputError(formatted("{} holds no request.", origin));
  if (left_out == all) throw InputError(formatted("all {} requests in {} {}.", all, origin, why));
  if (left_out > 0)
    warn("requests_left_out",
         formatted("{} of the {} requests in {} {}, and are left out.", left_out, all, origin, why));
}

void Reading::count_request() {
  if (++requests_ <= max_file_requests) return;
  throw InputError(
      formatted("{} passes the limit of {} requests. Cut out the part to replay.", origin, max_file_requests));
}

void Reading::count_image_bytes(std::size_t bytes) {
  image_bytes_ += bytes;
  if (image_bytes_ <= max_file_bytes) return;
  throw InputError(formatted("the images that {} names pass the limit of {} MiB. Use fewer records, or give URLs.",
                             origin, max_file_bytes / mebibyte));
}

Contents Reading::finish() {
  for (const auto& [why, fields] : unsent_)
    warn("fields_not_sent",
         formatted("Not sent or used from {}: {}. {}.", origin, joined(fields, ", "), explained(why)));
  if (ending_in_answers > 0) {
    warn("messages_end_in_answer",
         formatted("In {} records of {}, `messages` ends with the assistant's. Each is sent whole, as one request. To "
                   "replay such a list turn by turn, name it `conversations`.",
                   ending_in_answers, origin));
  }
  if (constrained > 0) {
    warn("answers_constrained",
         formatted("{} requests in {} force a format or a tool call. Those go without ignore_eos, since their answers "
                   "end where the format does.",
                   constrained, origin));
  }
  return std::move(contents);
}

}  // namespace tokwatt::replay
