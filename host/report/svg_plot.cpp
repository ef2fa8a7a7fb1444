#include "host/report/svg_plot.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

namespace incerta::io {
namespace {

constexpr double plot_width = 680;
constexpr double left_margin = 84;
constexpr double whole_width = left_margin + plot_width + 24;
constexpr double bottom_margin = 42;
constexpr double legend_line = 18;
// Coordinates are clamped to this many times the plot's size, so that far points stay printable.
constexpr double farthest_in_plots = 50;

Axis widened_if_degenerate(Axis axis) {
  if (axis.greatest - axis.least > 1e-12 * std::fabs(axis.least)) return axis;
  const double half = axis.least == 0 ? 1 : 1e-3 * std::fabs(axis.least);
  return {axis.label, axis.least - half, axis.least + half};
}

// Ticks are multiples of 1, 2 or 5 times a power of ten, with the digits that tell them apart.
std::vector<std::pair<double, std::string>> ticks_of(const Axis& axis, double most) {
  const double least_step = (axis.greatest - axis.least) / most;
  const double decade = std::pow(10, std::floor(std::log10(least_step)));
  const double step = decade * (least_step > 5 * decade   ? 10
                                : least_step > 2 * decade ? 5
                                : least_step > decade     ? 2
                                                          : 1);
  const double size = std::max(std::fabs(axis.least), std::fabs(axis.greatest));
  std::vector<std::pair<double, std::string>> ticks;
  for (int i = 0; i <= most; ++i) {
    const double value = (std::ceil(axis.least / step) + i) * step;
    if (!(value <= axis.greatest + 1e-9 * step)) break;
    const int digits = std::max(7, 2 + static_cast<int>(std::log10(size / step)));
    ticks.emplace_back(value, fmt::format("{:.{}g}", value, digits));
  }
  return ticks;
}

}  // namespace

std::string escape_markup(std::string_view text) {
  // The round trip replaces bytes that are not UTF-8, which an SVG viewer would refuse.
  using nlohmann::json;
  auto valid = json::parse(json(text).dump(-1, ' ', false, json::error_handler_t::replace)).get<std::string>();
  for (const char* outside_xml : {"\uFFFE", "\uFFFF"}) {
    for (std::size_t at = valid.find(outside_xml); at != std::string::npos; at = valid.find(outside_xml, at))
      valid.replace(at, 3, "\uFFFD");
  }
  std::string safe;
  for (const char c : valid) {
    if (std::string_view("<>&\"'").find(c) != std::string_view::npos) {
      safe += fmt::format("&#{};", int{c});
    } else {
      safe += static_cast<unsigned char>(c) < ' ' ? ' ' : c;
    }
  }
  return safe;
}

std::vector<double> evenly_spaced(double least, double greatest, std::ptrdiff_t count) {
  std::vector<double> values(count);
  for (std::ptrdiff_t i = 0; i < count; ++i)
    values[i] = std::lerp(least, greatest, static_cast<double>(i) / static_cast<double>(count - 1));
  return values;
}

std::string_view series_colour(std::size_t index) {
  constexpr std::string_view colours[series_colour_count] = {"#0072b2", "#009e73", "#7b3294",
                                                             "#d55e00", "#8c6d31", "#cc79a7"};
  return colours[index % std::size(colours)];
}

Plot::Plot(Axis x, Axis y, double height)
    : x_(widened_if_degenerate(std::move(x))), y_(widened_if_degenerate(std::move(y))), height_(height) {}

double Plot::pixel_x(double x) const {
  return std::clamp((x - x_.least) / (x_.greatest - x_.least), -farthest_in_plots, farthest_in_plots) * plot_width;
}

double Plot::pixel_y(double y) const {
  return std::clamp((y_.greatest - y) / (y_.greatest - y_.least), -farthest_in_plots, farthest_in_plots) * height_;
}

std::string Plot::points(const Values& x, const Values& y, bool backwards) const {
  std::string text;
  for (std::size_t step = 0; step < x.size(); ++step) {
    const std::size_t i = backwards ? x.size() - 1 - step : step;
    if (!std::isnan(x[i] + y[i])) text += fmt::format("{:.1f},{:.1f} ", pixel_x(x[i]), pixel_y(y[i]));
  }
  return text;
}

void Plot::line(const Values& x, const Values& y, const SeriesStyle& style, bool dashed) {
  shapes_ += fmt::format(R"(<polyline points="{}" fill="none" stroke="{}" {}/>)", points(x, y), style.colour,
                         dashed ? R"(stroke-width="1.2" stroke-dasharray="5 3")" : R"(stroke-width="2")");
  add_to_legend(style, dashed ? 1 : 2);
}

void Plot::band(const Values& x, const Values& low, const Values& high, const SeriesStyle& style) {
  shapes_ += fmt::format(R"(<polygon points="{}{}" fill="{}"/>)", points(x, high), points(x, low, true), style.colour);
  add_to_legend(style, 12);
}

void Plot::dots(const Values& x, const Values& y, const SeriesStyle& style, double radius) {
  shapes_ += fmt::format(R"(<g fill="{}" fill-opacity="0.7">)", style.colour);
  for (std::size_t i = 0; i < x.size(); ++i) {
    if (!std::isnan(x[i] + y[i]))
      shapes_ += fmt::format(R"(<circle cx="{:.1f}" cy="{:.1f}" r="{}"/>)", pixel_x(x[i]), pixel_y(y[i]), radius);
  }
  shapes_ += "</g>";
  add_to_legend(style, 0);
}

void Plot::add_to_legend(const SeriesStyle& style, double thickness) {
  if (style.label.empty()) return;
  constexpr double key_width = 32;
  constexpr double character_width = 6.4;
  const double width = key_width + character_width * static_cast<double>(style.label.size());
  if (legend_x_ > 0 && legend_x_ + width > plot_width) {
    legend_x_ = 0;
    legend_y_ += legend_line;
  }
  const double x = left_margin + legend_x_;
  const double y = legend_y_ + 12;
  legend_ += thickness == 0
                 ? fmt::format(R"(<circle cx="{:.1f}" cy="{}" r="3" fill="{}"/>)", x + 8, y, style.colour)
                 : fmt::format(R"(<path d="M{:.1f} {}h14" stroke="{}" stroke-width="{}" stroke-dasharray="{}"/>)", x, y,
                               style.colour, thickness, thickness == 1 ? "5 3" : "none");
  legend_ += fmt::format(R"(<text x="{:.1f}" y="{}">{}</text>)", x + 19, y + 4, escape_markup(style.label));
  legend_x_ += width;
}

void Plot::surface(const Values& heights, std::size_t row_length, const Axis& z) {
  // The colours run from dark blue through teal to yellow, so that they keep their order in grey.
  const auto colour = [](double t) {
    const auto mix = [t](double low, double middle, double high) {
      return std::lround(t < 0.5 ? std::lerp(low, middle, 2 * t) : std::lerp(middle, high, 2 * t - 1));
    };
    return fmt::format("#{:02x}{:02x}{:02x}", mix(40, 30, 250), mix(20, 150, 230), mix(100, 140, 60));
  };
  const Axis scale = widened_if_degenerate(z);
  const std::size_t rows = heights.size() / row_length;
  const double wide = plot_width / static_cast<double>(row_length - 1);
  const double tall = height_ / static_cast<double>(rows - 1);
  shapes_ += R"(<g shape-rendering="crispEdges">)";
  for (std::size_t row = 0; row < rows; ++row) {
    for (std::size_t column = 0; column < row_length; ++column) {
      const double share = (heights[row * row_length + column] - scale.least) / (scale.greatest - scale.least);
      if (!std::isfinite(share)) continue;
      shapes_ += fmt::format(R"(<rect x="{:.1f}" y="{:.1f}" width="{:.1f}" height="{:.1f}" fill="{}"/>)",
                             (static_cast<double>(column) - 0.5) * wide,
                             height_ - (static_cast<double>(row) + 0.5) * tall, wide + 0.2, tall + 0.2, colour(share));
    }
  }
  shapes_ += "</g>";
  for (const double t : {0.0, 0.25, 0.5, 0.75, 1.0})
    add_to_legend(
        {colour(t), fmt::format("{}{:.4g}", t == 0 ? z.label + " = " : "", std::lerp(scale.least, scale.greatest, t))},
        12);
}

double Plot::top_margin() const { return legend_.empty() ? 10 : legend_y_ + legend_line + 10; }

std::string Plot::stacked(const std::vector<Plot>& plots) {
  std::string body;
  double height = 0;
  for (const Plot& plot : plots) {
    body += fmt::format(R"svg(<g transform="translate(0 {})">{}</g>)svg", height, plot.svg());
    height += plot.top_margin() + plot.height_ + bottom_margin;
  }
  return fmt::format(
             R"(<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {0} {1}" width="{0}" height="{1}">{2}</svg>)",
             whole_width, height, body) +
         '\n';
}

