// The page's way into the planner: JSON text in and out. An answer lasts until the next call.
#include <algorithm>
#include <cstdio>
#include <string>
#include <utility>

#include "base/json.hpp"
#include "base/version.hpp"
#include "catalog/catalog_json.hpp"
#include "planner/api/json_api.hpp"

extern "C" {

const char* answer(const char* request) {
  static tokwatt::planner::JsonApi service;
  static std::string text;
  std::string last_line;
  // Standard output reaches the page a line at a time, while the search goes on.
  text = service.answer(request, [&](const tokwatt::planner::SearchProgress& progress) {
    const std::size_t percent = 100 * progress.done / std::max<std::size_t>(progress.total, 1);
    const std::string line =
        tokwatt::json_text({{"stage", progress.stage}, {"share", static_cast<double>(percent) / 100}}, -1);
    if (line != std::exchange(last_line, line)) std::puts(line.c_str());
  });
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
