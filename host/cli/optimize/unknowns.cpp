#include "host/cli/optimize/unknowns.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

#include "host/cli/models/table_input.hpp"

namespace incerta::cli {
namespace {

void read_range(Unknown& unknown, std::string_view text, const std::string& place) {
  const std::size_t colon = text.find(':');
  const auto lower = io::parse_number<double>(io::trimmed(text.substr(0, colon)));
  const auto upper = io::parse_number<double>(io::trimmed(text.substr(colon + 1)));
  if (colon == std::string_view::npos || !lower || !upper)
    io::refuse(place, "write its bounds as plain numbers, as in x=-5:5");
  if (!(*lower <= *upper && std::isfinite(*upper - *lower)))
    io::refuse(place, "its bounds must be finite, the lower first");
  if (unknown.kind == GeneKind::log_real && *lower <= 0) io::refuse(place, "its bounds must be positive");
  if (unknown.kind == GeneKind::integer &&
      (*lower != std::floor(*lower) || *upper != std::floor(*upper) || *lower < -1e15 || *upper > 1e15))
    io::refuse(place, "its bounds must be whole numbers, up to 1e15 in size");
  unknown.lower = *lower;
  unknown.upper = *upper;
}

void read_choices(Unknown& unknown, const std::string& text, const std::string& place) {
  unknown.choices = split_at_commas({text});
  if (unknown.choices.size() < 2) io::refuse(place, "write its choices as in act=relu,tanh");
  unknown.upper = static_cast<double>(unknown.choices.size() - 1);
  const bool numbers = std::ranges::all_of(
      unknown.choices, [](const std::string& word) { return io::parse_number<double>(word).has_value(); });
  for (const std::string& word : unknown.choices)
    unknown.choice_values.push_back(numbers ? io::parse_number<double>(word).value_or(0)
                                            : static_cast<double>(unknown.choice_values.size()));
}

Unknown read_unknown(const char* flag, GeneKind kind, const std::string& word) {
  const std::string place = fmt::format("{} {}", flag, io::shown(word));
  const std::size_t equals = word.find('=');
  Unknown unknown{std::string(io::trimmed(std::string_view(word).substr(0, equals))), kind};
  const auto is_plain = [](unsigned char c) { return std::isalnum(c) != 0 || c == '_'; };
  if (equals == std::string::npos || unknown.name.empty() || io::is_digit(unknown.name[0]) ||
      !std::ranges::all_of(unknown.name, is_plain))
    io::refuse(place, "it must start with a name of letters, digits and _, and then =; a program goes after --");
  kind == GeneKind::category ? read_choices(unknown, word.substr(equals + 1), place)
                             : read_range(unknown, word.substr(equals + 1), place);
  if (kind < GeneKind::integer) return unknown;
  // Plain binary is easier to read, where it takes no more bits.
  const auto bits_for = [](double count) {
    return std::max(1, static_cast<int>(std::bit_width(static_cast<Word>(count))));
  };
  unknown.bits = bits_for(unknown.upper - unknown.lower);
  unknown.base = unknown.lower >= 0 && bits_for(unknown.upper) == unknown.bits ? 0 : unknown.lower;
  return unknown;
}

}  // namespace

std::vector<Flag> UnknownFlags::table() {
  return {{"--real", &reals, "Real variables, as x=-5:5"},
          {"--log-real", &logs, "Positive reals that are searched by their logarithm, as rate=1e-5:1"},
          {"--integer", &integers, "Whole numbers, as n=1:31"},
          {"--choice", &choices, "Categories, as act=relu,tanh"}};
}

std::string Unknown::text(double gene, int digits) const {
  if (!choices.empty()) return choices[static_cast<Index>(gene)];
  if (kind == GeneKind::integer) return std::to_string(static_cast<Index>(gene));
  return digits > 0 ? fmt::format("{:.{}g}", gene, digits) : fmt::format("{}", gene);
}

nlohmann::ordered_json Unknown::json(double gene) const {
  if (!choices.empty()) return text(gene);
  return kind == GeneKind::integer ? nlohmann::ordered_json(static_cast<Index>(gene)) : nlohmann::ordered_json(gene);
}

Unknowns::Unknowns(const UnknownFlags& flags) {
  const auto add = [&](const char* flag, GeneKind kind, const std::vector<std::string>& words) {
    for (const std::string& word : words) {
      const Unknown& added = emplace_back(read_unknown(flag, kind, word));
      if (std::ranges::count(*this, added.name, &Unknown::name) > 1) io::refuse(flag, "{} is named twice", added.name);
    }
  };
  add("--real", GeneKind::real, flags.reals);
  add("--log-real", GeneKind::log_real, flags.logs);
  add("--integer", GeneKind::integer, flags.integers);
  add("--choice", GeneKind::category, flags.choices);
  if (empty()) throw UsageError("name the variables, with --real, --log-real, --integer or --choice");
}

Mixed Unknowns::mixed_space() const {
  Mixed space;
  for (const Unknown& unknown : *this) space.add(unknown.kind, unknown.lower, unknown.upper);
  return space;
}

Bits Unknowns::bit_space() const {
  Bits space;
  for (const Unknown& unknown : *this) {
    if (unknown.bits == 0)
      throw UsageError("--mutation flip is for integers and choices, but " + unknown.name + " is real");
    space.genes += unknown.bits;
  }
  return space;
}

void Unknowns::decode(const double* genome, double* genes) const { std::copy_n(genome, size(), genes); }

void Unknowns::decode(const Word* genome, double* genes) const {
  Index bit = 0;
  for (const Unknown& unknown : *this) {
    Word number = 0;
    for (const Index end = bit + unknown.bits; bit < end; ++bit)
      number = 2 * number + (genome[bit / 64] >> bit % 64 & 1);
    *genes++ = std::clamp(unknown.base + static_cast<double>(number), unknown.lower, unknown.upper);
  }
}

std::string Unknowns::describe(const double* genes, int digits) const {
  std::string words;
  for (const Unknown& unknown : *this)
    words += fmt::format("{}{} = {}", words.empty() ? "" : ", ", unknown.name,
                         io::printable(unknown.text(*genes++, digits)));
  return words;
}

}  // namespace incerta::cli
