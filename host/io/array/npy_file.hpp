#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "host/io/file/file.hpp"
#include "incerta/view.hpp"
#include "kernels/core/indexing.hpp"

namespace incerta::io {

/// A NumPy array on disk (format 1 to 3, either order, either byte order), read a box at a time.
class NpyFile {
 public:
  /// Refuses a file whose size is not what its header promises.
  explicit NpyFile(std::string path);

  [[nodiscard]] const std::string& path() const { return path_; }
  [[nodiscard]] const std::vector<Index>& shape() const { return shape_; }
  [[nodiscard]] Index element_bytes() const { return element_bytes_; }
  [[nodiscard]] bool fortran_order() const { return fortran_order_; }

  /// From a second array in the file, of bytes; or empty.
  [[nodiscard]] const std::vector<std::string>& class_names() const { return class_names_; }

  /// Refuses anything but floats with `axes` axes, which `meaning` names.
  void require_reals(std::size_t axes, std::string_view meaning) const;

  /// Takes the first two axes as one, in the order that the file has them.
  void join_first_axes();

  /// Reads some of the first two axes and all of the third into `buffer`, in the file's order. Missing axes count as 1.
  Input<3> read(Range first, Range second, std::vector<std::byte>& buffer, int threads) const;

  /// Every element of an array of any numeric type, in the file's order.
  [[nodiscard]] std::vector<double> read_all() const;

 private:
  void parse_header(const std::string& header);
  bool read_class_names(Index offset, Index count);
  void read_bytes(Index offset, Index count, void* to) const;
  void read_elements(Index first, Index count, std::byte* to) const;
  [[nodiscard]] Type real_type() const;

  std::string path_;
  File file_;
  std::vector<Index> shape_;
  std::vector<std::string> class_names_;
  char kind_ = 0;
  Index element_bytes_ = 0;
  bool big_endian_ = false;
  bool fortran_order_ = false;
  Index data_start_ = 0;
  Index size_ = 1;
};

/// In any letter case.
bool has_npy_extension(const std::string& path);

/// A second array to follow the first. `numpy.load` reads the first alone.
std::string npy_class_names(const std::vector<std::string>& names);

/// The bytes before the data of a row-major array. `description` is a dtype as Python spells it.
std::string npy_header(std::string_view description, const std::vector<Index>& shape);

}  // namespace incerta::io
