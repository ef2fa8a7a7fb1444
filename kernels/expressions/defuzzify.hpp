#pragma once

// Centroids, bisectors and maxima of an aggregate, without a grid. The output's range is cut where any term bends, and
// each row cuts it again where a term is clipped or overtaken. Between those cuts, Gauss's rule is exact for lines.

#include "incerta/fuzzy.hpp"
#include "kernels/expressions/operations.hpp"

namespace incerta::inline expressions {

/// A concluded term along one stretch, at t from 0 to 1.
struct Arc {
  /// The register of its degree.
  int degree;
  Norm implication;
  double first, last, bulge;

  [[nodiscard]] INCERTA_HOST_DEVICE double at(double t) const {
    return larger(0.0, (first + bulge * t) * (1 - t) + last * t);
  }
  /// Bounds on `at`.
  [[nodiscard]] INCERTA_HOST_DEVICE double lowest() const { return smaller(first, last) + smaller(bulge, 0.0) / 4; }
  [[nodiscard]] INCERTA_HOST_DEVICE double highest() const { return larger(first, last) + larger(bulge, 0.0) / 4; }
};

struct Stretch {
  double start, length;
  int first_arc, arcs;
  bool straight;
};

struct Outline {
  Defuzzifier method;
  Norm aggregation;
  int first_stretch, stretches;
  double least, greatest;
};

/// One row's aggregate. `degree(register)` gives that row's value.
template <class Degree>
class Aggregate {
 public:
  INCERTA_HOST_DEVICE Aggregate(const Outline& outline, const Stretch* stretches, const Arc* arcs, const Degree& degree)
      : outline_(outline), stretches_(stretches + outline.first_stretch), all_arcs_(arcs), degree_(degree) {}

  /// NaN if it is 0 everywhere.
  INCERTA_HOST_DEVICE double defuzzify() {
    if (outline_.method != Defuzzifier::centroid && outline_.method != Defuzzifier::bisector) return maximum();
    Moments sum;
    for_each_piece([&](double from, double to) { integrate(from, to, sum); });
    if (!(sum.area > 0)) return not_a_number;
    return outline_.method == Defuzzifier::centroid ? outline_.least + sum.moment / sum.area : bisector(sum.area);
  }

 private:
  struct Moments {
    double area = 0;
    double moment = 0;
  };
  /// Shorter pieces, and smaller relative differences, are rounding.
  static constexpr double sliver = 1e-11;

  [[nodiscard]] INCERTA_HOST_DEVICE double x_at(double t) const { return stretch_->start + t * stretch_->length; }

  template <class Body>
  INCERTA_HOST_DEVICE void for_each_fired(const Body& body) const {
    for (const Arc* arc = first_fired_; arc < after_fired_; ++arc) {
      if (const double degree = degree_(arc->degree); degree > 0) body(*arc, degree);
    }
  }
  [[nodiscard]] INCERTA_HOST_DEVICE double implied(const Arc& arc, double t) const {
    return apply_norm(arc.implication, degree_(arc.degree), arc.at(t));
  }
  [[nodiscard]] INCERTA_HOST_DEVICE double joined(Norm norm, double t) const {
    double value = 0;
    for_each_fired([&](const Arc& arc, double /*degree*/) { value = apply_norm(norm, value, implied(arc, t)); });
    return value;
  }
  [[nodiscard]] INCERTA_HOST_DEVICE double height(double t) const { return joined(outline_.aggregation, t); }
  [[nodiscard]] INCERTA_HOST_DEVICE const Arc& leader(double t) const {
    const Arc* best = first_fired_;
    double top = -1;
    for_each_fired([&](const Arc& arc, double /*degree*/) {
      if (const double value = implied(arc, t); value > top) top = value, best = &arc;
    });
    return *best;
  }

