#include "incerta/io/problems.hpp"

#include <algorithm>
#include <span>
#include <utility>

#include "host/io/text/rows.hpp"
#include "host/io/text/whole_text.hpp"

namespace incerta::io {
namespace {

class PlaReader {
 public:
  PlaReader(const std::string& path, const TextFormat& format) : file_(path, format) {}

  PlaFile read() {
    for (std::string_view rest = file_.text; !rest.empty();) {
      std::string_view line = take_line(rest);
      ++line_;
      line = trimmed(line.substr(0, line.find('#')));
      if (line.empty()) continue;
      if (ended_) refuse(place(), "{} comes after the end mark", shown(line));
      const bool has_words = line.find_first_not_of("01-~234| \t") != std::string_view::npos;
      const bool is_title = inputs_ + outputs_ == 0 && has_words;
      if (line.starts_with('.')) {
        read_keyword(words_of(line));
      } else if (awaited_names_ != nullptr && has_words) {
        add_names(*awaited_names_, words_of(line));
      } else if (!is_title) {
        read_cube(line);
      }
    }
    if (!symbols_.empty()) refuse_row_length();
    if (inputs_ == 0 || outputs_ == 0) refuse(file_.name, "is not a PLA file, which gives .i and .o");
    if (cubes_ < declared_cubes_)
      refuse(file_.name, ".p promises {} rows, but there are {}; is it cut short?", declared_cubes_, cubes_);
    if (cubes_ == 0 && !ended_) refuse(file_.name, "has no rows");
    return {table(), names(input_names_, inputs_, ".ilb", 'x'), names(output_names_, outputs_, ".ob", 'y')};
  }

 private:
  enum Set { off, on, dont_care };
  static constexpr Index most_inputs = 16;
  static constexpr Index most_outputs = 256;

  [[nodiscard]] Place place() const { return file_.place(line_); }
  [[nodiscard]] Index words() const { return ((Index{1} << inputs_) + 63) / 64; }

  // Names and rows may run over several lines.
  void add_names(std::vector<std::string>& names, std::span<const std::string_view> words) {
    names.insert(names.end(), words.begin(), words.end());
    awaited_names_ = std::ssize(names) < (&names == &input_names_ ? inputs_ : outputs_) ? &names : nullptr;
  }

  [[noreturn]] void refuse_row_length() const {
    refuse(file_.place(symbols_line_), "the row from here has {} marks, for {} inputs and {} outputs", symbols_.size(),
           inputs_, outputs_);
  }

  void read_keyword(const std::vector<std::string_view>& words) {
    if (!symbols_.empty()) refuse_row_length();
    const std::string keyword = lower_case(words[0]);
    const auto count = [&](Index least, Index most) {
      const Index number = words.size() == 2 ? parse_number<Index>(words[1]).value_or(-1) : -1;
      if (number < least || number > most) refuse(place(), "{} takes a number from {} to {}", keyword, least, most);
      return number;
    };
    if (cubes_ > 0 && (keyword == ".i" || keyword == ".o" || keyword == ".type"))
      refuse(place(), "{} must come before the rows", keyword);
    if (keyword == ".i") {
      inputs_ = static_cast<int>(count(1, most_inputs));
    } else if (keyword == ".o") {
      outputs_ = static_cast<int>(count(1, most_outputs));
    } else if (keyword == ".p") {
      declared_cubes_ = count(0, INT32_MAX);
    } else if (keyword == ".ilb" || keyword == ".ob") {
      add_names(keyword == ".ilb" ? input_names_ : output_names_, std::span(words).subspan(1));
    } else if (keyword == ".type") {
      type_ = lower_case(words.back());
      if (!is_among(type_, "f fd fr fdr r dr"))
        refuse(place(), "the type {} is not supported; f, fd, fr, fdr, r and dr are", shown(words.back()));
    } else if (keyword == ".e" || keyword == ".end") {
      ended_ = true;
    } else if (keyword != ".phase" && keyword != ".pair") {  // These two only steer Espresso's search.
      refuse(place(), "{} is not supported", shown(words[0]));
    }
  }

