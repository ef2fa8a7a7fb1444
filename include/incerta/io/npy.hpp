#pragma once

// Arrays on disk, and files with one value for each draw or point.

#include <cstdint>
#include <cstdio>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "incerta/io/reading.hpp"
#include "incerta/output_file.hpp"

namespace incerta::io {

/// An array that is read whole or a box at a time: a .npy file (format 1 to 3, either order, either byte order), or one
/// array of a .npz or safetensors file. `FILE:NAME` picks that from several.
class NpyFile {
 public:
  /// Refuses a file whose size is not what its header promises.
  explicit NpyFile(std::string path);

  [[nodiscard]] const std::string& path() const { return path_; }
  [[nodiscard]] const std::vector<Index>& shape() const { return shape_; }
  [[nodiscard]] Type type() const { return type_; }
  [[nodiscard]] Index element_bytes() const { return size_of(type_); }
  [[nodiscard]] bool fortran_order() const { return fortran_order_; }
  /// The names that `write_npy` stored, or none.
  [[nodiscard]] const std::vector<std::string>& class_names() const { return class_names_; }

  /// Refuses anything but floats with `axes` axes, which `meaning` names.
  void require_reals(std::size_t axes, std::string_view meaning) const;
  void require_reals() const;
  /// Gives the same elements other axes, in the order that the file has them.
  void reshape(std::vector<Index> shape);
  /// Takes the first two axes as one, in the order that the file has them.
  void join_first_axes();

  /// Reads floats of up to three axes into `buffer`: some of the first two, and all of the third. Missing axes count as
  /// 1. The view's strides follow the file's order.
  Input<3> read(Range first, Range second, std::vector<std::byte>& buffer, int threads = 1) const;
  /// Reads a run of elements in the file's order.
  void read_elements(Range elements, std::byte* to) const;
  /// Every element of an array of any numeric type, in row-major order whatever the file's.
  [[nodiscard]] std::vector<double> read_all() const;

 private:
  void read_npy_header(Range bytes);
  void parse_header(const std::string& header);
  bool read_class_names(Index offset, Index count);
  void read_bytes(Index offset, Index count, void* to) const;
  [[nodiscard]] std::vector<double> read_in_file_order() const;

  std::string path_;
  std::shared_ptr<std::FILE> file_;
  std::vector<Index> shape_;
  std::vector<std::string> class_names_;
  Type type_ = Type::float32;
  bool big_endian_ = false;
  bool fortran_order_ = false;
  Index data_start_ = 0;
  Index size_ = 1;
};

/// Writes contiguous host `values` as a row-major array of this shape. Any `class_names` follow in a second array,
/// which `numpy.load` ignores.
void write_npy(OutputFile& file, const Input<1>& values, const std::vector<Index>& shape,
               const std::vector<std::string>& class_names = {});
void write_npy(const std::string& path, const Input<1>& values, const std::vector<Index>& shape,
               const std::vector<std::string>& class_names = {});

/// Whether a path ends in .npy, in any letter case.
bool has_npy_extension(const std::string& path);
/// Whether a path is for `NpyFile`, by its extension or by naming an array.
bool names_an_array(const std::string& path);
/// The FILE of a path of the form `FILE:NAME`, and otherwise the path.
std::string file_of_array(const std::string& path);

/// Reads `points` finite numbers from .npy, or from text with one on each line.
std::vector<double> read_targets(const std::string& path, Index points, const ReadOptions& reading = {});
/// Reads each point's class from .npy or text, as an index from 0 among `classes`. Labels are matched with the classes'
/// `names`, and are taken as indices only if they are not all names. A point that `mask` skips may have any label.
std::vector<Index> read_labels(const std::string& path, Index points, Index classes,
                               const std::vector<std::string>& names = {}, const ReadOptions& reading = {},
                               const std::vector<std::uint8_t>& mask = {});
/// Reads a 1 for each point to keep, and a 0 for each to skip.
std::vector<std::uint8_t> read_mask(const std::string& path, Index points, const ReadOptions& reading = {});

}  // namespace incerta::io
