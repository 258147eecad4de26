#pragma once

#include <array>
#include <string_view>

#include "recording/types.hpp"

// The columns that an export adds to requests.csv, shared by its writer and its reader.
namespace tokwatt::recording {

template <typename Value>
struct RequestColumn {
  std::string_view name;
  Compact<Value> Request::* field;
};

inline constexpr std::array<RequestColumn<double>, 3> further_time_columns{{
    {"sent_s", &Request::sent_s},
    {"first_answer_s", &Request::first_answer_s},
    {"last_token_s", &Request::last_token_s},
}};

inline constexpr std::array<RequestColumn<int>, 10> further_count_columns{{
    {"input_tokens", &Request::input_tokens},
    {"cached_tokens", &Request::cached_tokens},
    {"asked_input_tokens", &Request::asked_input_tokens},
    {"asked_output_tokens", &Request::asked_output_tokens},
    {"chunks", &Request::chunks},
    {"http_status", &Request::http_status},
    {"hidden_tokens", &Request::hidden_tokens},
    {"conversation", &Request::conversation},
    {"turn", &Request::turn},
    {"turns", &Request::turns},
}};

inline constexpr std::array<std::string_view, 4> outcome_names{"ok", "failed", "empty", "unfinished"};

}  // namespace tokwatt::recording
