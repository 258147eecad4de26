#include "base/json.hpp"

#include <unordered_map>
#include <utility>
#include <vector>

#include "base/error.hpp"
#include "base/format.hpp"

namespace tokwatt {
namespace {

/// The library's own builder searches an ordered object for each key that it adds, which takes seconds for the tens of
/// thousands of modules that a quantised checkpoint may list.
class DocumentBuilder final : public Json::json_sax_t {
 public:
  explicit DocumentBuilder(std::string_view origin) : origin_(origin) {}

  bool null() override { return add(nullptr); }
  bool boolean(bool value) override { return add(value); }
  bool number_integer(number_integer_t value) override { return add(value); }
  bool number_unsigned(number_unsigned_t value) override { return add(value); }
  bool number_float(number_float_t value, const string_t&) override { return add(value); }
  bool string(string_t& value) override { return add(value); }
  bool binary(binary_t&) override { return false; }  // JSON text has none.
  bool start_object(std::size_t) override { return open(); }
  bool start_array(std::size_t) override { return open(); }

  bool key(string_t& name) override {
    open_.back().keys.push_back(name);
    return true;
  }

  bool end_array() override { return add(close().values); }

  /// A key that is repeated keeps its first place and its last value.
  bool end_object() override {
    Members members = close();
    Json::object_t object;
    object.reserve(members.keys.size());
    std::unordered_map<std::string_view, Json*> places;
    for (std::size_t at = 0; at < members.keys.size(); ++at) {
      Json*& place = places[members.keys[at]];
      if (place == nullptr) place = &object.emplace_back(members.keys[at], nullptr).second;
      *place = std::move(members.values[at]);
    }
    return add(std::move(object));
  }

  bool parse_error(std::size_t, const std::string&, const Json::exception& error) override {
    const std::string_view cause = error.what();
    throw InputError(formatted("{} is not valid JSON: {}", origin_, printable(cause.substr(cause.find(' ') + 1))));
  }

  Json take() { return std::move(open_.front().values.at(0)); }

 private:
  struct Members {
    std::vector<std::string> keys;
    Json::array_t values;
  };

  void limit_depth() const {
    if (std::cmp_greater(open_.size() - 1, max_json_depth))
      throw InputError(formatted("{} nests deeper than {} levels.", origin_, max_json_depth));
  }

  bool add(Json value) {
    limit_depth();
    open_.back().values.push_back(std::move(value));
    return true;
  }

  bool open() {
    limit_depth();
    open_.emplace_back();
    return true;
  }

  Members close() {
    Members members = std::move(open_.back());
    open_.pop_back();
    return members;
  }

  std::string_view origin_;
  std::vector<Members> open_{1};  ///< the first holds the document
};

}  // namespace

Json parse_json(std::string_view text, std::string_view origin) {
  DocumentBuilder builder(origin);
  Json::sax_parse(text, &builder);
  return builder.take();
}

std::string json_text(const Json& json, int indent) {
  return json.dump(indent, ' ', false, Json::error_handler_t::replace);
}

}  // namespace tokwatt
