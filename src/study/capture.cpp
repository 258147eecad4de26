#include "study/capture.hpp"

#include <algorithm>

#include "base/format.hpp"
#include "base/json.hpp"
#include "net/fetch.hpp"
#include "net/http_transport.hpp"
#include "run/fields.hpp"
#include "run/resume.hpp"
#include "run/settings.hpp"
#include "study/cells.hpp"

namespace tokwatt::study {
namespace {

void note_changed_protocol(run::RunFolder& folder, const Protocol& protocol) {
  const std::optional<Protocol> registered = registered_protocol(*folder.resumed());
  if (!registered) throw InputError("this run is no study. Resume it with `tokwatt measure` or `tokwatt tune`.");
  for (const std::string& change :
       run::differences(Json::parse(registered->registered_json), Json::parse(protocol.registered_json))) {
    folder.note_deviation("protocol_changed", formatted("The protocol changed after it was registered: {}.", change));
  }
}

bool overrides(const run::Field& field, const run::RunPatch& typed, const Protocol& protocol) {
  if (field.is(run::site)) return false;
  const auto differs_for = [&](const Server& server) {
    const run::RunPatch registered = run::overlaid(protocol.measure, server.measure);
    if (!field.given(registered)) return field.flag() != "--model" && field.flag() != "--seed";
    return field.words(registered) != field.words(typed);
  };
  return std::ranges::any_of(protocol.servers, differs_for);
}

void note_overrides(run::RunFolder& folder, const Protocol& protocol, const run::RunPatch& typed) {
  for (const run::Field* field : run::given_fields(typed)) {
    if (!overrides(*field, typed, protocol)) continue;
    folder.note_deviation("flag_override", formatted("The command line overrode the protocol: {} {}", field->flag(),
                                                     field->is(run::secret) ? "" : joined(field->words(typed), " ")));
  }
}

std::vector<Block> blocks_for(const run::RunFolder& folder, const Protocol& protocol, const run::RunPatch& asked) {
  if (folder.resumed()) {
    // A file of defaults only times the cells, so a study with none left to measure does not need it.
    run::RunPatch untimed = asked;
    untimed.defaults_file.reset();
    untimed.cleared.emplace_back("--defaults");
    std::vector<Block> blocks = blocks_of(protocol, untimed, folder.seed());
    if (folder.finished(cells_of(blocks))) return blocks;
  }
  std::vector<Block> blocks = blocks_of(protocol, asked, folder.seed());
  if (!folder.keeps_published_gate()) return blocks;
  for (Block& block : blocks) {
    run::use_published_gate(block.spec);
    for (run::LevelSpec& cell : block.cells) cell.warmup.gate.kind = GateKind::published;
  }
  return blocks;
}

void measure_block(run::RunFolder& folder, const Block& block, const run::Observer& observer) {
  const std::shared_ptr<void> held = observer.hold_interrupts();
  std::optional<ServerProcess> server;
  if (block.server.commands && !block.spec.site.demo) {
    observer.note(formatted("Starting the server {}", printable(block.server.name)));
    server.emplace(*block.server.commands, watch_of(*block.spec.site.endpoint, observer));
  }
  folder.measure(block.spec, {}, [&](run::Sweep& sweep, run::LevelRunner& runner) {
    for (const run::LevelSpec& cell : block.cells) sweep.take(runner, cell);
  });
}

}  // namespace

ServerProcess::Watch watch_of(const load::Endpoint& endpoint, const run::Observer& observer) {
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
          .interrupted = [&observer] { return observer.interrupts() > 0; }};
}

run::Recorded capture(const Protocol& protocol, const run::RunPatch& typed, const std::vector<std::string>& deviations,
                      const run::Destination& destination, const run::Observer& observer) {
  run::RunFolder folder(destination, run::overlaid(protocol.measure, typed).seed, observer);
  if (folder.resumed()) note_changed_protocol(folder, protocol);
  const run::RunPatch asked =
      folder.resumed() ? run::resumed_patch(folder.resumed()->settings_asked_json, typed) : typed;
  const std::vector<Block> blocks = blocks_for(folder, protocol, asked);
  for (const Block& block : blocks) run::check_site(block.spec.site);
  note_overrides(folder, protocol, asked);
  for (const std::vector<std::string>* declared : {&protocol.deviations, &deviations}) {
    for (const std::string& text : *declared) folder.note_deviation("user_deviation", text);
  }
  folder.expect_levels(cells_of(blocks).size());
  folder.register_as(asked, blocks.front().spec,
                     formatted(R"({{"sha256":"{}","protocol":{}}})", protocol.sha256, protocol.registered_json));
  observer.note(formatted("Recording to {}", folder.path().string()));
  return folder.record([&] {
    for (const Block& block : blocks) {
      if (!folder.finished(block.cells)) measure_block(folder, block, observer);
    }
  });
}

}  // namespace tokwatt::study
