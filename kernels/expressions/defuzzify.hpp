#pragma once

// Centroids, bisectors and maxima of an aggregate, without a grid. Knots cut the output's range where any term bends,
// and each row cuts it again where a term is clipped or overtaken. Between those cuts, Gauss-Legendre quadrature is
// exact for lines.

#include "incerta/fuzzy.hpp"
#include "kernels/expressions/operations.hpp"

namespace incerta::inline expressions {

/// A concluded term on one knot span, for t from 0 to 1: first (1 - t) + last t + curvature t (1 - t).
struct TermSegment {
  /// The register that holds the rule's degree.
  int degree;
  Norm implication;
  double first, last, curvature;

  [[nodiscard]] INCERTA_HOST_DEVICE double at(double t) const {
    return larger(0.0, (first + curvature * t) * (1 - t) + last * t);
  }
  /// Bounds on `at`.
  [[nodiscard]] INCERTA_HOST_DEVICE double lowest() const { return smaller(first, last) + smaller(curvature, 0.0) / 4; }
  [[nodiscard]] INCERTA_HOST_DEVICE double highest() const { return larger(first, last) + larger(curvature, 0.0) / 4; }
};

/// The interval between two neighbouring knots, and the segments of the terms that are not 0 on it.
struct KnotSpan {
  double start, length;
  int first_segment, segments;
  bool straight;
};

/// How one output is aggregated and defuzzified, over which knot spans and range.
struct AggregateSpec {
  Defuzzifier method;
  Norm aggregation;
  int first_span, spans;
  double least, greatest;
};

/// One row's aggregate. `degree(register)` gives that row's value.
template <class Degree>
class Aggregate {
 public:
  INCERTA_HOST_DEVICE Aggregate(const AggregateSpec& spec, const KnotSpan* spans, const TermSegment* segments,
                                const Degree& degree)
      : spec_(spec), spans_(spans + spec.first_span), all_segments_(segments), degree_(degree) {}

  /// The crisp value, or NaN if the aggregate is 0 everywhere.
  INCERTA_HOST_DEVICE double defuzzify() {
    if (spec_.method != Defuzzifier::centroid && spec_.method != Defuzzifier::bisector) return maximum();
    Moments sum;
    for_each_piece([&](double from, double to) { integrate(from, to, sum); });
    if (!(sum.area > 0)) return not_a_number;
    return spec_.method == Defuzzifier::centroid ? spec_.least + sum.moment / sum.area : bisector(sum.area);
  }

 private:
  struct Moments {
    double area = 0;
    double moment = 0;
  };
  /// Shorter pieces, and smaller relative differences, are rounding.
  static constexpr double epsilon = 1e-11;
  /// Gauss-Legendre quadrature on an interval of length 1: the outer nodes' distance from its middle, and weights.
  static constexpr double two_point_offset = 0.28867513459481287;   // 1 / sqrt(12)
  static constexpr double three_point_offset = 0.3872983346207417;  // sqrt(3 / 20)
  static constexpr double three_point_outer_weight = 5. / 18;
  static constexpr double three_point_middle_weight = 8. / 18;

  [[nodiscard]] INCERTA_HOST_DEVICE double x_at(double t) const { return span_->start + t * span_->length; }

  template <class Body>
  INCERTA_HOST_DEVICE void for_each_fired(const Body& body) const {
    for (const TermSegment* segment = first_fired_; segment < after_fired_; ++segment) {
      if (const double degree = degree_(segment->degree); degree > 0) body(*segment, degree);
    }
  }
  [[nodiscard]] INCERTA_HOST_DEVICE double implied(const TermSegment& segment, double t) const {
    return apply_norm(segment.implication, degree_(segment.degree), segment.at(t));
  }
  [[nodiscard]] INCERTA_HOST_DEVICE double joined(Norm norm, double t) const {
    double value = 0;
    for_each_fired(
        [&](const TermSegment& segment, double /*degree*/) { value = apply_norm(norm, value, implied(segment, t)); });
    return value;
  }
  [[nodiscard]] INCERTA_HOST_DEVICE double height(double t) const { return joined(spec_.aggregation, t); }
  [[nodiscard]] INCERTA_HOST_DEVICE const TermSegment& highest_at(double t) const {
    const TermSegment* best = first_fired_;
    double top = -1;
    for_each_fired([&](const TermSegment& segment, double /*degree*/) {
      if (const double value = implied(segment, t); value > top) {
        top = value;
        best = &segment;
      }
    });
    return *best;
  }

