#pragma once

#include "catalog/json_document.hpp"
