#include "host/io/documents.hpp"

#include <algorithm>
#include <filesystem>
#include <nlohmann/json.hpp>
#include <unordered_set>

#include "host/io/text_file.hpp"

namespace incerta::io {
namespace {

namespace fs = std::filesystem;
using Visit = std::function<void(const Document&)>;

// False if it is not text.
bool read_text(const fs::path& path, std::string& text) {
  constexpr std::size_t longest_document = std::size_t{256} << 20;
  ByteStream bytes(path);
  char block[1 << 14];
  while (const std::size_t got = bytes.read(block)) {
    if (std::find(block, block + got, '\0') != block + got) return false;
    text.append(block, got);
    if (text.size() > longest_document) refuse(bytes.name(), "is longer than {} MiB", longest_document >> 20);
  }
  return true;
}

Index visit_folder(const fs::path& folder, const Visit& visit) {
  std::vector<fs::path> files;
  for (auto entry = fs::recursive_directory_iterator(folder); entry != fs::end(entry); ++entry) {
    if (entry->path().filename().string().starts_with('.')) {
      entry.disable_recursion_pending();
    } else if (entry->is_regular_file()) {
      files.push_back(entry->path());
    }
  }
  std::sort(files.begin(), files.end());
  Index passed_over = 0;
  for (const fs::path& file : files) {
    Document document{file.lexically_relative(folder), {}, {}};
    if (read_text(file, document.text)) {
      visit(document);
    } else {
      ++passed_over;
    }
  }
  return passed_over;
}

// The first of these members that is text or a number.
std::optional<std::string> member_of(const nlohmann::json& object, std::initializer_list<std::string_view> names) {
  for (const std::string_view name : names) {
    for (const auto& [key, value] : object.items()) {
      if (folded(key) != name) continue;
      if (value.is_string()) return value.get<std::string>();
      if (value.is_number_integer()) return value.dump();
      if (value.is_number_float()) return fmt::format("{}", value.get<double>());
    }
  }
  return std::nullopt;
}

void visit_lines(TextFile& file, const Visit& visit) {
  std::unordered_set<std::string> ids;
  Index number = 0;
  for (std::string block; file.next_block(block, {});) {
    for (std::string_view lines = block; !lines.empty();) {
      const std::string_view line = trimmed(take_line(lines));
      const std::string place = fmt::format("{}, line {}", file.name(), ++number);
      if (line.empty()) continue;
      require_shallow(place, line);
      const auto object = nlohmann::json::parse(line, nullptr, false);
      if (!object.is_object()) refuse(place, "is not one JSON object (documents are a folder, or JSON Lines)");
      const auto title = member_of(object, {"title"});
      const auto text = member_of(object, {"text", "body", "content", "contents"});
      if (!title && !text) refuse(place, "has no \"text\" or \"title\"");
      const auto id = member_of(object, {"id", "docid", "documentid", "pageid", "url", "title"});
      const Document document{id.value_or(std::to_string(number)), title.value_or(""), text.value_or(""),
                              member_of(object, {"url"}).value_or(""), !id};
      if (!ids.insert(document.id).second) refuse(place, "an earlier document has the id {}", shown(document.id));
      visit(document);
    }
  }
}

}  // namespace

Index for_each_document(const std::string& path, const Visit& visit) {
  if (fs::is_directory(path)) return visit_folder(path, visit);
  TextFile file(path);
  visit_lines(file, visit);
  return 0;
}

}  // namespace incerta::io
