#include "host/io/text/values.hpp"

#include <gtest/gtest.h>

#include "host/io/file/unicode.hpp"
#include "host/io/file/words.hpp"
#include "host/io/text/dates.hpp"
#include "host/search/terms.hpp"

namespace incerta::io {
namespace {

TEST(Numbers, EachSpellingHasItsValueUnderEachMark) {
  struct Case {
    const char* text;
    std::optional<double> with_point;
    std::optional<double> with_comma;
  };
  const Case cases[] = {{"12", 12, 12},
                        {"+1.5e3", 1500, {}},
                        {"1,5e3", {}, 1500},
                        {"1,500", 1500, 1.5},
                        {"1.500", 1.5, 1500},
                        {"0,125", {}, 0.125},
                        {"1,234,567.5", 1234567.5, {}},
                        {"1.234,5", {}, 1234.5},
                        {"1 234,5", {}, 1234.5},
                        {"1'234.5", 1234.5, {}},
                        {"($1,250.50)", -1250.5, {}},
                        {"\u22122,5 \u20AC", {}, -2.5},
                        {"2.25-", -2.25, {}},
                        {"12.5%", 0.125, {}},
                        {"3/4", 0.75, 0.75},
                        {"-1 1/2", -1.5, -1.5},
                        {"120/80", {}, {}},
                        {"1/0", {}, {}},
                        {"65-", {}, {}},
                        {"1,", {}, {}},
                        {"1,23,4", {}, {}},
                        {"1 234,567.5", {}, {}},
                        {"10 mg", {}, {}},
                        {"inf", {}, {}},
                        {"", {}, {}}};
  for (const auto& [text, with_point, with_comma] : cases) {
    SCOPED_TRACE(text);
    EXPECT_EQ(number_in(text, Decimal::point), with_point);
    EXPECT_EQ(number_in(text, Decimal::comma), with_comma);
    const bool is_ambiguous = with_point && with_comma && with_point != with_comma;
    EXPECT_EQ(number_in(text, Decimal::unknown), is_ambiguous ? std::nullopt : with_point ? with_point : with_comma);
  }
}

TEST(MissingValues, AmongWordsOnlyExactSpellingsAre) {
  for (const char* text : {"", "NA", "N/A", "NaN", "NULL", "#DIV/0!", "?"}) EXPECT_TRUE(is_missing_word(text)) << text;
  for (const char* text : {"Na", "Nan", "Null", "-", "."}) {
    EXPECT_FALSE(is_missing_word(text)) << text;
    EXPECT_TRUE(is_missing(text)) << text;
  }
  for (const char* text : {"None", "0", "Namibia", "#1"}) EXPECT_FALSE(is_missing(text)) << text;
}

TEST(Dates, EverySpellingOfADayIsThatDay) {
  const std::optional<double> day = date_in("2024-03-05", DateStyle::day_first);
  ASSERT_TRUE(day);
  for (const char* text : {"2024/3/5", "5.3.2024", "05/03/24", "5 Mar 2024", "5-Mar-24", "March 5th, 2024",
                           "Tue, 5 March 2024", "2024-03-05T00:00:00Z", "2024-03-05 01:00+01:00",
                           "2024-03-05 05:30+05:30", "5/3/2024 12:00 AM", "2024\u5E743\u67085\u65E5"}) {
    EXPECT_EQ(date_in(text, DateStyle::day_first), day) << text;
  }
  EXPECT_EQ(date_in("3/5/2024", DateStyle::month_first), day);
  EXPECT_EQ(date_in("24-03-05", DateStyle::year_first), day);
}

TEST(Dates, ComeInTheirOrder) {
  double last = 0;
  for (const char* text : {"9:05", "1:00 pm", "31/12/99", "2023Q4", "Nov 2023", "2023-12", "2024-W02", "2024M02"}) {
    const double date = date_in(text, DateStyle::day_first).value_or(0);
    EXPECT_GT(date, last) << text;
    last = date;
  }
}

TEST(Dates, CodesAndNumbersAreNone) {
  for (const char* text :
       {"2024", "2024.5", "1 2 3", "45-67-89", "13/13/2024", "Junior-1", "2:1", "1/4", "May", "10-20"})
    EXPECT_FALSE(is_date(text)) << text;
}

TEST(Names, MatchWhateverTheirCaseAndNormalForm) {
  EXPECT_EQ(folded("Gro\u0308\u00DFe (cm)"), folded("GR\u00D6SSE_cm"));
  EXPECT_EQ(folded("Source ID"), folded("source-id"));
  EXPECT_NE(folded("Rh+"), folded("Rh-"));
  EXPECT_NE(folded("x"), folded("x'"));
}

TEST(Unicode, TranscodingKeepsACharacterThatIsCutInTwo) {
  Transcoder from_utf16("utf-16le");
  EXPECT_EQ(from_utf16({"a\0\xAC", 3}, false), "a");
  EXPECT_EQ(from_utf16({"\x20z\0", 3}), "\u20ACz");
  EXPECT_EQ(find_non_text(Transcoder("ascii")("ab\xFF")), 2);
  EXPECT_EQ(find_non_text("\u00E9\xE9"), 2);
}

TEST(SearchTerms, AreSplitAtAnyPunctuationAndKeepTheirVowelSigns) {
  const std::pair<const char*, const char*> cases[] = {
      {"Caf\u00E9\uFF0CBar\u2014x", "cafe\nbar\nx"},
      {"\u0939\u093F\u0902\u0926\u0940", "\u0939\u093F\u0902\u0926\u0940"},
      {"gpu\u77E9\u9635", "gpu\n\u77E9 \u9635"},
      {"\u0E19\u0E49\u0E33", "\n\u0E19\u0E49\u0E4D \u0E32"},
      {"\u05E9\u05B8\u05DC", "\u05E9\u05DC"}};
  for (const auto& [text, terms] : cases) EXPECT_EQ(search_terms(text), terms);
}

}  // namespace
}  // namespace incerta::io
