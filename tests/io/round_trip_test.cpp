// A random table, saved in any dialect, reads back the same or is refused with the option that then reads it.

#include <gtest/gtest.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <random>

#include "host/io/table/data_table.hpp"

namespace incerta::io {
namespace {

class SavedTable {
 public:
  explicit SavedTable(unsigned seed) : random_(seed) {
    separator = pick<char>({',', ';', '\t', '|', ' '});
    mark = pick<char>({'.', '.', ','});
    has_header = random_below(4) > 0;
    encoding = pick<const char*>({"", "", "", "windows-1252", "utf-16"});
    quotes_all_ = random_below(5) == 0;
    const int width = 2 + random_below(4);
    const int height = pick({3, 5, 12, 40});
    const int first_name = random_below(3);
    for (int column = 0; column < width; ++column) {
      constexpr const char* headings[] = {"x", "sale price", "Gr\u00F6\u00DFe", "a, b", "weight (kg)", "y2", "kind"};
      names.emplace_back(headings[first_name + column]);
      add_column(column == width - 1 ? random_below(4) : random_below(7), height);
    }
    save(height);
  }

  struct Cell {
    std::string text;
    std::optional<double> number;
  };
  std::vector<std::string> names;
  std::vector<std::vector<Cell>> columns;
  std::string bytes;
  char separator;
  char mark;
  bool has_header;
  std::string encoding;
  Index title_lines = 0;

 private:
  int random_below(int count) { return static_cast<int>(random_() % static_cast<unsigned>(count)); }
  template <class T>
  T pick(std::initializer_list<T> choices) {
    return choices.begin()[random_below(static_cast<int>(choices.size()))];
  }

  Cell decimal(int units, int places, bool is_grouped) {
    const double value = units / std::pow(10, places);
    std::string text = fmt::format("{:.{}f}", value, places);
    std::ranges::replace(text, '.', mark);
    if (is_grouped && value >= 1000)
      text.insert(text.size() - 3 - (places > 0 ? places + 1 : 0), 1, mark == '.' ? ',' : '.');
    return {text, value};
  }

  void add_column(int kind, int height) {
    std::vector<Cell>& cells = columns.emplace_back();
    for (int row = 0; row < height; ++row) {
      switch (kind) {
        case 0: cells.push_back(decimal(random_below(900) + 5, 0, false)); break;
        case 1: cells.push_back(decimal(random_below(20000) - 5000, 2, false)); break;
        case 2: cells.push_back(decimal(random_below(9000) + 1000, 3, false)); break;
        case 3: cells.push_back(decimal(random_below(900000) + 50000, 2, true)); break;
        case 4:
          cells.push_back({fmt::format("2024-{:02}-{:02}", 1 + random_below(12), 1 + random_below(28)), {}});
          break;
        case 5: cells.push_back({fmt::format("{} mg", 5 * (1 + random_below(4))), {}}); break;
        default:
          cells.push_back(
              {pick<const char*>({"red", "New York", "Smith, J", "a;b", "caf\u00E9", "6\" nail", "#3", "p|q"}), {}});
      }
    }
  }

  [[nodiscard]] std::string quoted(const std::string& text) const {
    if (!quotes_all_ && text.find_first_of(std::string{separator, '"', '#'}) == std::string::npos) return text;
    std::string inside;
    for (const char c : text) inside.append(c == '"' ? 2 : 1, c);
    return '"' + inside + '"';
  }

