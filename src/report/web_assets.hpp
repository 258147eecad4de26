#pragma once

#include <string_view>

// Built from web/, and embedded by cmake/web.cmake.
namespace tokwatt::web {

std::string_view page_html();
std::string_view report_template();

}  // namespace tokwatt::web
