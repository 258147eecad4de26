#include "base/format.hpp"
#include "base/json.hpp"
#include "cli/commands.hpp"
#include "cli/interrupts.hpp"
#include "cli/measure_plan.hpp"
#include "cli/output.hpp"
#include "cli/run_description.hpp"
#include "cli/run_folder.hpp"
#include "cli/study_cells.hpp"
#include "cli/study_conclusion.hpp"
#include "net/fetch.hpp"
#include "net/http_transport.hpp"
#include "report/result_json.hpp"

namespace tokwatt::cli {
namespace {

struct StudyRunOptions {
  std::string protocol_file;
  bool dry_run = false;
  std::vector<std::string> deviations;
  MeasureOptions measure;
};

Exit print_dry_run(const StudyProtocol& protocol, const std::vector<StudyBlock>& blocks, bool json) {
  std::vector<run::LevelSpec> cells;
  double idle_s = 0;
  Json rows = Json::array();
  std::string table;
  for (const StudyBlock& block : blocks) {
    for (const run::LevelSpec& cell : block.cells) {
      if (cell.arm != Arm::warm || &cell == block.cells.data()) idle_s += block.options.idle_s;
      cells.push_back(cell);
      const Level level{.traffic = {.rate = cell.load.rate, .concurrency = cell.load.concurrency}, .label = cell.label};
      rows.push_back({{"server", cell.label.empty() ? Json() : Json(cell.label)},
                      {"repeat", block.repeat + 1},
                      {"arm", report::arm_name(cell.arm)},
                      {"rate", cell.load.rate},
                      {"concurrency", cell.load.concurrency},
                      {"plan", plan_json(cell)}});
      table +=
          formatted("{:>4}  {:>6}  {:<6}  {:<40}  {}\n", cells.size(), block.repeat + 1, report::arm_name(cell.arm),
                    printable(analysis::level_name(level), 40), time_needed_text({cell}, 0));
    }
  }
  const run::TimeNeeded needed = run::time_needed(cells).value();
  if (json) {
    print_json({{"protocol", protocol_json(protocol)},
                {"cells", rows},
                {"gpu_time_s", needed.least_s + idle_s},
                {"gpu_time_at_most_s", needed.most_s + idle_s}});
    return Exit::done;
  }
  print_text(formatted("{}\n{:>4}  {:>6}  {:<6}  {:<40}  {}\n{}\nGPU time: {}, and the drains and server starts.\n{}",
                       protocol_text(protocol), "cell", "repeat", "arm", "load", "time", table,
                       time_needed_text(cells, idle_s),
                       protocol.shuffle ? "The order is drawn from the seed; pass --seed to fix it.\n" : ""));
  return Exit::done;
}

void note_deviations(RunFolder& folder, const StudyProtocol& protocol, const StudyRunOptions& options) {
  if (folder.resumed()) {
    const std::optional<StudyProtocol> registered = registered_protocol(*folder.resumed());
    if (!registered) throw InputError("this run is no study. Resume it with `tokwatt measure`.");
    for (const std::string& change :
         differences(Json::parse(registered->registered_json), Json::parse(protocol.registered_json))) {
      folder.note_deviation("protocol_changed", formatted("The protocol changed after it was registered: {}.", change));
    }
  }
  const Json typed = storable_flags(options.measure.flags);
  for (const auto& [name, values] : typed.items()) {
    const auto registered = protocol.measure.find(name);
    const bool left_open = registered == protocol.measure.end();
    if (is_site_flag(name) || (left_open ? name == "--model" || name == "--seed" : Json(registered->second) == values))
      continue;
    folder.note_deviation(
        "flag_override",
        formatted("The command line overrode the protocol: {} {}", name,
                  joined(values.is_null() ? std::vector<std::string>() : values.get<std::vector<std::string>>(), " ")));
  }
  for (const std::vector<std::string>* declared : {&protocol.deviations, &options.deviations}) {
    for (const std::string& text : *declared) folder.note_deviation("user_deviation", text);
  }
}

run::ServerProcess::Watch watch_of(const load::Endpoint& endpoint) {
  const auto ask = [endpoint] {
    const SteadyClock clock;
    net::HttpTransport transport(endpoint.url, clock);
    return net::fetch(transport, endpoint.get("/v1/models"), 5, std::size_t{1} << 24);
  };
  return {.listening =
              [ask] {
                const net::Fetched answer = ask();
                return !answer.failure || answer.failure->kind != net::Failure::Kind::unreachable;
              },
          // A server that is still loading says 503. A refusal such as 401 is for the probe to explain.
          .ready =
              [ask] {
                const net::Fetched answer = ask();
                return !answer.failure && answer.status < 500;
              },
          .interrupted = [] { return Interrupts::count() > 0; }};
}

void measure_block(RunFolder& folder, const StudyBlock& block) {
  const Interrupts interrupts;
  std::optional<run::ServerProcess> server;
  if (block.server.commands && !block.options.demo) {
    if (!block.options.quiet) print_note(formatted("Starting the server {}", printable(block.server.name)));
    server.emplace(*block.server.commands, watch_of(endpoint_from(block.options.load)));
  }
  folder.measure(block.options, {}, [&](run::Sweep& sweep, run::LevelRunner& protocol) {
    for (const run::LevelSpec& cell : block.cells) sweep.take(protocol, cell);
  });
}

Exit run_study(StudyRunOptions options) {
  const StudyProtocol protocol = read_study_protocol(options.protocol_file);
  Flags& typed = options.measure.flags;
  for (const char* own : {"--dry-run", "--deviation"}) typed.erase(own);
  MeasureOptions whole_study = parse_measure_flags(overlaid(protocol.measure, typed));
  if (options.dry_run) {
    return print_dry_run(protocol, study_blocks(protocol, typed, whole_study.seed.value_or(0)), whole_study.json);
  }

  RunFolder folder(whole_study);
  if (folder.resumed() && folder.resumed()->protocol_json != "{}") typed = flags_to_resume(*folder.resumed(), typed);
  const std::vector<StudyBlock> blocks = study_blocks(protocol, typed, folder.seed());
  note_deviations(folder, protocol, options);
  std::size_t cells = 0;
  for (const StudyBlock& block : blocks) {
    check_description(block.options);
    cells += block.cells.size();
  }
  folder.expect_levels(cells);
  folder.register_as(typed, formatted(R"({{"sha256":"{}","protocol":{}}})", protocol.sha256, protocol.registered_json));
  if (!whole_study.quiet) print_note(formatted("Recording to {}", folder.path().string()));
  const Exit recording_status = folder.record([&] {
    for (const StudyBlock& block : blocks) {
      if (!folder.finished(block.cells)) measure_block(folder, block);
    }
  });
  try {
    const Exit result_status = conclude_study(folder.path(), protocol, blocks.front().options);
    return recording_status == Exit::done ? result_status : recording_status;
  } catch (const InputError& error) {
    if (recording_status == Exit::done) throw;
    print_note(formatted("Too little was measured to conclude: {}", error.what()));
    return recording_status;
  }
}

}  // namespace

void add_study_run_command(Command& study) {
  auto options = std::make_shared<StudyRunOptions>();
  Command command = study.subcommand("run", "Capture, then analyse, a pre-registered study");
  command.option("protocol", options->protocol_file, "The study's YAML file")
      .required()
      .flag("--dry-run", options->dry_run, "Print the cells and the GPU time, and measure nothing")
      .repeated("--deviation", options->deviations, "A departure from the protocol, to be disclosed; repeatable");
  options->measure.add_to(command);
  command.action([options, command] {
    options->measure.flags = command.typed();
    return run_study(*options);
  });
}

}  // namespace tokwatt::cli
