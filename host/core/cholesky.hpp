#pragma once

// Small, square, row-major matrices on the host.

#include "incerta/view.hpp"

namespace incerta {

/// Replaces a symmetric matrix, of which it reads the lower triangle, with its lower Cholesky factor. False unless each
/// pivot keeps more than `least_share` of its diagonal element.
bool factor_in_place(double* matrix, Index size, double least_share = 0);

/// Replaces a lower triangle with its inverse.
void invert_triangle(double* matrix, Index size);

}  // namespace incerta
