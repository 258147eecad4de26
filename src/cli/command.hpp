#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "run/fields.hpp"

namespace CLI {
class App;
}

namespace tokwatt::cli {

enum class Exit { done = 0, could_not_run = 1, bad_input = 2, not_valid = 3, different = 4 };

/// One command's flags. Only command.cpp includes CLI11, which is slow to compile.
/// `names` is CLI11's form: "--rate,--request-rate", or a bare word for a positional argument.
/// Each target must outlive parsing: keep a command's options in a shared_ptr that its action captures.
class Command {
 public:
  explicit Command(CLI::App& app, std::function<Exit()>& chosen) : app_(&app), chosen_(&chosen) {}

  Command subcommand(const std::string& name, const std::string& summary);
  /// Text that ends its --help.
  Command& footer(const std::string& text);
  /// The heading in --help for the flags added from here on.
  Command& group(const std::string& heading);

  Command& flag(const std::string& names, bool& target, const std::string& help);
  /// A flag for another form of output. It excludes those before it, so add it after --json.
  Command& form(const std::string& name, const std::function<void()>& choose, const std::string& help);
  Command& option(const std::string& names, std::string& target, const std::string& help);
  Command& option(const std::string& names, std::optional<std::string>& target, const std::string& help);
  Command& choice(const std::string& names, std::string& target, const std::vector<std::string>& allowed,
                  const std::string& help);
  /// Another tool's flag, whose allowed values all mean the same here.
  Command& accepted(const std::string& names, const std::vector<std::string>& allowed, const std::string& help);
  /// Takes several words, and may be repeated.
  Command& option(const std::string& names, std::vector<std::string>& target, const std::string& help);
  /// Takes one word each time, and may be repeated.
  Command& repeated(const std::string& names, std::vector<std::string>& target, const std::string& help);
  Command& option(const std::string& names, double& target, Range range, const std::string& help);
  Command& option(const std::string& names, std::optional<double>& target, Range range, const std::string& help);
  Command& option(const std::string& names, int& target, Range range, const std::string& help);
  Command& option(const std::string& names, std::optional<int>& target, Range range, const std::string& help);
  /// One word, which `read` checks and stores.
  Command& parsed(const std::string& names, const std::function<void(const std::string&)>& read,
                  const std::string& help);
  /// A row of the table of a run's fields.
  Command& field(const run::Field& field, run::RunPatch& patch);
  /// Makes the option added last a required one.
  Command& required();

  /// What runs once the whole command line has parsed.
  void action(std::function<Exit()> run);

 private:
  CLI::App* app_;
  std::function<Exit()>* chosen_;
};

/// Parses `arguments` (without the program's name) and runs the chosen command. Throws InputError for bad flags.
Exit dispatch(const std::vector<std::string>& arguments, const std::function<void(Command&)>& add_commands);

}  // namespace tokwatt::cli
