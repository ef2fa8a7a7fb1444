#include "host/io/text/whole_text.hpp"

#include "host/io/text/text_file.hpp"

namespace incerta::io {

WholeText::WholeText(const std::string& path, const TextFormat& format) {
  constexpr std::size_t longest_text = std::size_t{64} << 20;
  TextFile file(path, format);
  name = file.name();
  for (std::string block; file.next_block(block, {});) {
    for (std::string_view rest = block; !rest.empty();) text.append(take_line(rest)).push_back('\n');
    if (text.size() > longest_text) refuse(name, "is longer than 64 MiB");
  }
  require_text(text, name, 0, Comments::all);
}

}  // namespace incerta::io
