#include "host/io/text/layout.hpp"

#include <fmt/ranges.h>
#include <gmock/gmock.h>

namespace incerta::io {
namespace {

struct LayoutCase {
  const char* text;
  char separator;
  /// The headings between bars, or "?" if the header is in doubt.
  const char* header;
  Index lines_before_data;
};

const LayoutCase layout_cases[] = {
    {"1,2\n3,4\n", ',', "", 0},
    {"x y\n1  2\n 3\t4\n", ' ', "x|y", 1},
    {"dose,x\n10 mg,1.5\n20 mg,2.5\n", ',', "dose|x", 1},
    {"10 mg,1.5\n20 mg,2.5\n", ',', "", 0},
    {"1,228;2,175\n1,571;2,062\n", ';', "", 0},
    {"1,5 2,5\n3,5 4,25\n", ' ', "", 0},
    {"a,\t1,\t2\nb,\t3,\t4\n", ',', "", 0},
    {"Smith, J;1,5\nLee, A;2,5\n", ';', "", 0},
    {"tags,x\na;b,1\nc;d,2\n", ',', "tags|x", 1},
    {"New York\t1\nRome, Italy\t2\n", '\t', "", 0},
    {"1\t\t2\n100\t200\n300\t400\n", ' ', "", 0},
    {"My data\nDate time,x\n2024-01-01 10:00,1\n2024-01-01 11:00,2\n", ',', "Date time|x", 2},
    {"sep=;\na,b;c\n1;2\n", ';', "a,b|c", 2},
    {"x\n1,5\n2\n3,5\n", '\0', "x", 1},
    {"Sales,,\n,,\nshop,x,y\na,1,2\nb,3,4\n", ',', "shop|x|y", 3},
    {"Exported,2024-01-01\nRows,2\n\na,b,c\n1,2,3\n4,5,6\n7,8,9\n", ',', "a|b|c", 4},
    {"a,b\nkg,m\n1,2\n3,4\n5,6\n", ',', "a|b", 2},
    {"name,a,b\n,kg,m\nx,1,2\ny,3,4\n", ',', "name|a|b", 2},
    {"name,a,b\nw,big,small\nx,1,2\ny,3,4\n", ',', "name|a|b", 1},
    {",Size,Size\nname,a,b\nx,1,2\ny,3,4\n", ',', "name|a|b", 2},
    {"Price,Close,Close\nTicker,A,B\nDate,,\n2024-01-01,1,2\n2024-01-02,3,4\n2024-01-03,5,6\n", ',', "Ticker|A|B", 3},
    {"# a note on it\n# x y\n1 2\n3 4\n", ' ', "x|y", 2},
    {"\"x\" \"y\"\n\"1\" 5 6\n\"2\" 7 8\n", ' ', "|x|y", 1},
    {",2021,2022\na,1.5,2.5\nb,3.5,4.5\nc,2.5,1.5\n", ',', "|2021|2022", 1},
    {"shop,2024-01,2024-02\na,1,2\nb,3,4\n", ',', "shop|2024-01|2024-02", 1},
    {"shop,2021,2022\na,40,41\nb,52,47\nc,45,44\n", ',', "?", 0},
    {"0,1\n0.5,0.25\n0.75,0.5\n", ',', "?", 0},
    {"a,b\nc,d\n", ',', "?", 0},
    {"a,b\na,d\n", ',', "", 0},
    {"a,40,41\nb,52,47\nc,45,44\n", ',', "", 0},
};

TEST(Layouts, AreJudgedByContent) {
  for (const auto& [text, separator, header, lines] : layout_cases) {
    SCOPED_TRACE(text);
    const TextLayout layout = layout_of(text, "file", {}, {});
    EXPECT_EQ(layout.dialect.separator, separator);
    EXPECT_EQ(layout.header_in_doubt ? "?" : fmt::format("{}", fmt::join(layout.header, "|")), header);
    EXPECT_EQ(layout.start.lines, lines);
  }
}

TEST(Layouts, TwoPlausibleSeparatorsAreAskedAbout) {
  for (const char* text : {"a 1,5\nb 2,5\n", "x\n1,5\n2,5\n", "a,b;c,d\ne,f;g,h\n"}) {
    EXPECT_THAT([&] { layout_of(text, "file", {}, {}); },
                testing::ThrowsMessage<Error>(testing::HasSubstr("separator = ")))
        << text;
  }
}

TEST(Layouts, ACellThatIsAWantedNameDoesNotMakeItsRowTheHeader) {
  const auto count_names = [](const Row& row) { return std::ranges::count(row, "y"); };
  EXPECT_EQ(layout_of("x,y\n1,y\n2,n\n3,y\n", "file", {}, {count_names}).header, (Row{"x", "y"}));
}

TEST(Layouts, WhatIsStatedIsObeyed) {
  TextFormat format;
  format.separator = ';';
  format.skip_rows = 2;
  format.has_header = true;
  format.decimal = ',';
  const TextLayout layout = layout_of("1;2\n3;4\n5;6\n7.000;8\n", "file", format, {});
  EXPECT_EQ(layout.header, (Row{"5", "6"}));
  EXPECT_EQ(number_in(layout.sample.at(0)[0], layout.dialect.decimal), 7000);
}

TEST(Layouts, OnlyColumnsOfNumbersShowTheDecimalMark) {
  const std::pair<const char*, Decimal> cases[] = {
      {"1.500\t2\n", Decimal::presumed_point}, {"1.500;2\n", Decimal::unknown},
      {"1.500;2,5\n", Decimal::comma},         {"1.500,\"2,5\"\n", Decimal::unknown},
      {"1.5\t2,5\n", Decimal::unknown},        {"a\t1.500\nb\t1.250\n1,5\t2\nc\t3\nd\t4\n", Decimal::presumed_point}};
  for (const auto& [text, mark] : cases) EXPECT_EQ(layout_of(text, "file", {}, {}).dialect.decimal, mark) << text;
}

TEST(Tokenizer, SplitsByItsDialectAlone) {
  const std::tuple<const char*, Dialect, const char*> cases[] = {
      {" a , \"b,\"\"c\" ,,\r\n", {','}, "a|b,\"c"},
      {"\"a\nb\";c\n", {';'}, "a\nb|c"},
      {"\"a\" b\t\tc\n", {'\t'}, "\"a\" b||c"},
      {"1\t\t2 # note\n", {' '}, "1|2"},
      {"#a b\n# note\nc #d\n", {' ', Comments::unless_like_rows}, "#a|b/c|#d"},
      {"# a,b\n", {',', Comments::none}, "# a|b"},
      {"'=1+1,'tis\n", {','}, "=1+1|'tis"}};
  for (const auto& [text, dialect, expected] : cases) {
    std::vector<std::string> found;
    for (Rows rows(text, dialect, "file"); rows.next();)
      found.push_back(fmt::format("{}", fmt::join(rows.fields(), "|")));
    EXPECT_EQ(fmt::format("{}", fmt::join(found, "/")), expected);
  }
}

}  // namespace
}  // namespace incerta::io
