#pragma once

#include <optional>
#include <string>
#include <vector>

// A server's command as its arguments. No shell ever runs them.
namespace tokwatt::tune {

using Words = std::vector<std::string>;

/// With a shell's quotes, variables and ~. Throws InputError, naming `flag`, for what only a shell could run.
Words split_command(const std::string& flag, const std::string& text);

/// Whether it is `sh -c SCRIPT`, whose server would never see a flag that is put after it.
bool hides_added_flags(const Words& command);

/// What may be stored and shown: without whatever looks like a key, token or password.
Words without_secrets(const Words& command);

/// Whether the command has the flag. Here and below, its underscores count as dashes.
bool has_flag(const Words& command, const std::string& flag);

/// The last value that the command gives the flag, as FLAG VALUE or FLAG=VALUE.
std::optional<std::string> value_of(const Words& command, const std::string& flag);

/// Puts the value in place of each that the command has, or else at its end.
void set_value(Words& command, const std::string& flag, const std::string& value);

/// Adds a switch that the command lacks, or takes out one that it has.
void flip_switch(Words& command, const std::string& flag);

}  // namespace tokwatt::tune
