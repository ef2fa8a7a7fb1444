#include "kernels/core/transpose.hpp"

#include "kernels/core/element.hpp"
#include "kernels/core/parallel.hpp"

namespace incerta {

// Squares of eight rows fill whole cache lines of the result. Rows lie too far apart for the hardware to fetch ahead.
void transpose(Cpu cpu, const Input<2>& from, double* to) {
  constexpr Index side = 8;
  constexpr Index band = 64;
  constexpr Index ahead = 24;
  const Index rows = from.shape[0];
  const auto& [down, across] = from.strides.along;
  with_real_type(from.type, [&, down = down, across = across]<class T>(T /*type*/) {
    parallel_for(cpu, ceil_div(from.shape[1], band), [&](Index task, int /*worker*/) {
      const Range columns = piece_of(from.shape[1], band, task);
      for (Index first = 0; first < rows; first += side) {
        const Index count = smaller(side, rows - first);
        for (Index column = columns.first; column < columns.end(); ++column) {
          const T* source = elements<T>(from) + first * down + column * across;
          if (first + ahead + side <= rows) __builtin_prefetch(source + (ahead + column % side) * down);
          for (Index row = 0; row < count; ++row) to[column * rows + first + row] = widen(source[row * down]);
        }
      }
    });
  });
}

}  // namespace incerta
