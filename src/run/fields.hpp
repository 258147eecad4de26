#pragma once

#include <span>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "base/json_fwd.hpp"
#include "base/values.hpp"
#include "run/patch.hpp"

namespace tokwatt::run {

/// A field with none of these is part of the method: it decides what is measured.
enum Trait : unsigned {
  site = 1U << 0,            ///< says where a run takes place, so it may change on a resume and is no deviation
  secret = 1U << 1,          ///< its value is never stored
  chooses_levels = 1U << 2,  ///< in a study, the grid does this
  whole_study = 1U << 3,     ///< a study's servers cannot differ in it
  several_words = 1U << 4,   ///< a list whose flag takes many words at once
};

/// One field of a RunPatch, as a flag, as a key of a protocol and in a recording.
struct Field {
  using Member =
      std::variant<RunPatch::Switch RunPatch::*, RunPatch::Text RunPatch::*, RunPatch::Number RunPatch::*,
                   RunPatch::Whole RunPatch::*, RunPatch::List RunPatch::*, std::optional<std::uint64_t> RunPatch::*>;

  std::string names;  ///< "--rate,--request-rate". A protocol's keys are these without their dashes.
  Member member;
  std::string help;
  Range range{};
  std::string usual;    ///< its default, where that depends on nothing else
  std::string setting;  ///< where the recorded method holds it, as a JSON pointer; a resume may not change that
  unsigned traits = 0;
  std::vector<std::string> choices;
  std::string group;  ///< its heading in --help

  [[nodiscard]] std::string flag() const { return names.substr(0, names.find(',')); }
  [[nodiscard]] bool is(Trait trait) const { return (traits & trait) != 0; }
  template <typename Type>
  [[nodiscard]] bool holds() const {
    return std::holds_alternative<Type RunPatch::*>(member);
  }

  [[nodiscard]] bool given(const RunPatch& patch) const;
  /// A switch with no word is on. Throws InputError, naming the flag.
  void set(RunPatch& patch, const std::vector<std::string>& words) const;
  /// What `set` takes to give the same value. It must be given.
  [[nodiscard]] std::vector<std::string> words(const RunPatch& patch) const;
  [[nodiscard]] Json json(const RunPatch& patch) const;
};

/// Every field, in the order of --help.
std::span<const Field> fields();

/// By any of its flags, or as a protocol spells it. Null if there is none.
const Field* field_named(std::string_view name);

/// In the order of their flags.
std::vector<const Field*> given_fields(const RunPatch& patch);

/// The patch with each field's `usual` value under it.
RunPatch with_defaults(const RunPatch& patch);

}  // namespace tokwatt::run
