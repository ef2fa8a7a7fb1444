#pragma once

#include "host/io/text/layout.hpp"

namespace incerta::io {

/// The part of `layout_of` that chooses the separator: the one under which the rows from `start` on have the same
/// number of fields, and no other separator is left unexplained.
char separator_of(std::string_view head, TextPosition start, const std::string& name, const TextFormat& format,
                  const LayoutHints& hints);

}  // namespace incerta::io
