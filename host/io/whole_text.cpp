#include "host/io/whole_text.hpp"

#include "host/io/text_file.hpp"

namespace incerta::io {

WholeText::WholeText(const std::string& path) {
  TextFile file(path);
  name = file.name();
  for (std::string block; file.next_block(block, {});) {
    for (std::string_view rest = block; !rest.empty();) text.append(take_line(rest)).push_back('\n');
    if (text.size() > std::size_t{64} << 20) refuse(name, "is longer than 64 MiB");
  }
}

std::vector<std::string_view> words_of(std::string_view text) {
  std::vector<std::string_view> words;
  for (; !(text = trimmed(text)).empty(); text.remove_prefix(words.back().size()))
    words.push_back(text.substr(0, text.find_first_of(" \t")));
  return words;
}

}  // namespace incerta::io
