#include <memory>

#include "base/format.hpp"
#include "base/json.hpp"
#include "base/version.hpp"
#include "bundle/bundle.hpp"
#include "bundle/verify.hpp"
#include "cli/commands.hpp"
#include "cli/output.hpp"
#include "cli/overwrite.hpp"
#include "cli/source_options.hpp"

namespace tokwatt::cli {
namespace {

constexpr const char* what_verifying_shows =
    "Verifying shows that the figures follow from the recordings. It does not show who measured,\n"
    "or that the recordings are real.";

struct BundleOptions {
  std::vector<std::string> sources;
  std::string zip;
  bool redact = false;
  bool json = false;
  Overwrite overwrite;
  SourceOptions reading;
};

std::string bundled_runs_text(const bundle::Contents& contents) {
  std::string text;
  for (const bundle::BundledRun& run : contents.runs) {
    text += formatted("  {}: {}{}{}\n", printable(run.folder), run.valid ? "valid" : "NOT VALID",
                      run.simulated ? ", SIMULATED" : "", run.model.empty() ? "" : ", " + printable(run.model));
    if (run.command) text += formatted("    {}\n", *run.command);
  }
  return text;
}

std::vector<Warning> bundled_runs_warnings(const bundle::Contents& contents) {
  std::vector<Warning> warnings;
  for (const bundle::BundledRun& run : contents.runs) {
    if (!run.valid)
      warnings.push_back({"not_valid", formatted("{} is not valid, and its result says why.", printable(run.folder))});
  }
  return warnings;
}

/// By the name of its first file.
bool is_bundle(std::string_view bytes) {
  constexpr std::size_t first_name_at = 30;
  return bytes.starts_with("PK") && bytes.find(bundle::hashes_name) == first_name_at;
}

Exit run_bundle(const BundleOptions& options) {
  if (!options.zip.ends_with(".zip")) throw InputError("--out needs a name that ends in .zip.");
  options.overwrite.check(options.zip, {"a tokwatt bundle", is_bundle});
  const bundle::Contents contents =
      bundle::write_bundle(options.sources, options.reading.import_options(), options.redact, options.zip);
  if (options.json) {
    print_json({{"file", options.zip}, {"redacted", contents.redacted}, {"runs", bundle::runs_json(contents.runs)}},
               bundled_runs_warnings(contents));
  } else {
    print_text(formatted("Wrote {}\n{}{}", options.zip, bundled_runs_text(contents),
                         options.redact ? "" : "It names hosts, paths and GPUs' UUIDs. --redact leaves those out.\n"),
               bundled_runs_warnings(contents));
  }
  return Exit::done;
}

Exit run_verify(const BundleOptions& options) {
  const bundle::Verification found = bundle::verify_bundle(options.zip);
  const bool verified = found.problems.empty();
  std::vector<Warning> warnings = bundled_runs_warnings(found.contents);
  if (found.contents.tokwatt_version != version()) {
    warnings.push_back(
        {"other_version", formatted("The bundle was made by tokwatt {}, and this is {}. Another release may "
                                    "compute or word a figure otherwise.",
                                    printable(found.contents.tokwatt_version, 40), version())});
  }
  if (options.json) {
    print_json({{"verified", verified},
                {"files", found.files},
                {"figures", found.figures},
                {"problems", found.problems},
                {"shows", printable(what_verifying_shows)},
                {"tokwatt_version", found.contents.tokwatt_version},
                {"redacted", found.contents.redacted},
                {"runs", bundle::runs_json(found.contents.runs)}},
               warnings);
  } else if (verified) {
    print_text(formatted("Consistent: {} files match their hashes, and {} figures came out the same again.\n{}{}\n",
                         found.files, found.figures, bundled_runs_text(found.contents), what_verifying_shows),
               warnings);
  } else {
    print_text(formatted("NOT CONSISTENT\n  - {}\n", joined(found.problems, "\n  - ")), warnings);
  }
  return verified ? Exit::done : Exit::different;
}

}  // namespace

void add_bundle_commands(Command& root) {
  const auto options = std::make_shared<BundleOptions>();
  Command bundling = root.subcommand("bundle", "Write runs and their results as one zip that others can verify");
  bundling.option("sources", options->sources, "Run folders or captures").required();
  bundling.option("--out", options->zip, "FILE.zip").required();
  bundling.flag("--redact", options->redact, "Leave out hosts, paths, UUIDs, notes and whatever may hold a prompt");
  bundling.flag("--json", options->json, "Print the list of runs as JSON");
  options->overwrite.add_to(bundling);
  options->reading.add_to(bundling);
  bundling.action([options] { return run_bundle(*options); });

  Command verifying = root.subcommand("verify", "Check a bundle's hashes, and recompute its figures");
  verifying.option("file", options->zip, "A zip that `bundle` wrote").required();
  verifying.flag("--json", options->json, "Print the findings as JSON");
  verifying.action([options] { return run_verify(*options); });
}

}  // namespace tokwatt::cli