  void read_cube(std::string_view line) {
    if (inputs_ == 0 || outputs_ == 0)
      refuse(place(), "{} comes before .i and .o; a remark starts with #", shown(line));
    if (symbols_.empty()) symbols_line_ = line_;
    std::ranges::copy_if(line, std::back_inserter(symbols_), [](char c) { return !is_blank(c) && c != '|'; });
    if (std::ssize(symbols_) < inputs_ + outputs_) return;
    if (std::ssize(symbols_) > inputs_ + outputs_) refuse_row_length();
    const std::string symbols = std::exchange(symbols_, {});
    std::vector<Word> rows(words(), ~Word{0});
    for (int input = 0; input < inputs_; ++input) {
      const char symbol = symbols[input];
      if (symbol == '-' || symbol == '2') continue;
      if (symbol != '0' && symbol != '1') refuse(place(), "input {} must be 0, 1 or -", input + 1);
      const int bit = inputs_ - 1 - input;
      for (Index w = 0; w < words(); ++w) {
        // A bit is set for each of this word's 64 rows in which the input is 0.
        const Word zeros =
            bit < 6 ? ~Word{0} / ((Word{1} << (1 << bit)) + 1) : static_cast<Word>(w >> (bit - 6) & 1) - 1;
        rows[w] &= symbol == '0' ? zeros : ~zeros;
      }
    }
    ++cubes_;
    for (std::vector<Word>& set : sets_) set.resize(outputs_ * words());
    for (int output = 0; output < outputs_; ++output) add_to_set(symbols[inputs_ + output], output, rows);
  }

  // A symbol that the type does not list says nothing.
  void add_to_set(char symbol, int output, const std::vector<Word>& rows) {
    if (std::string_view("01-~234").find(symbol) == std::string_view::npos)
      refuse(place(), "output {} must be 0, 1, - or ~", output + 1);
    const Set set = symbol == '0' ? off : symbol == '1' || symbol == '4' ? on : dont_care;
    if (symbol == '~' || symbol == '3' || type_.find("rfd"[set]) == std::string::npos) return;
    for (Index w = 0, at = output * words(); w < words(); ++w, ++at) {
      sets_[set][at] |= rows[w];
      if ((sets_[on][at] & sets_[off][at]) != 0)
        refuse(place(), "an earlier row gives output {} the other value for the same inputs", output + 1);
    }
  }

  [[nodiscard]] TruthTable table() const {
    TruthTable table(inputs_, outputs_);
    for (int output = 0; output < outputs_; ++output) {
      for (Index row = 0; row < table.rows(); ++row) {
        const auto is = [&](Set set) {
          return cubes_ > 0 && (sets_[set][output * words() + row / 64] >> row % 64 & 1) != 0;
        };
        const bool lists_ones = type_.starts_with('f');
        if (!is(dont_care) && (is(on) || is(off) || !lists_ones || !type_.ends_with('r')))
          table.require(row, output, lists_ones ? is(on) : !is(off));
      }
    }
    return table;
  }

  [[nodiscard]] std::vector<std::string> names(std::vector<std::string> given, int count, const char* keyword,
                                               char letter) const {
    if (!given.empty() && std::ssize(given) != count)
      refuse(file_.name, "{} has {} names, not {}", keyword, given.size(), count);
    while (std::ssize(given) < count) given.push_back(fmt::format("{}{}", letter, given.size()));
    return given;
  }

  WholeText file_;
  Index line_ = 0;
  int inputs_ = 0;
  int outputs_ = 0;
  Index declared_cubes_ = 0;
  Index cubes_ = 0;
  bool ended_ = false;
  std::string type_ = "fd";
  std::vector<std::string> input_names_, output_names_;
  std::vector<std::string>* awaited_names_ = nullptr;
  /// The symbols read so far of a row that is not yet whole.
  std::string symbols_;
  Index symbols_line_ = 0;
  /// The OFF-set, the ON-set and the don't-care set, each as bits [outputs, words].
  std::vector<Word> sets_[3];
};

}  // namespace

PlaFile read_pla(const std::string& path, const ReadOptions& reading) { return PlaReader(path, reading.format).read(); }

}  // namespace incerta::io
