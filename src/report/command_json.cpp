#include "report/command_json.hpp"

#include "base/json.hpp"

namespace tokwatt::report {

Json json_document(const Json& result, const std::vector<Warning>& warnings) {
  Json document = {{"schema", 1}};
  document.update(result);
  Json& list = document["warnings"] = Json::array();
  for (const Warning& warning : warnings) list.push_back({{"code", warning.code}, {"message", warning.message}});
  return document;
}

}  // namespace tokwatt::report