  // Brings `to` back to where `gap` changes its sign, by false position, which for a line is exact at once. Near a
  // parabola's vertex that crawls, so every fourth step halves instead.
  template <class Gap>
  INCERTA_HOST_DEVICE void cut_at_root(double from, double& to, const Gap& gap) const {
    double low = from + sliver;
    double high = to;
    double at_low = gap(low);
    double at_high = gap(high);
    if (!(smaller(at_low, at_high) < 0 && larger(at_low, at_high) > 0)) return;
    const double close = 1e-9 * smaller(std::fabs(at_low), std::fabs(at_high));
    for (int step = 0; step < 80; ++step) {
      to = step % 4 == 3 ? (low + high) / 2 : low + (high - low) * (at_low / (at_low - at_high));
      if (stretch_->straight) return;
      const double at_cut = gap(to);
      if (std::fabs(at_cut) <= close || high - low < sliver) return;
      if ((at_cut < 0) == (at_low < 0)) {
        low = to, at_low = at_cut;
      } else {
        high = to, at_high = at_cut;
      }
    }
  }

  [[nodiscard]] INCERTA_HOST_DEVICE double next_kink(double from) const {
    double to = 1;
    for_each_fired([&](const Arc& arc, double degree) {
      if (arc.implication == Norm::minimum) cut_at_root(from, to, [&](double t) { return arc.at(t) - degree; });
      if (arc.implication == Norm::bounded_difference)
        cut_at_root(from, to, [&](double t) { return arc.at(t) + degree - 1; });
    });
    if (outline_.aggregation == Norm::bounded_sum)
      cut_at_root(from, to, [&](double t) { return joined(Norm::sum, t) - 1; });
    if (outline_.aggregation != Norm::maximum || fired_ == 1) return to;
    const Arc& lead = leader(from + sliver);
    for (int round = 1; round < fired_; ++round) {
      const Arc& rival = leader(to);
      if (&rival == &lead || implied(rival, to) <= implied(lead, to) * (1 + sliver)) break;
      cut_at_root(from, to, [&](double t) { return implied(lead, t) - implied(rival, t); });
    }
    return to;
  }

  // Curves have hundreds of stretches, and along most of them one arc lies above all the others.
  INCERTA_HOST_DEVICE void drop_covered_arcs() {
    const Arc* best = first_fired_;
    double top = 0;
    double runner_up = 0;
    for_each_fired([&](const Arc& arc, double degree) {
      const double high = apply_norm(arc.implication, degree, smaller(arc.highest(), 1.0));
      runner_up = larger(runner_up, smaller(high, top));
      if (high > top) top = high, best = &arc;
    });
    if (apply_norm(best->implication, degree_(best->degree), larger(best->lowest(), 0.0)) < runner_up) return;
    first_fired_ = best, after_fired_ = best + 1, fired_ = 1;
  }

  // Calls `body(from, to)` for each smooth piece on which some rule fires.
  template <class Body>
  INCERTA_HOST_DEVICE void for_each_piece(const Body& body) {
    for (stretch_ = stretches_; stretch_ < stretches_ + outline_.stretches; ++stretch_) {
      fired_ = 0;
      for (const Arc* arc = all_arcs_ + stretch_->first_arc; arc < all_arcs_ + stretch_->first_arc + stretch_->arcs;
           ++arc) {
        if (!(degree_(arc->degree) > 0)) continue;
        if (fired_++ == 0) first_fired_ = arc;
        after_fired_ = arc + 1;
      }
      if (fired_ > 1 && !stretch_->straight && outline_.aggregation == Norm::maximum) drop_covered_arcs();
      double from = 0;
      for (int left = fired_ > 0 ? 8 * fired_ + 16 : 0; left > 0 && from < 1 - 2 * sliver; --left) {
        const double to = left > 1 ? next_kink(from) : 1;
        body(from, to);
        from = to;
      }
    }
  }

