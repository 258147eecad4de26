#include <algorithm>
#include <set>

#include "base/format.hpp"
#include "base/json.hpp"
#include "cli/commands.hpp"
#include "cli/interrupts.hpp"
#include "cli/output.hpp"
#include "cli/overwrite.hpp"
#include "cli/progress_display.hpp"
#include "load/endpoint.hpp"
#include "report/watch_json.hpp"
#include "text/watch_text.hpp"
#include "watch/history.hpp"
#include "watch/live.hpp"
#include "watch/metrics_page.hpp"
#include "watch/page_server.hpp"
#include "watch/seen_workload.hpp"

namespace tokwatt::cli {
namespace {

constexpr double ten_years_s = 3650 * 86400.0;
constexpr std::size_t most_servers = 256;

struct WatchOptions {
  std::vector<std::string> urls;
  sensors::SensorChoice sensors;
  std::optional<std::string> listen;
  std::optional<double> interval_s;
  std::optional<std::string> duration;
  std::optional<std::string> since;
  std::optional<std::string> server_labels;
  std::optional<std::string> workload_file;
  Overwrite overwrite;
  std::optional<double> idle_power_w;
  watch::Prices prices;
  bool json = false;
  bool quiet = false;
};

std::vector<watch::ServerAddress> servers_of(const WatchOptions& options) {
  std::vector<watch::ServerAddress> servers;
  std::set<std::string> places;
  for (const std::string& url : comma_separated(options.urls)) {
    load::Endpoint endpoint = load::endpoint_at(url);
    net::Url plain = endpoint.url;
    if (plain.host == "localhost" || plain.host == "::1" || plain.host == "0.0.0.0") plain.host = "127.0.0.1";
    std::string place = plain.shown();
    if (place.ends_with("/metrics")) place.resize(place.rfind('/'));
    if (!places.insert(place).second)
      throw InputError(formatted("--url names {} twice, which would count its tokens twice.", place));
    servers.push_back({std::move(endpoint.url), std::move(endpoint.headers)});
  }
  if (servers.size() > most_servers) throw InputError(formatted("--url takes up to {} servers.", most_servers));
  return servers;
}

/// Prometheus names a target by its host and port.
std::vector<std::string> instances_of(const WatchOptions& options) {
  std::vector<std::string> instances;
  for (const watch::ServerAddress& server : servers_of(options)) instances.push_back(server.url.authority());
  return instances;
}

watch::Watched watch_past(const WatchOptions& options) {
  constexpr std::string_view kind = "prometheus:";
  const std::vector<std::string>& sensors = options.sensors.sensors;
  if (sensors.size() != 1 || !sensors.front().starts_with(kind))
    throw InputError("--since reads a Prometheus server's history. Name it with one --sensor prometheus:URL.");
  if (options.listen || options.duration)
    throw InputError("--since reads the past, so leave out --listen and --duration.");
  if (options.server_labels && !options.urls.empty())
    throw InputError("--url and --server-labels both choose the servers. Leave out one.");
  return watch::watch_history({.prometheus = sensors.front().substr(kind.size()),
                               .gpus = options.sensors.gpus,
                               .server_labels = options.server_labels.value_or(""),
                               .instances = instances_of(options),
                               .since_s = seconds_for("--since", *options.since, {1, ten_years_s}),
                               .interval_s = options.interval_s,
                               .with_lengths = options.workload_file.has_value()});
}

/// Says so when a source stops or starts to count.
void note_changes(const watch::Watched& watched, std::set<std::string>& down, ProgressDisplay& display) {
  if (watched.ledger.seconds() <= 0) return;
  for (const watch::Source& source : watched.ledger.sources(watched.now_s)) {
    if (source.up && down.erase(source.name) > 0) display.alert(printable(source.name) + " counts again.");
    if (!source.up && down.insert(source.name).second)
      display.alert(printable(formatted("Not counting: {} {}.", source.name, source.trouble)));
  }
}

watch::Watched watch_now(const WatchOptions& options) {
  if (options.urls.empty()) throw InputError("watch needs the server's --url, or --since and a Prometheus server.");
  if (options.server_labels) throw InputError("--server-labels goes with --since.");
  watch::LiveSpec spec{.servers = servers_of(options)};
  spec.sensors = options.sensors;
  spec.interval_s = options.interval_s.value_or(spec.interval_s);
  if (options.duration) spec.duration_s = seconds_for("--duration", *options.duration, {0.1, ten_years_s});
  spec.with_lengths = options.workload_file.has_value();
  spec.waits_for_servers = options.listen.has_value();

  const Interrupts interrupts;
  std::optional<watch::PageServer> server;
  if (options.listen) server.emplace(*options.listen);
  ProgressDisplay display(options.quiet);
  std::set<std::string> down;
  bool announced = false;
  const auto show = [&](const watch::Watched& watched) {
    if (server) server->publish(metrics_page(watched, options.prices));
    if (server && !std::exchange(announced, true)) display.alert("The counters are at " + server->url());
    note_changes(watched, down, display);
    display.show(text::watch_line(watched, options.prices), watched.now_s);
  };
  return watch::watch_live(spec, {show, Interrupts::count});
}

Exit run_watch(const WatchOptions& options) {
  if (options.workload_file) options.overwrite.check(*options.workload_file, workload_output);
  watch::Watched watched = options.since ? watch_past(options) : watch_now(options);
  const watch::Ledger& ledger = watched.ledger;
  // The summary of a long watch must come out even if its workload cannot be saved.
  std::exception_ptr failure;
  try {
    if (options.workload_file) save_workload(*options.workload_file, workload_seen(watched, watched.warnings));
  } catch (const std::runtime_error&) {
    failure = std::current_exception();
  }
  const watch::EnergySplit split =
      split_energy(ledger.credible_totals(), ledger.blocks(), ledger.update_period_s(), options.idle_power_w);
  if (options.json) {
    print_json(report::watch_json(watched, options.prices, split), warnings_of(watched));
  } else {
    print_text(text::watch_text(watched, options.prices, split), warnings_of(watched));
  }
  if (failure) std::rethrow_exception(failure);
  return ledger.credible_totals().seconds > 0 ? Exit::done : Exit::not_valid;
}

}  // namespace

void add_watch_command(Command& root) {
  const auto options = std::make_shared<WatchOptions>();
  Command command = root.subcommand("watch", "Count the joules per token of a server in production, with no load sent");
  command
      .repeated("--url,--base-url", options->urls,
                "A server on the metered GPUs; repeatable. A key comes from OPENAI_API_KEY")
      .repeated("--sensor", options->sensors.sensors,
                "nvml (the default), amd, rapl, dcgm:URL or prometheus:URL; repeatable")
      .repeated("--gpu", options->sensors.gpus,
                "The GPUs that the servers use: UUIDs or indices, comma-separated, or all")
      .option("--listen", options->listen, "Serve Prometheus counters at HOST:PORT, or at a PORT on 127.0.0.1")
      .option("--interval", options->interval_s, {0.05, 600}, "Seconds between readings of the servers (1)")
      .option("--duration", options->duration, "Stop after this long: seconds, 15m, 2h or 7d (default: at Ctrl-C)")
      .option("--save-workload", options->workload_file,
              "Write the rate, lengths and cached share to a file for --workload")
      .option("--idle-power", options->idle_power_w, {0, 1e8},
              "Watts of all the metered GPUs at rest, for a server that never rests")
      .flag("--json", options->json, "Print the summary as JSON")
      .flag("--quiet", options->quiet, "Show no live line")
      .group("The past, from --sensor prometheus:URL")
      .option("--since", options->since, "Sum up this much of Prometheus's history, such as 7d")
      .option("--server-labels", options->server_labels, R"(The servers in it, such as job="vllm", in place of --url)")
      .group("Prices")
      .option("--price-per-kwh", options->prices.price_per_kwh, {0, 1e9}, "Gives the cost, in its currency")
      .option("--co2-g-per-kwh", options->prices.co2_g_per_kwh, {0, 1e5}, "The grid's intensity, which gives the CO2")
      .option("--pue", options->prices.pue, {1, 10}, "The facility's energy over the equipment's; scales cost and CO2");
  options->overwrite.add_to(command.group("Options"));
  command.action([options] {
    options->sensors.gpus = comma_separated(options->sensors.gpus);
    return run_watch(*options);
  });
}

}  // namespace tokwatt::cli
