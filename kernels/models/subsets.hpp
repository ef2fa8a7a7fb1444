#pragma once

// Every subset's residual, from a binary tree of QR factors. A node is the triangle of the undecided predictors and the
// target, less what the included predictors explain. To include the first is to drop its row; to exclude it is to
// merge that row into the rest by Givens rotations. Most nodes are tiny, so a subset costs about two rotations, and
// none squares the condition number.

#include <cmath>

#include "kernels/core/functions.hpp"

namespace incerta::inline models {

/// The log posterior odds of a subset against the empty one.
struct SubsetOdds {
  /// Zellner's g, and half the degrees of freedom: (points - 1) / 2.
  double g;
  double half_dof;
  /// The log odds that each predictor costs.
  double penalty;

  /// `unexplained` is 1 - R^2.
  [[nodiscard]] INCERTA_HOST_DEVICE double of(double unexplained, int predictors) const {
    return -half_dof * std::log((1 + g * larger(unexplained, 0.0)) / (1 + g)) - penalty * predictors;
  }
};

/// Triangles of one size, packed by rows. Element e of node i is at `data[e * pitch + i]`, so that threads coalesce.
struct TreeLevel {
  double* data;
  Index nodes;
  Index pitch;
  int size;
};

/// Per node: writes its two children, and overwrites the node. The child that includes the predictor comes
/// `parents.nodes` after the one that excludes it.
struct SplitNode {
  TreeLevel parents;
  TreeLevel children;

  INCERTA_HOST_DEVICE void operator()(Index node) const {
    double* row = parents.data + parents.pitch + node;
    const double* rest = parents.data + parents.size * parents.pitch + node;
    double* without = children.data + node;
    for (int j = 0; j < children.size; ++j, row += parents.pitch) {
      const double length = std::sqrt(*rest * *rest + *row * *row);
      const double inverse = j + 1 < children.size ? 1 / length : 0;  // Only the target can have nothing left.
      const double cosine = *rest * inverse;
      const double sine = *row * inverse;
      for (int i = 0; i < children.size - j; ++i, rest += parents.pitch, without += children.pitch) {
        double& dropped = row[i * parents.pitch];
        without[parents.nodes] = *rest;
        *without = i == 0 ? length : cosine * *rest + sine * dropped;
        dropped = cosine * dropped - sine * *rest;
      }
    }
  }
};

/// Per leaf: turns its residual into log odds. The bits of its index are its predictors, beyond `earlier` others.
struct LeafOdds {
  double* leaves;
  SubsetOdds odds;
  int earlier;

  INCERTA_HOST_DEVICE void operator()(Index leaf) const {
    int predictors = earlier;
    for (Index bits = leaf; bits != 0; bits &= bits - 1) ++predictors;
    leaves[leaf] = odds.of(leaves[leaf] * leaves[leaf], predictors);
  }
};

/// Per leaf: turns its log odds into a weight relative to the best leaf's.
struct LeafWeight {
  double* leaves;
  const double* best;

  INCERTA_HOST_DEVICE void operator()(Index leaf) const { leaves[leaf] = inline_exp(leaves[leaf] - *best); }
};

/// A term of the weight of the last predictor. It also adds that weight to the twin without it, which sums it out.
struct MarginalisePredictor {
  double* weights;
  Index half;

  INCERTA_HOST_DEVICE double operator()(Index i) const {
    weights[i] += weights[half + i];
    return weights[half + i];
  }
};

}  // namespace incerta::inline models
