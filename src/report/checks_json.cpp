#include "base/json.hpp"
#include "report/checks.hpp"

namespace tokwatt::report {

Json with_checks(Json document, const analysis::Checks& checks) {
  if (checks.empty()) return document;
  Json& requirements = document["requirements"];
  requirements["passed"] = analysis::all_passed(checks);
  for (const analysis::Check& check : checks) {
    const Traffic traffic = check.traffic.value_or(Traffic());
    const std::optional<analysis::Interval> interval = check.figure ? check.figure->interval : std::nullopt;
    Json json;
    json["requirement"] = check.requirement;
    json["label"] = check.label.empty() ? Json() : Json(check.label);
    json["rate"] = traffic.rate;
    json["concurrency"] = traffic.concurrency;
    json["outcome"] = analysis::decision_name(check.decision);
    json["value"] = check.figure ? Json(check.figure->value) : Json();
    json["low"] = interval ? Json(interval->low) : Json();
    json["high"] = interval ? Json(interval->high) : Json();
    json["more_runs"] = check.more_runs;
    json["detail"] = check.detail.empty() ? Json() : Json(check.detail);
    requirements["checks"].push_back(json);
  }
  return document;
}

}  // namespace tokwatt::report
