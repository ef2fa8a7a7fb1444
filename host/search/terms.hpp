#pragma once

#include <string>
#include <string_view>

namespace incerta::io {

/// Splits a query or a document into search terms, one on each line, without accents. In a script that has no spaces, a
/// run of letters is one term with a space after each letter, so that it matches as a phrase within a longer run.
/// ASCII letters keep their case.
std::string search_terms(std::string_view text);

}  // namespace incerta::io
