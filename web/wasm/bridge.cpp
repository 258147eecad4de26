// The page's way into the planner: JSON text in and out. An answer lasts until the next call.
#include <string>

#include "base/json.hpp"
#include "base/version.hpp"
#include "catalog/catalog_json.hpp"
#include "planner/api/json_api.hpp"

extern "C" {

const char* answer(const char* request) {
  static tokwatt::planner::JsonApi service;
  static std::string text;
  text = service.answer(request);
  return text.c_str();
}

const char* describe() {
  using namespace tokwatt;
  static const std::string text = json_text({{"version", version()},
                                             {"entries", catalog::catalog_json(catalog::Catalog::built_in())},
                                             {"fields", catalog::fields_json()}},
                                            -1);
  return text.c_str();
}
}
