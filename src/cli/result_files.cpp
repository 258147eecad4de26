#include "cli/result_files.hpp"

#include "base/files.hpp"
#include "base/format.hpp"
#include "base/json.hpp"
#include "base/shell.hpp"
#include "cli/output.hpp"
#include "cli/results.hpp"
#include "report/run_report.hpp"
#include "report/web_assets.hpp"

namespace tokwatt::cli {

void write_report(const std::filesystem::path& file, const report::Document& document) {
  write_file(file, file.extension() == ".md" ? report::markdown_of(document)
                                             : report::html_of(document, web::report_template()));
}

bool save_outputs(const std::filesystem::path& folder, const analysis::RunResult& result, bool quiet) {
  try {
    write_file(folder / "result.json", json_text(json_document(result_document(result), result.warnings)) + "\n");
    write_report(folder / "report.html",
                 report::report_on(folder.string(), *recording::open_recording(folder), result));
  } catch (const RunError& error) {
    print_note(formatted("error: {} `{}` gives the result again.", error.what(),
                         command_line({"tokwatt", "analyze", folder.string()})));
    return false;
  }
  if (!quiet)
    print_note(formatted("Saved in {0}. Open {1} for the report.", folder.string(), (folder / "report.html").string()));
  return true;
}

}  // namespace tokwatt::cli
