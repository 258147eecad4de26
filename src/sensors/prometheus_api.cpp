#include "sensors/prometheus_api.hpp"

#include <cctype>
#include <cmath>

#include "base/json.hpp"

namespace tokwatt::sensors {
namespace {

std::string percent_encoded(std::string_view text) {
  std::string encoded;
  for (const unsigned char byte : text) {
    encoded += std::isalnum(byte) != 0 ? std::string(1, static_cast<char>(byte)) : formatted("%{:02X}", byte);
  }
  return encoded;
}

}  // namespace

PrometheusApi::PrometheusApi(const std::string& address)
    : source_(net::parse_url(address.substr(0, address.find('#')), "--sensor prometheus")),
      gpu_labels_(address.find('#') == std::string::npos ? "" : address.substr(address.find('#') + 1)) {}

double PrometheusApi::now_s() {
  double time_s = 0;
  query("time()", std::nullopt, [&](const Json& result) { time_s = result.at(0).get<double>(); });
  return time_s;
}

std::optional<double> PrometheusApi::value_of(const std::string& expression) {
  std::optional<double> value;
  query(expression, std::nullopt, [&](const Json& result) {
    if (!result.empty()) value = parse_number(result.at(0).at("value").at(1).get<std::string>());
  });
  return value;
}

std::size_t PrometheusApi::read(const std::vector<std::string_view>& names, const std::string& labels, double seconds,
                                std::optional<double> until_s, const OnSample& take) {
  const std::string expression = formatted(R"({{__name__=~"{}",{}}}[{:.0f}s])",
                                           joined({names.begin(), names.end()}, "|"), labels, std::ceil(seconds));
  std::size_t samples = 0;
  query(expression, until_s, [&](const Json& result) {
    for (const Json& entry : result) {
      Series series{.name = entry.at("metric").at("__name__")};
      for (const auto& [key, value] : entry.at("metric").items()) series.labels.emplace_back(key, value);
      for (const Json& point : entry.at("values")) {
        ++samples;
        if (const auto value = parse_number(point.at(1).get<std::string>()))
          take(series, point.at(0).get<double>(), *value);
      }
    }
  });
  return samples;
}

void PrometheusApi::query(const std::string& expression, std::optional<double> time_s,
                          const std::function<void(const Json&)>& use) {
  const std::string page =
      source_.get(formatted("{}{}query={}{}", url().target("/api/v1/query"), url().query.empty() ? '?' : '&',
                            percent_encoded(expression), time_s ? formatted("&time={:.3f}", *time_s) : ""));
  try {
    use(parse_json(page, url().shown()).at("data").at("result"));
  } catch (const std::exception&) {
    throw RunError(formatted("{} did not answer as Prometheus does. Give its address without /api/v1.", url().shown()));
  }
}

}  // namespace tokwatt::sensors
