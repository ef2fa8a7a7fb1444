#pragma once

// Finds an array in a file that holds several: NumPy's .npz, or safetensors.

#include <cstdio>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "incerta/view.hpp"

namespace incerta::io {

/// What a safetensors header says of a tensor.
struct TensorHeader {
  Type type;
  std::vector<Index> shape;
};

/// A run of bytes in an open file: a tensor's data if there is a `header`, and otherwise a whole .npy.
struct ArrayBytes {
  std::shared_ptr<std::FILE> file;
  Range bytes;
  std::optional<TensorHeader> header{};
};

/// Opens FILE or FILE:NAME. The name may be left out of an archive of one array. A compressed array is inflated to a
/// temporary file, so that it can be read in tiles.
ArrayBytes open_array(const std::string& path);

/// Refuses a file that ends too soon.
void read_at(std::FILE* file, const std::string& path, Range bytes, void* to);

}  // namespace incerta::io