  void save(int height) {
    const std::string end = pick<const char*>({"\n", "\r\n", "\r"});
    const std::string gap = separator + std::string(separator != '\t' && random_below(5) == 0 ? " " : "");
    const std::string last = separator != ' ' && random_below(6) == 0 ? separator + end : end;
    const auto add_row = [&](const auto& text_of) {
      for (std::size_t column = 0; column < columns.size(); ++column)
        bytes += quoted(text_of(column)) + (column + 1 < columns.size() ? gap : last);
    };
    if (has_header) {
      const auto title = pick<const char*>({"", "", "Report\n", "Sales of the year 2024\n\n", "# saved by hand\n"});
      for (const char* c = title; *c != 0; ++c) bytes += *c == '\n' ? end : std::string(1, *c);
      title_lines = count_lines(title);
      add_row([&](std::size_t column) { return names[column]; });
    }
    for (int row = 0; row < height; ++row) {
      if (random_below(30) == 0) bytes += end;
      add_row([&](std::size_t column) { return columns[column][row].text; });
    }
    if (encoding.empty()) {
      if (random_below(4) == 0) bytes.insert(0, "\uFEFF");
      return;
    }
    std::string encoded(4 * bytes.size(), '\0');
    char* from = bytes.data();
    char* to = encoded.data();
    std::size_t unread = bytes.size();
    std::size_t room = encoded.size();
    iconv_t state = iconv_open(encoding.c_str(), "UTF-8");
    iconv(state, &from, &unread, &to, &room);
    iconv_close(state);
    bytes.assign(encoded.data(), to);
  }

  std::mt19937 random_;
  bool quotes_all_;
};

void expect_same_cells(const SavedTable& saved, const DataTable& table) {
  ASSERT_EQ(table.columns(), std::ssize(saved.columns));
  ASSERT_EQ(table.rows(), std::ssize(saved.columns[0]));
  if (saved.has_header) {
    EXPECT_EQ(table.names(), saved.names);
  }
  for (Index column = 0; column < table.columns(); ++column) {
    const std::vector<SavedTable::Cell>& cells = saved.columns[column];
    const std::vector<double> numbers = cells[0].number ? table.numbers(column) : std::vector<double>();
    for (Index row = 0; row < table.rows(); ++row) {
      ASSERT_EQ(table.cell(row, column), cells[row].text);
      ASSERT_EQ(numbers.empty() ? std::nullopt : std::optional(numbers[row]), cells[row].number);
    }
  }
}

// States what the refusal asks for. False if it asks for nothing new.
bool follow_advice(const Error& error, const SavedTable& saved, TextFormat& format) {
  const auto state = [&](std::string_view option, auto& field, const auto& value) {
    if (std::ranges::count(error.message().settings(), option, &Setting::option) == 0) return false;
    const bool is_new = field != value;
    field = value;
    return is_new;
  };
  return state("encoding", format.encoding, saved.encoding) || state("separator", format.separator, saved.separator) ||
         state("decimal", format.decimal, saved.mark) || state("has_header", format.has_header, saved.has_header) ||
         state("skip_rows", format.skip_rows, saved.title_lines) || state("keeps_totals", format.keeps_totals, true);
}

TEST(RoundTrip, AnyDialectReadsBackOrNamesTheFlagThatReadsIt) {
  constexpr unsigned tables = 3000;
  const int file = memfd_create("table", 0);
  unsigned asked_about_layout = 0;
  for (unsigned seed = 0; seed < tables; ++seed) {
    const SavedTable saved(seed);
    SCOPED_TRACE(fmt::format("seed {}:\n{}", seed,
                             saved.encoding.empty() ? saved.bytes : Transcoder(saved.encoding)(saved.bytes)));
    ASSERT_EQ(ftruncate(file, 0), 0);
    ASSERT_EQ(pwrite(file, saved.bytes.data(), saved.bytes.size(), 0), std::ssize(saved.bytes));
    ReadOptions reading;
    for (bool is_read = false; !is_read;) {
      try {
        expect_same_cells(saved, DataTable(fmt::format("/proc/self/fd/{}", file), {}, reading));
        is_read = true;
      } catch (const Error& error) {
        is_read = !follow_advice(error, saved, reading.format);
        EXPECT_FALSE(is_read) << error.what();
      }
    }
    asked_about_layout += reading.format.separator || reading.format.has_header || reading.format.skip_rows ? 1 : 0;
  }
  close(file);
  EXPECT_LT(asked_about_layout, tables / 20);
}

}  // namespace
}  // namespace incerta::io
