#include <memory>

#include "base/files.hpp"
#include "cli/commands.hpp"
#include "cli/output.hpp"
#include "cli/overwrite.hpp"
#include "report/web_assets.hpp"

namespace tokwatt::cli {

void add_page_command(Command& root) {
  struct Options {
    std::string out = "tokwatt.html";
    bool json = false;
    Overwrite overwrite;
  };
  auto options = std::make_shared<Options>();
  Command command = root.subcommand("page", "Write the planner as one web page that works offline");
  command.option("--out", options->out, "The file to write")
      .flag("--json", options->json, "Print the file's name as JSON");
  options->overwrite.add_to(command);
  command.action([options] {
    options->overwrite.check(options->out, page_output);
    write_file(options->out, web::page_html());
    print_written(options->out, options->json);
    return Exit::done;
  });
}

}  // namespace tokwatt::cli
