#include "host/search/documents.hpp"

#include <algorithm>
#include <filesystem>
#include <map>
#include <nlohmann/json.hpp>
#include <unordered_set>

#include "host/io/text/text_file.hpp"

namespace incerta::io {
namespace {

namespace fs = std::filesystem;
using Visit = std::function<void(const Document&)>;

// A file's content as UTF-8, or nothing if it is not text in any encoding.
std::optional<std::string> read_text(const fs::path& path, const std::string& encoding) {
  constexpr std::size_t longest_document = std::size_t{256} << 20;
  ByteStream bytes(path);
  std::string text;
  char block[1 << 14];
  while (const std::size_t got = bytes.read(block)) {
    text.append(block, got);
    const bool is_utf16 =
        text.starts_with("\xFF\xFE") || text.starts_with("\xFE\xFF") || folded(encoding).starts_with("utf16");
    if (!is_utf16 && std::find(block, block + got, '\0') != block + got) return {};
    if (text.size() > longest_document) refuse(bytes.name(), "is longer than {} MiB", longest_document >> 20);
  }
  if (!encoding.empty() && find_non_text(text) != std::string::npos) text = Transcoder(encoding)(text);
  require_text(text, bytes.name(), 0, Comments::none);
  return text;
}

Index visit_folder(const fs::path& folder, const std::string& encoding, const Visit& visit) try {
  std::vector<fs::path> files;
  for (auto entry = fs::recursive_directory_iterator(folder); entry != fs::end(entry); ++entry) {
    if (entry->path().filename().string().starts_with('.')) {
      entry.disable_recursion_pending();
    } else if (entry->is_regular_file()) {
      files.push_back(entry->path());
    }
  }
  std::sort(files.begin(), files.end());
  Index skipped = 0;
  for (const fs::path& file : files) {
    if (std::optional<std::string> text = read_text(file, encoding)) {
      visit({file.lexically_relative(folder), {}, std::move(*text)});
    } else {
      ++skipped;
    }
  }
  return skipped;
} catch (const fs::filesystem_error& error) {
  refuse_listing(error);
}

// Collects an object's top-level text and numbers. A number keeps its digits, which a double would not.
class JsonMembers final : public nlohmann::json::json_sax_t {
 public:
  [[nodiscard]] std::optional<std::string> first_of(std::initializer_list<const char*> names) const {
    for (const char* name : names) {
      if (const auto found = values_.find(name); found != values_.end()) return found->second;
    }
    return std::nullopt;
  }

  bool string(string_t& text) override { return keep(text); }
  bool number_integer(number_integer_t number) override { return keep(std::to_string(number)); }
  bool number_unsigned(number_unsigned_t number) override { return keep(std::to_string(number)); }
  bool number_float(number_float_t /*number*/, const string_t& digits) override {
    return keep(digits.substr(0, digits.size() - (digits.ends_with(".0") ? 2 : 0)));
  }
  bool key(string_t& name) override {
    if (depth_ == 1) key_ = folded(name);
    return true;
  }
  bool start_object(std::size_t /*size*/) override { return change_depth(1); }
  bool start_array(std::size_t /*size*/) override { return change_depth(1); }
  bool end_object() override { return change_depth(-1); }
  bool end_array() override { return change_depth(-1); }
  bool null() override { return true; }
  bool boolean(bool /*value*/) override { return true; }
  bool binary(binary_t& /*bytes*/) override { return true; }
  bool parse_error(std::size_t /*at*/, const std::string& /*token*/,
                   const nlohmann::json::exception& /*error*/) override {
    return false;
  }

 private:
  bool change_depth(int step) {
    depth_ += step;
    return true;
  }

  bool keep(const std::string& value) {
    if (depth_ == 1) values_.try_emplace(key_, value);
    return true;
  }

  std::map<std::string, std::string> values_;
  std::string key_;
  int depth_ = 0;
};

void visit_lines(TextFile& file, const Visit& visit) {
  std::unordered_set<std::string> ids;
  Index number = 0;
  for (std::string block; file.next_block(block, {});) {
    require_text(block, file.name(), number, Comments::none);
    for (std::string_view lines = block; !lines.empty();) {
      const std::string_view line = trimmed(take_line(lines));
      ++number;
      const Place place = place_of_line(file.name(), number);
      if (line.empty()) continue;
      require_shallow(place, line);
      JsonMembers object;
      if (!line.starts_with('{') || !nlohmann::json::sax_parse(line, &object))
        refuse(place, "is not one JSON object (documents are a folder, or JSON Lines)");
      const auto title = object.first_of({"title"});
      const auto text = object.first_of({"text", "body", "content", "contents"});
      if (!title && !text) refuse(place, "has no \"text\" or \"title\"");
      const auto id = object.first_of({"id", "docid", "documentid", "pageid", "url", "title"});
      const Document document{.id = id.value_or(std::to_string(number)),
                              .title = title.value_or(""),
                              .text = text.value_or(""),
                              .url = object.first_of({"url"}).value_or(""),
                              .id_is_line_number = !id};
      if (!ids.insert(document.id).second) refuse(place, "an earlier document has the id {}", shown(document.id));
      visit(document);
    }
  }
}

}  // namespace

Index for_each_document(const std::string& path, const TextFormat& format, const Visit& visit) {
  if (type_of_path(path) == fs::file_type::directory) return visit_folder(path, format.encoding, visit);
  TextFile file(path, format);
  visit_lines(file, visit);
  return 0;
}

}  // namespace incerta::io