  INCERTA_HOST_DEVICE void integrate(double from, double to, Moments& sum) const {
    // Two nodes are exact for a parabola. Where norms multiply the arcs, the more those vary, the more nodes it takes.
    const bool multiplies =
        fired_ > 1 && (outline_.aggregation == Norm::algebraic_sum || outline_.aggregation == Norm::einstein_sum);
    double swing = 0;
    for_each_fired([&](const Arc& arc, double /*degree*/) {
      if (multiplies || arc.implication == Norm::einstein_product)
        swing += std::fabs(arc.last - arc.first) + std::fabs(arc.bulge);
    });
    const bool takes_two = swing * (to - from) < 0.02;
    const int parts = 1 + smaller(static_cast<int>(3 * swing * (to - from)), 31);
    const double step = (to - from) / parts;
    const auto add = [&](double t, double weight) {
      const double area = height(t) * weight * step * stretch_->length;
      sum.area += area, sum.moment += area * (x_at(t) - outline_.least);
    };
    const double offset = (takes_two ? 0.28867513459481287 : 0.3872983346207417) * step;
    for (int part = 0; part < parts; ++part) {
      const double middle = from + (part + 0.5) * step;
      add(middle - offset, takes_two ? 0.5 : 5. / 18), add(middle + offset, takes_two ? 0.5 : 5. / 18);
      if (!takes_two) add(middle, 8. / 18);
    }
  }

  // Where a gap holds the half-way point, a little less and a little more than half give its two ends.
  INCERTA_HOST_DEVICE double bisector(double area) {
    Moments sum;
    double found = 0;
    for_each_piece([&](double from, double to) {
      const double before = sum.area;
      integrate(from, to, sum);
      for (int side = -1; side <= 1; side += 2) {
        const double wanted = area * (0.5 + side * 1e-13);
        if (before >= wanted || sum.area < wanted) continue;
        double end = from;
        for (int halvings = 1; halvings < 48; ++halvings) {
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
  [[nodiscard]] INCERTA_HOST_DEVICE double crest(double from, double to) const {
    if (stretch_->straight) return from;
    const double rise = height(to) - height(from);
    const double bulge = 4 * height((from + to) / 2) - 2 * (height(from) + height(to));
    return bulge > std::fabs(rise) ? from + (to - from) * (0.5 + rise / (2 * bulge)) : from;
  }

  // A piece is highest at an end or its crest, or else is flat. Single points count only if there is no plateau.
  INCERTA_HOST_DEVICE double maximum() {
    double top = 0;
    for_each_piece([&](double from, double to) {
      const double inner =
          larger(height(crest(from, to)),
                 smaller(height(0.75 * from + 0.25 * to), height(0.25 * from + 0.75 * to)) * (1 - sliver / 2));
      top = larger(top, larger(inner, larger(height(from), height(to))));
    });
    if (!(top > 0)) return not_a_number;
    const double apart = 1e-9 * (outline_.greatest - outline_.least);
    double first = infinity;
    double last = -infinity;
    Moments plateaus;
    Moments peaks;
    for_each_piece([&](double from, double to) {
      const auto is_top = [&](double t) { return height(t) >= top * (1 - sliver); };
      const double length = (to - from) * stretch_->length;
      const bool flat = is_top(0.75 * from + 0.25 * to) && is_top(0.25 * from + 0.75 * to);
      if (flat && length > apart) plateaus.area += length, plateaus.moment += length * x_at((from + to) / 2);
      for (int point = 0; point < 3; ++point) {
        const double t = point == 0 ? from : point == 1 ? crest(from, to) : to;
        if (!flat && !is_top(t)) continue;
        if (x_at(t) > last + apart) peaks.area += 1, peaks.moment += x_at(t);
        first = smaller(first, x_at(t)), last = x_at(t);
      }
    });
    if (outline_.method != Defuzzifier::mean_of_maximum)
      return outline_.method == Defuzzifier::smallest_of_maximum ? first : last;
    return plateaus.area > 0 ? plateaus.moment / plateaus.area : peaks.moment / peaks.area;
  }

  const Outline outline_;
  const Stretch* stretches_;
  const Arc* all_arcs_;
  const Degree degree_;
  const Stretch* stretch_ = nullptr;
  const Arc* first_fired_ = nullptr;
  const Arc* after_fired_ = nullptr;
  int fired_ = 0;
};

}  // namespace incerta::inline expressions
