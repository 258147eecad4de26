#include "replay/json_records.hpp"

#include <istream>

#include "base/files.hpp"
#include "base/format.hpp"
#include "base/json.hpp"
#include "replay/files.hpp"

namespace tokwatt::replay {
namespace {

bool is_one_of(int byte, std::string_view bytes) {
  return byte != EOF && bytes.find(static_cast<char>(byte)) != std::string_view::npos;
}

}  // namespace

JsonRecords::JsonRecords(std::istream& input, std::string origin, std::vector<Warning>& warnings)
    : input_(input.rdbuf()), origin_(std::move(origin)), warnings_(&warnings) {}

int JsonRecords::take() {
  if (++bytes_taken_ > max_file_bytes)
    fail(formatted("the file passes the limit of {} MiB", max_file_bytes / mebibyte));
  const int byte = input_->sbumpc();
  if (byte == '\n' || (byte == '\r' && input_->sgetc() != '\n')) ++line_;
  return byte;
}

bool JsonRecords::is_json() {
  while (is_one_of(input_->sgetc(), "\xEF\xBB\xBF \t\r\n")) take();
  // A comment or a code fence in a file that is named as JSON is a fault of its JSON, and no title above a table.
  const bool named_json = origin_.ends_with(".json") || origin_.ends_with(".jsonl");
  return is_one_of(input_->sgetc(), named_json ? "[{`#/" : "[{");
}

JsonNode JsonRecords::next() {
  int brackets = 0;
  // 0x1A is the end-of-file mark of Windows's copy command.
  while (is_one_of(input_->sgetc(), "\xEF\xBB\xBF \t\r\n[],\x1A") && brackets <= max_json_depth)
    brackets += take() == '[' ? 1 : 0;
  record_line_ = line_;
  if (brackets > max_json_depth) fail(formatted("the text nests deeper than {} levels", max_json_depth));
  if (input_->sgetc() == EOF) return {};
  if (input_->sgetc() != '{')
    fail("this is not a JSON object. The file should hold an array of them, or one to a line");
  if (!take_object()) {
    if (line_ > record_line_ + 1 && text_.find("\n{") != std::string::npos) fail("this object is never closed");
    warnings_->push_back(
        {"cut_off", formatted("{}, line {}: the last record is cut off, and is left out.", origin_, record_line_)});
    return {};
  }
  source_ = {formatted("{}, line {}", origin_, record_line_), &record_};
  record_ = parse_json(text_, source_.name + ": the record");
  return JsonNode::root_of(source_);
}

bool JsonRecords::take_object() {
  text_.clear();
  bool in_string = false;
  bool escaped = false;
  for (int depth = 0, byte = 0; (byte = take()) != EOF;) {
    text_ += static_cast<char>(byte);
    if (text_.size() > max_record_bytes)
      fail(formatted("this record passes the limit of {} MiB", max_record_bytes / mebibyte));
    if (std::exchange(escaped, false)) continue;
    if (in_string && byte == '\n' && input_->sgetc() != EOF) fail("a string runs over the end of its line");
    if (byte == '"') in_string = !in_string;
    escaped = in_string && byte == '\\';
    if (!in_string && byte == '{') ++depth;
    if (!in_string && byte == '}' && --depth == 0) return true;
  }
  return false;
}

void JsonRecords::fail(std::string_view cause) const {
  throw InputError(formatted("{}, line {}: {}.", origin_, record_line_, cause));
}

}  // namespace tokwatt::replay