  // Brings `to` back to where `gap` changes its sign, by false position, which for a line is exact at once. Near a
  // parabola's vertex that converges slowly, so every fourth step bisects instead.
  template <class Gap>
  INCERTA_HOST_DEVICE void cut_at_root(double from, double& to, const Gap& gap) const {
    constexpr double relative_tolerance = 1e-9;
    constexpr int most_steps = 80;
    double low = from + epsilon;
    double high = to;
    double at_low = gap(low);
    double at_high = gap(high);
    if (!(smaller(at_low, at_high) < 0 && larger(at_low, at_high) > 0)) return;
    const double close = relative_tolerance * smaller(std::fabs(at_low), std::fabs(at_high));
    for (int step = 0; step < most_steps; ++step) {
      to = step % 4 == 3 ? (low + high) / 2 : low + (high - low) * (at_low / (at_low - at_high));
      if (span_->straight) return;
      const double at_cut = gap(to);
      if (std::fabs(at_cut) <= close || high - low < epsilon) return;
      if ((at_cut < 0) == (at_low < 0)) {
        low = to;
        at_low = at_cut;
      } else {
        high = to;
        at_high = at_cut;
      }
    }
  }

  [[nodiscard]] INCERTA_HOST_DEVICE double next_kink(double from) const {
    double to = 1;
    for_each_fired([&](const TermSegment& segment, double degree) {
      if (segment.implication == Norm::minimum) cut_at_root(from, to, [&](double t) { return segment.at(t) - degree; });
      if (segment.implication == Norm::bounded_difference)
        cut_at_root(from, to, [&](double t) { return segment.at(t) + degree - 1; });
    });
    if (spec_.aggregation == Norm::bounded_sum)
      cut_at_root(from, to, [&](double t) { return joined(Norm::sum, t) - 1; });
    if (spec_.aggregation != Norm::maximum || fired_ == 1) return to;
    const TermSegment& current = highest_at(from + epsilon);
    for (int round = 1; round < fired_; ++round) {
      const TermSegment& other = highest_at(to);
      if (&other == &current || implied(other, to) <= implied(current, to) * (1 + epsilon)) break;
      cut_at_root(from, to, [&](double t) { return implied(current, t) - implied(other, t); });
    }
    return to;
  }

  // Curves have hundreds of knot spans, and along most of them one segment lies above all the others.
  INCERTA_HOST_DEVICE void drop_covered_segments() {
    const TermSegment* best = first_fired_;
    double top = 0;
    double runner_up = 0;
    for_each_fired([&](const TermSegment& segment, double degree) {
      const double high = apply_norm(segment.implication, degree, smaller(segment.highest(), 1.0));
      runner_up = larger(runner_up, smaller(high, top));
      if (high > top) {
        top = high;
        best = &segment;
      }
    });
    if (apply_norm(best->implication, degree_(best->degree), larger(best->lowest(), 0.0)) < runner_up) return;
    first_fired_ = best;
    after_fired_ = best + 1;
    fired_ = 1;
  }

  // Calls `body(from, to)` for each smooth piece on which some rule fires.
  template <class Body>
  INCERTA_HOST_DEVICE void for_each_piece(const Body& body) {
    for (span_ = spans_; span_ < spans_ + spec_.spans; ++span_) {
      fired_ = 0;
      for (const TermSegment* segment = all_segments_ + span_->first_segment;
           segment < all_segments_ + span_->first_segment + span_->segments; ++segment) {
        if (!(degree_(segment->degree) > 0)) continue;
        if (fired_ == 0) first_fired_ = segment;
        ++fired_;
        after_fired_ = segment + 1;
      }
      if (fired_ > 1 && !span_->straight && spec_.aggregation == Norm::maximum) drop_covered_segments();
      double from = 0;
      const int most_pieces = fired_ > 0 ? 8 * fired_ + 16 : 0;
      for (int left = most_pieces; left > 0 && from < 1 - 2 * epsilon; --left) {
        const double to = left > 1 ? next_kink(from) : 1;
        body(from, to);
        from = to;
      }
    }
  }

