#include <sys/resource.h>

#include <algorithm>
#include <set>

#include "base/format.hpp"
#include "base/json.hpp"
#include "base/shell.hpp"
#include "cli/commands.hpp"
#include "cli/doctor.hpp"
#include "cli/output.hpp"
#include "net/fetch.hpp"
#include "net/http_transport.hpp"
#include "run/patch.hpp"
#include "sensors/server_metrics.hpp"

namespace tokwatt::cli {
namespace {

struct DoctorOptions {
  std::optional<std::string> url;
  std::optional<std::string> model;
  std::string api = "completions";
  std::vector<std::string> sensors;
  double watch_s = 2;
  bool json = false;
};

ServerCheck check_server(const load::Endpoint& endpoint, const DoctorOptions& options) {
  ServerCheck check{.url = endpoint.url.shown()};
  load::Workload workload;
  workload.model = options.model.value_or("");
  workload.api = load::api_named(options.api);
  if (workload.api == load::Api::embeddings) workload.spec.output = workload::Lengths::fixed(0);
  try {
    const SteadyClock clock;
    net::HttpTransport transport(endpoint.url, clock);
    check.info = load::handshake(transport, endpoint, workload);
    const net::Fetched page = net::fetch(transport, endpoint.get(check.info.metrics_path), 5, std::size_t{16} << 20);
    for (const ServerMetric& metric : sensors::server_metrics(page.ok() ? page.body : "", 0)) {
      check.metrics.push_back(metric.name);
    }
  } catch (const std::runtime_error& error) {
    check.problem = error.what();
  }
  return check;
}

std::vector<Warning> warnings_of(const Diagnosis& diagnosis) {
  // Loose, because a watch of seconds has a tenth of a second of play at each end.
  constexpr double most_disagreement = 0.15;
  std::vector<Warning> warnings = diagnosis.server ? diagnosis.server->info.warnings : std::vector<Warning>();
  for (const sensors::Survey& survey : diagnosis.sensors) {
    std::ranges::copy(survey.warnings, std::back_inserter(warnings));
    for (const auto& [found, mean_w, counter_w, period_s] : survey.devices) {
      std::ranges::copy(found.caveats, std::back_inserter(warnings));
      if (!mean_w || !counter_w || std::abs(*counter_w - *mean_w) <= most_disagreement * *mean_w) continue;
      warnings.push_back(
          {"energy_counter_mismatch",
           formatted("The energy counter of {} rose at {:.0f} W while its power read {:.0f} W. If the load "
                     "was steady, one of them is wrong.",
                     found.device.uuid, *counter_w, *mean_w)});
    }
  }
  return warnings;
}

/// `specs` are the values of --sensor that the diagnosis surveyed, in its order.
std::string next_command(const Diagnosis& diagnosis, const std::vector<std::string>& specs,
                         const DoctorOptions& options) {
  std::set<std::string> gpus;
  std::vector<std::string> working;
  for (std::size_t at = 0; at < specs.size(); ++at) {
    const std::vector<sensors::Observed>& devices = diagnosis.sensors[at].devices;
    const auto meters = [](const sensors::Observed& one) { return sensors::measures_energy(one.found.reading); };
    if (std::ranges::none_of(devices, meters)) continue;
    working.push_back(run::sensor_without_secrets(specs[at]));
    for (const sensors::Observed& one : devices) {
      if (one.found.device.kind == DeviceKind::gpu) gpus.insert(one.found.device.uuid);
    }
  }
  CommandWords line{{"tokwatt", "measure"}};
  line.add("--url", diagnosis.server ? diagnosis.server->url : "URL");
  if (options.model) line.add("--model", *options.model);
  if (options.api != "completions") line.add("--api", options.api);
  line.words.insert(line.words.end(), {"--rate", "2,10,40", "--quick"});
  if (working.empty()) working = {"none"};
  if (working != std::vector<std::string>{"nvml"}) {
    for (const std::string& sensor : working) line.add("--sensor", sensor);
  }
  if (gpus.size() > 1) line.add("--gpu", "UUID,...");
  return command_line(line.words);
}

Exit run_doctor(const DoctorOptions& options) {
  const auto endpoint = options.url ? std::optional(load::endpoint_at(*options.url)) : std::nullopt;
  std::vector<std::string> specs = options.sensors;
  if (specs.empty()) specs = {"nvml", "amd", "rapl"};
  std::erase(specs, "none");

  Diagnosis diagnosis{.sensors = sensors::survey(specs, options.watch_s)};
  if (endpoint) diagnosis.server = check_server(*endpoint, options);
  rlimit open_files{};
  getrlimit(RLIMIT_NOFILE, &open_files);
  diagnosis.open_files_limit = open_files.rlim_max;
  diagnosis.next_command = next_command(diagnosis, specs, options);
  if (options.json) {
    print_json(diagnosis_json(diagnosis), warnings_of(diagnosis));
  } else {
    print_text(diagnosis_text(diagnosis), warnings_of(diagnosis));
  }

  // A machine with no sensor is a finding. Only what the user named and does not work is a failure.
  const auto is_down = [](const sensors::Survey& survey) { return survey.problem.has_value(); };
  const bool sensor_failed = !options.sensors.empty() && std::ranges::any_of(diagnosis.sensors, is_down);
  return sensor_failed || (diagnosis.server && diagnosis.server->problem) ? Exit::could_not_run : Exit::done;
}

}  // namespace

void add_doctor_command(Command& root) {
  const auto options = std::make_shared<DoctorOptions>();
  root.subcommand("doctor", "Show what this machine, and a server, can measure")
      .option("--url,--base-url", options->url, "Also try this server, with a few short requests")
      .option("--model", options->model, "The model to try, if the server has several")
      .choice("--api", options->api, {"completions", "chat", "embeddings"}, "The route to try")
      .repeated("--sensor", options->sensors, "Try this sensor in place of nvml, amd and rapl; repeatable")
      .option("--watch", options->watch_s, {0.1, 600}, "Seconds to watch the sensors")
      .flag("--json", options->json, "Print the findings as JSON")
      .action([options] { return run_doctor(*options); });
}

}  // namespace tokwatt::cli