std::string Plot::svg() const {
  const double top = top_margin();
  const double bottom = top + height_;
  std::string text = fmt::format(
      R"(<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {0} {1}" width="{0}" height="{1}" role="img" )"
      R"(font-family="sans-serif" font-size="12"><title>{2} against {3}</title>)"
      R"(<rect width="100%" height="100%" fill="white"/>{4})"
      R"(<svg x="{5}" y="{6}" width="{7}" height="{8}">{9}</svg>)"
      R"(<rect x="{5}" y="{6}" width="{7}" height="{8}" fill="none" stroke="#999"/>)"
      R"(<text x="{10}" y="{11}" text-anchor="middle">{3}</text>)"
      R"svg(<text transform="translate(14 {12}) rotate(-90)" text-anchor="middle">{2}</text>)svg",
      whole_width, bottom + bottom_margin, escape_markup(y_.label), escape_markup(x_.label), legend_, left_margin, top,
      plot_width, height_, shapes_, left_margin + plot_width / 2, bottom + 35, top + height_ / 2);
  for (const auto& [value, label] : ticks_of(x_, 9)) {
    text += fmt::format(
        R"(<path d="M{0:.1f} {1}v4" stroke="#999"/><text x="{0:.1f}" y="{2}" text-anchor="middle">{3}</text>)",
        left_margin + pixel_x(value), bottom, bottom + 17, label);
  }
  for (const auto& [value, label] : ticks_of(y_, std::ceil(height_ / 32))) {
    text += fmt::format(
        R"(<path d="M{0} {1:.1f}h-4" stroke="#999"/><text x="{2}" y="{3:.1f}" text-anchor="end">{4}</text>)",
        left_margin, top + pixel_y(value), left_margin - 7, top + pixel_y(value) + 4, label);
  }
  return text + "</svg>\n";
}

}  // namespace incerta::io
