#include "cli/command.hpp"

#include <CLI/CLI.hpp>

#include <iostream>
#include <span>

#include "base/error.hpp"
#include "base/format.hpp"
#include "base/version.hpp"
#include "cli/safe_errors.hpp"

namespace tokwatt::cli {
namespace {

std::string first_name(const std::string& names) { return names.substr(0, names.find(',')); }

CLI::Option* add_text(CLI::App& app, const std::string& names, const std::string& help, const std::string& type,
                      const std::function<void(const std::string&)>& store) {
  return app.add_option_function<std::string>(names, store, help)->type_name(type);
}

CLI::Option* add_choice(CLI::App& app, const std::string& names, const std::vector<std::string>& allowed,
                        const std::string& help, const std::function<void(const std::string&)>& store) {
  return add_text(app, names, help, joined(allowed, "|"),
                  [=](const std::string& text) { store(allowed[choice_for(first_name(names), text, allowed)]); });
}

template <typename Target>
CLI::Option* add_real(CLI::App& app, const std::string& names, Target& target, Range range, const std::string& help) {
  return add_text(app, names, help, "NUMBER", [&target, range, flag = first_name(names)](const std::string& text) {
    target = number_for(flag, text, range);
  });
}

template <typename Target>
CLI::Option* add_whole(CLI::App& app, const std::string& names, Target& target, Range range, const std::string& help) {
  return add_text(app, names, help, "N", [&target, range, flag = first_name(names)](const std::string& text) {
    target = whole_number_for(flag, text, range);
  });
}

/// vLLM also takes -tp for --tp, and underscores for a flag's dashes.
std::string in_usual_spelling(std::string word) {
  const std::size_t name_size = std::min(word.find('='), word.size());
  const std::string name = word.substr(0, name_size);
  if (name == "-tp" || name == "-pp" || name == "-dp") return "-" + word;
  if (word.starts_with("--") && name.find(' ') == std::string::npos)
    std::replace(word.begin(), word.begin() + name_size, '_', '-');
  return word;
}

/// For the shells' completion scripts: the words that the last of `typed` may become, each with its help after a tab.
void print_completions(const CLI::App& root, const std::vector<std::string>& typed) {
  const CLI::App* app = &root;
  const CLI::Option* awaiting_value = nullptr;
  for (const std::string& word : std::span(typed).first(typed.size() - 1)) {
    const auto named = app->get_subcommands([&](const CLI::App* command) { return command->get_name() == word; });
    if (!named.empty() && awaiting_value == nullptr) app = named.front();
    const CLI::Option* option = word.starts_with("--") ? app->get_option_no_throw(word) : nullptr;
    awaiting_value = option != nullptr && option->get_expected() > 0 ? option : nullptr;
  }
  const auto offer = [&](const std::string& word, const std::string& help) {
    if (word.starts_with(typed.back())) std::cout << word << '\t' << printable(help) << '\n';
  };
  if (awaiting_value != nullptr) {
    const std::vector<std::string> choices = CLI::detail::split(awaiting_value->get_type_name(), '|');
    if (choices.size() == 1) return;
    for (const std::string& choice : choices) offer(choice, "");
  } else if (typed.back().starts_with('-')) {
    for (const CLI::Option* option : app->get_options()) {
      for (const std::string& name : option->get_lnames()) offer("--" + name, option->get_description());
    }
  } else {
    for (const CLI::App* command : app->get_subcommands({})) offer(command->get_name(), command->get_description());
  }
}

/// The command after which a word stands that is none of its subcommands, if there is one.
const CLI::App* awaiting_command(const CLI::App& app) {
  if (const auto chosen = app.get_subcommands(); !chosen.empty()) return awaiting_command(*chosen.front());
  const std::vector<std::string> left = app.remaining();
  return app.get_subcommands({}).empty() || left.empty() || left.front().starts_with('-') ? nullptr : &app;
}

std::string unknown_command_message(const CLI::App& parent) {
  std::vector<std::string> names;
  for (const CLI::App* command : parent.get_subcommands({})) names.push_back(command->get_name());
  return unexpected_words_message({parent.remaining().front()}, formatted("The commands are {}.", joined(names, ", ")));
}

}  // namespace

Command Command::subcommand(const std::string& name, const std::string& summary) {
  app_->require_subcommand(0, 1);
  return Command(*app_->add_subcommand(name, summary), *chosen_);
}

Command& Command::footer(const std::string& text) {
  app_->footer(text);
  return *this;
}

Command& Command::group(const std::string& heading) {
  app_->option_defaults()->group(heading);
  return *this;
}

Command& Command::flag(const std::string& names, bool& target, const std::string& help) {
  app_->add_flag(names, target, help);
  return *this;
}

Command& Command::form(const std::string& name, const std::function<void()>& choose, const std::string& help) {
  CLI::Option* added = app_->add_flag_callback(name, choose, help);
  for (const char* other : {"--json", "--csv", "--markdown"}) {
    CLI::Option* earlier = app_->get_option_no_throw(other);
    if (earlier != nullptr && earlier != added) added->excludes(earlier)->group(earlier->get_group());
  }
  return *this;
}

Command& Command::option(const std::string& names, std::string& target, const std::string& help) {
  add_text(*app_, names, help, "TEXT", [&target](const std::string& text) { target = text; })->default_str(target);
  return *this;
}

Command& Command::option(const std::string& names, std::optional<std::string>& target, const std::string& help) {
  add_text(*app_, names, help, "TEXT", [&target](const std::string& text) { target = text; });
  return *this;
}

Command& Command::choice(const std::string& names, std::string& target, const std::vector<std::string>& allowed,
                         const std::string& help) {
  add_choice(*app_, names, allowed, help, [&target](const std::string& text) { target = text; })->default_str(target);
  return *this;
}

Command& Command::accepted(const std::string& names, const std::vector<std::string>& allowed, const std::string& help) {
  add_choice(*app_, names, allowed, help, [](const std::string&) {});
  return *this;
}

Command& Command::option(const std::string& names, std::vector<std::string>& target, const std::string& help) {
  app_->add_option(names, target, help);
  return *this;
}

Command& Command::repeated(const std::string& names, std::vector<std::string>& target, const std::string& help) {
  app_->add_option(names, target, help)->allow_extra_args(false);
  return *this;
}

Command& Command::option(const std::string& names, double& target, Range range, const std::string& help) {
  add_real(*app_, names, target, range, help)->default_str(formatted("{:g}", target));
  return *this;
}

Command& Command::option(const std::string& names, std::optional<double>& target, Range range,
                         const std::string& help) {
  add_real(*app_, names, target, range, help);
  return *this;
}

Command& Command::option(const std::string& names, int& target, Range range, const std::string& help) {
  add_whole(*app_, names, target, range, help)->default_str(std::to_string(target));
  return *this;
}

Command& Command::option(const std::string& names, std::optional<int>& target, Range range, const std::string& help) {
  add_whole(*app_, names, target, range, help);
  return *this;
}

Command& Command::parsed(const std::string& names, const std::function<void(const std::string&)>& read,
                         const std::string& help) {
  add_text(*app_, names, help, "TEXT", read);
  return *this;
}

Command& Command::field(const run::Field& field, run::RunPatch& patch) {
  using run::RunPatch;
  const auto store = [&field, &patch](const std::vector<std::string>& words) { field.set(patch, words); };
  group(field.group);
  if (field.holds<RunPatch::Switch>()) {
    app_->add_flag_function(
        field.names, [store](std::int64_t count) { store({count > 0 ? "true" : "false"}); }, field.help);
  } else if (field.holds<RunPatch::List>()) {
    app_->add_option_function<std::vector<std::string>>(field.names, store, field.help)
        ->allow_extra_args(field.is(run::several_words));
  } else {
    const std::string type = !field.choices.empty()            ? joined(field.choices, "|")
                             : field.holds<RunPatch::Text>()   ? "TEXT"
                             : field.holds<RunPatch::Number>() ? "NUMBER"
                                                               : "N";
    add_text(*app_, field.names, field.help, type, [store](const std::string& word) {
      store({word});
    })->default_str(field.usual);
  }
  return *this;
}

Command& Command::required() {
  app_->get_options().back()->required();
  return *this;
}

void Command::action(std::function<Exit()> run) {
  // A subcommand's callback comes before its parent's, and the innermost action is the one meant.
  app_->callback([chosen = chosen_, run = std::move(run)] {
    if (!*chosen) *chosen = run;
  });
}

Exit dispatch(const std::vector<std::string>& arguments, const std::function<void(Command&)>& add_commands) {
  CLI::App app("What a token costs on your LLM server, in joules and milliseconds, and what it would cost elsewhere.",
               "tokwatt");
  app.set_version_flag("--version", formatted("tokwatt {}", version()));
  app.get_formatter()->column_width(40);
  std::function<Exit()> chosen;
  Command root(app, chosen);
  add_commands(root);
  if (!app.get_subcommands([](const CLI::App* command) { return command->get_name() == "doctor"; }).empty()) {
    app.footer(
        "With no GPU, try: tokwatt measure --demo --rate 10 --quick\n"
        "Beside a server, begin with: tokwatt doctor --url http://127.0.0.1:8000");
  }
  if (arguments.size() > 1 && arguments.front() == "__complete") {
    print_completions(app, {arguments.begin() + 1, arguments.end()});
    return Exit::done;
  }
  std::vector<std::string> reversed;
  std::transform(arguments.rbegin(), arguments.rend(), std::back_inserter(reversed), in_usual_spelling);
  try {
    app.parse(std::move(reversed));
  } catch (const CLI::Success& request) {
    if (const CLI::App* parent = awaiting_command(app)) throw InputError(unknown_command_message(*parent));
    app.exit(request);
    return Exit::done;
  } catch (const CLI::ExtrasError&) {
    if (const CLI::App* parent = awaiting_command(app)) throw InputError(unknown_command_message(*parent));
    throw InputError(unexpected_words_message(app.remaining(true)));
  } catch (const CLI::ParseError& error) {
    throw InputError(formatted("{}. Add --help to see the flags.", printable(error.what())));
  }
  if (!chosen) throw InputError("name a command.\n\n" + app.help());
  return chosen();
}

}  // namespace tokwatt::cli