  INCERTA_HOST_DEVICE void integrate(double from, double to, Moments& sum) const {
    // Two nodes are exact for a parabola. Where norms multiply the segments, more variation takes more nodes.
    const bool multiplies =
        fired_ > 1 && (spec_.aggregation == Norm::algebraic_sum || spec_.aggregation == Norm::einstein_sum);
    double variation = 0;
    for_each_fired([&](const TermSegment& segment, double /*degree*/) {
      if (multiplies || segment.implication == Norm::einstein_product)
        variation += std::fabs(segment.last - segment.first) + std::fabs(segment.curvature);
    });
    constexpr double most_two_point_variation = 0.02;
    constexpr int most_parts = 32;
    const bool takes_two = variation * (to - from) < most_two_point_variation;
    const int parts = 1 + smaller(static_cast<int>(3 * variation * (to - from)), most_parts - 1);
    const double step = (to - from) / parts;
    const auto add = [&](double t, double weight) {
      const double area = height(t) * weight * step * span_->length;
      sum.area += area;
      sum.moment += area * (x_at(t) - spec_.least);
    };
    const double offset = (takes_two ? two_point_offset : three_point_offset) * step;
    for (int part = 0; part < parts; ++part) {
      const double middle = from + (part + 0.5) * step;
      add(middle - offset, takes_two ? 0.5 : three_point_outer_weight);
      add(middle + offset, takes_two ? 0.5 : three_point_outer_weight);
      if (!takes_two) add(middle, three_point_middle_weight);
    }
  }

  // Where a gap holds the half-way point, a little less and a little more than half give its two ends.
  INCERTA_HOST_DEVICE double bisector(double area) {
    constexpr double margin = 1e-13;
    constexpr int bisection_bits = 48;
    Moments sum;
    double found = 0;
    for_each_piece([&](double from, double to) {
      const double before = sum.area;
      integrate(from, to, sum);
      for (int side = -1; side <= 1; side += 2) {
        const double wanted = area * (0.5 + side * margin);
        if (before >= wanted || sum.area < wanted) continue;
        double end = from;
        for (int halvings = 1; halvings < bisection_bits; ++halvings) {
          Moments part;
          const double trial = end + std::ldexp(to - from, -halvings);
          integrate(from, trial, part);
          if (before + part.area < wanted) end = trial;
        }
        found += x_at(end) / 2;
      }
    });
    return found;
  }

  // The vertex of the parabola through a curved piece, if it is a peak inside; and otherwise an end.
  [[nodiscard]] INCERTA_HOST_DEVICE double vertex(double from, double to) const {
    if (span_->straight) return from;
    const double rise = height(to) - height(from);
    const double curvature = 4 * height((from + to) / 2) - 2 * (height(from) + height(to));
    return curvature > std::fabs(rise) ? from + (to - from) * (0.5 + rise / (2 * curvature)) : from;
  }

  // A piece is highest at an end or its vertex, or else is flat. Single points count only if there is no plateau.
  INCERTA_HOST_DEVICE double maximum() {
    double top = 0;
    for_each_piece([&](double from, double to) {
      const double inner =
          larger(height(vertex(from, to)),
                 smaller(height(0.75 * from + 0.25 * to), height(0.25 * from + 0.75 * to)) * (1 - epsilon / 2));
      top = larger(top, larger(inner, larger(height(from), height(to))));
    });
    if (!(top > 0)) return not_a_number;
    constexpr double resolution = 1e-9;  // Points closer than this share of the range are one peak.
    const double apart = resolution * (spec_.greatest - spec_.least);
    double first = infinity;
    double last = -infinity;
    Moments plateaus;
    Moments peaks;
    for_each_piece([&](double from, double to) {
      const auto is_top = [&](double t) { return height(t) >= top * (1 - epsilon); };
      const double length = (to - from) * span_->length;
      const bool flat = is_top(0.75 * from + 0.25 * to) && is_top(0.25 * from + 0.75 * to);
      if (flat && length > apart) {
        plateaus.area += length;
        plateaus.moment += length * x_at((from + to) / 2);
      }
      for (int point = 0; point < 3; ++point) {
        const double t = point == 0 ? from : point == 1 ? vertex(from, to) : to;
        if (!flat && !is_top(t)) continue;
        if (x_at(t) > last + apart) {
          peaks.area += 1;
          peaks.moment += x_at(t);
        }
        first = smaller(first, x_at(t));
        last = x_at(t);
      }
    });
    if (spec_.method != Defuzzifier::mean_of_maximum)
      return spec_.method == Defuzzifier::smallest_of_maximum ? first : last;
    return plateaus.area > 0 ? plateaus.moment / plateaus.area : peaks.moment / peaks.area;
  }

  const AggregateSpec spec_;
  const KnotSpan* spans_;
  const TermSegment* all_segments_;
  const Degree degree_;
  const KnotSpan* span_ = nullptr;
  const TermSegment* first_fired_ = nullptr;
  const TermSegment* after_fired_ = nullptr;
  int fired_ = 0;
};

}  // namespace incerta::inline expressions
