#pragma once

// Plots as SVG, alone or within a page. Every label is written as text, whatever it holds.

#include <string>
#include <string_view>
#include <vector>

namespace incerta::io {

/// `text` as it must stand in HTML or SVG, between tags or in a quoted attribute.
std::string escape_markup(std::string_view text);

struct Axis {
  std::string label;
  double least = 0;
  double greatest = 1;
};

struct SeriesStyle {
  std::string_view colour;
  /// The legend's entry. A series with an empty label has none.
  std::string label{};
};

/// `count` values from `least` to `greatest`, both included.
std::vector<double> evenly_spaced(double least, double greatest, std::ptrdiff_t count);

inline constexpr std::size_t series_colour_count = 6;

/// The colour of a series. Colours repeat after `series_colour_count`.
std::string_view series_colour(std::size_t index);

/// What falls beyond the axes is cut off, and NaN is left out.
class Plot {
 public:
  using Values = std::vector<double>;

  Plot(Axis x, Axis y, double height = 240);

  void line(const Values& x, const Values& y, const SeriesStyle& style, bool dashed = false);
  void band(const Values& x, const Values& low, const Values& high, const SeriesStyle& style);
  void dots(const Values& x, const Values& y, const SeriesStyle& style, double radius = 2);

  /// Colours a grid that covers the plot, whose rows rise from the bottom, by the axis `z`.
  void surface(const Values& heights, std::size_t row_length, const Axis& z);

  [[nodiscard]] std::string svg() const;
  /// One SVG, with each plot below the last.
  static std::string stacked(const std::vector<Plot>& plots);

 private:
  [[nodiscard]] double top_margin() const;
  [[nodiscard]] double pixel_x(double x) const;
  [[nodiscard]] double pixel_y(double y) const;
  [[nodiscard]] std::string points(const Values& x, const Values& y, bool backwards = false) const;
  void add_to_legend(const SeriesStyle& style, double thickness);

  Axis x_;
  Axis y_;
  double height_;
  std::string shapes_;
  std::string legend_;
  double legend_x_ = 0;
  double legend_y_ = 0;
};

}  // namespace incerta::io
