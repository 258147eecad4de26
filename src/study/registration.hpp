#pragma once

#include <string>

#include "base/json_fwd.hpp"

namespace tokwatt::study {

/// A protocol as it is stored and hashed: one line of JSON with its keys in order, so that comments and layout do not
/// count. Its deviations are left out, and so is whatever looks like a key, token or password.
std::string registered_form(const Json& protocol);

}  // namespace tokwatt::study
