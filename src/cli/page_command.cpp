#include <memory>

#include "base/files.hpp"
#include "cli/commands.hpp"
#include "cli/output.hpp"
#include "report/web_assets.hpp"

namespace tokwatt::cli {

void add_page_command(Command& root) {
  struct Options {
    std::string out = "tokwatt.html";
    bool json = false;
  };
  auto options = std::make_shared<Options>();
  root.subcommand("page", "Write the planner as one web page that works offline")
      .option("--out", options->out, "The file to write")
      .flag("--json", options->json, "Print the file's name as JSON")
      .action([options] {
        refuse_to_overwrite_unless(options->out, {".html", ".htm"});
        write_file(options->out, web::page_html());
        print_written(options->out, options->json);
        return Exit::done;
      });
}

}  // namespace tokwatt::cli
