#include "host/io/array/npy_file.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <bit>
#include <charconv>
#include <cstring>
#include <numeric>
#include <regex>
#include <utility>

#include "host/io/array/archive.hpp"
#include "host/io/file/in_order.hpp"
#include "host/io/file/refuse.hpp"
#include "incerta/array.hpp"
#include "kernels/core/element.hpp"
#include "kernels/core/indexing.hpp"

namespace incerta::io {
namespace {

static_assert(std::endian::native == std::endian::little);

constexpr std::string_view npy_magic = "\x93NUMPY";
// NumPy's code for each `Type`, in its order.
constexpr std::string_view npy_codes[] = {"f2", "", "f4", "f8", "i4", "u4", "i8", "i1", "u1", "i2", "u2", "u8"};
constexpr Index longest_header = 4096;
// The magic is followed by two bytes of version, and then by the header's length.
constexpr Index npy_version_offset = 6;
constexpr Index npy_length_offset = 8;
constexpr Index npy_v1_preamble = npy_length_offset + 2;

}  // namespace

NpyFile::NpyFile(std::string path) : path_(std::move(path)) {
  ArrayBytes array = open_array(path_);
  file_ = std::move(array.file);
  data_start_ = array.bytes.first;
  if (array.header) {
    type_ = array.header->type;
    shape_ = std::move(array.header->shape);
  } else {
    read_npy_header(array.bytes);
  }

  Index declared = element_bytes();
  for (const Index extent : shape_) {
    if (__builtin_mul_overflow(declared, extent, &declared)) refuse(path_, "its header promises 2^63 bytes or more");
  }
  size_ = declared / element_bytes();
  const Index held = array.bytes.end() - data_start_;
  if (held < declared)
    refuse(path_, "is truncated: its header promises {} bytes of data, but it holds {}", declared, held);
  if (held > declared && !read_class_names(data_start_ + declared, held - declared))
    refuse(path_, "has {} bytes after its array (were several saved to one file?)", held - declared);
}

void NpyFile::read_npy_header(Range bytes) {
  std::string start(npy_length_offset + 4, '\0');
  read_bytes(bytes.first, std::min<Index>(bytes.count, std::ssize(start)), start.data());
  if (!start.starts_with(npy_magic))
    refuse(path_, "is not a .npy file, nor .npz or safetensors: save the array with numpy.save");
  const int version = static_cast<unsigned char>(start[npy_version_offset]);
  if (version < 1 || version > 3) refuse(path_, "has the unknown .npy version {}", version);
  const Index length_bytes = version == 1 ? 2 : 4;
  Index length = 0;
  std::memcpy(&length, &start[npy_length_offset], static_cast<std::size_t>(length_bytes));
  if (length > longest_header) refuse(path_, "has a header of {} bytes; the limit is {}", length, longest_header);

  std::string header(static_cast<std::size_t>(length), '\0');
  read_bytes(bytes.first + npy_length_offset + length_bytes, length, header.data());
  parse_header(header);
  data_start_ = bytes.first + npy_length_offset + length_bytes + length;
}

bool NpyFile::read_class_names(Index offset, Index count) {
  constexpr Index longest = 1 << 24;
  std::string bytes(std::min(count, longest), '\0');
  read_bytes(offset, std::ssize(bytes), bytes.data());
  const std::string header =
      bytes.substr(0, std::min<std::size_t>(bytes.find('\n', npy_v1_preamble) + 1, longest_header));
  std::smatch match;
  if (!header.starts_with(npy_magic) ||
      !std::regex_search(header, match, std::regex(R"('\|S(\d{1,7})'.*\((\d{1,7}),\))")))
    return false;
  const Index width = std::stol(match[1]);
  if (std::ssize(header) + width * std::stol(match[2]) != count || count > longest || width == 0) return false;
  for (Index at = std::ssize(header); at < count; at += width)
    class_names_.emplace_back(bytes.substr(at, width).c_str());
  return true;
}

void NpyFile::parse_header(const std::string& header) {
  const auto field = [&](const std::string& key, const std::string& pattern, const char* complaint) {
    std::smatch match;
    if (!std::regex_search(header, match, std::regex("['\"]" + key + "['\"] *: *" + pattern)))
      refuse(path_, "{}", complaint);
    return match.str(1);
  };
  const std::string description = field("descr", R"(['"]([<>|=]?(?:f[248]|[iu][1248]|b1))['"])",
                                        "does not hold plain numbers: use float16, float32 or float64");
  big_endian_ = description.front() == '>';
  const std::string code = description.substr(description.size() - 2);
  type_ = code == "b1" ? Type::uint8 : static_cast<Type>(std::ranges::find(npy_codes, code) - std::begin(npy_codes));
  fortran_order_ = field("fortran_order", "(True|False)", "its header gives no order") == "True";

  const std::string extents = field("shape", R"(\(([0-9, ]*)\))", "its header gives no valid shape");
  for (const char *at = extents.data(), *end = at + extents.size(); at < end; ++at) {
    if (*at == ',' || *at == ' ') continue;
    const auto [next, failure] = std::from_chars(at, end, shape_.emplace_back());
    if (failure != std::errc()) refuse(path_, "its header promises 2^63 elements or more");
    at = next;
  }
}

void NpyFile::require_reals(std::size_t axes, std::string_view meaning) const {
  if (shape_.size() != axes) refuse(path_, "has shape {}, but must have {} axes: {}", shape_, axes, meaning);
  require_reals();
}

void NpyFile::require_reals() const {
  if (is_integer(type_)) refuse(path_, "holds integers, but must hold floating-point numbers");
}

void NpyFile::reshape(std::vector<Index> shape) {
  if (std::accumulate(shape.begin(), shape.end(), 1.0, std::multiplies()) != static_cast<double>(size_) ||
      std::ranges::any_of(shape, [](Index extent) { return extent < 0; }))
    refuse(path_, "has shape {}, which cannot become {}", shape_, shape);
  shape_ = std::move(shape);
}

void NpyFile::join_first_axes() {
  if (shape_.size() < 2) refuse(path_, "has fewer than two axes to join");
  shape_[1] *= shape_[0];
  shape_.erase(shape_.begin());
}

void NpyFile::read_bytes(Index offset, Index count, void* to) const {
  read_at(file_.get(), path_, {offset, count}, to);
}

void NpyFile::read_elements(Range elements, std::byte* to) const {
  if (elements.first < 0 || elements.count < 0 || elements.count > size_ - elements.first)
    refuse(path_, "has {} elements, which the run is not within", size_);
  const Index bytes = element_bytes();
  read_bytes(data_start_ + elements.first * bytes, elements.count * bytes, to);
  for (Index i = 0; big_endian_ && i < elements.count; ++i) std::reverse(to + i * bytes, to + (i + 1) * bytes);
}

Input<3> NpyFile::read(Range first, Range second, std::vector<std::byte>& buffer, int threads) const {
  const auto lies_along = [&](Range range, std::size_t axis) {
    return range.first >= 0 && range.count > 0 && range.end() <= (axis < shape_.size() ? shape_[axis] : 1);
  };
  if (is_integer(type_) || shape_.size() > 3 || size_ == 0) refuse(path_, "does not hold floats of up to three axes");
  if (!lies_along(first, 0) || !lies_along(second, 1))
    refuse(path_, "has shape {}, which the box is not within", shape_);
  Shape<3> whole{1, 1, 1};
  std::ranges::copy(shape_, whole.along);
  Range box[3] = {first, second, {0, whole[2]}};
  if (fortran_order_) {
    std::swap(whole[0], whole[2]);
    std::swap(box[0], box[2]);
  }
  auto layout = Layout<3>::row_major({box[0].count, box[1].count, box[2].count}, host);
  buffer.resize(static_cast<std::size_t>(layout.size() * element_bytes()));

  // Whole rows lie together in the file, and so do whole planes.
  Index run = box[2].count;
  if (run == whole[2]) run *= box[1].count * (box[1].count == whole[1] ? box[0].count : 1);
  const auto in_file = Layout<3>::row_major(whole, host);
  // Copying from the system's cache can take as long as the work on it, so threads share it.
  constexpr Index least_share = Index{1} << 16;
  const Index share = round_up(std::max(least_share, run), run);
  Index handed_out = 0;
  run_in_order<Range>(
      layout.size() > share ? threads : 1,
      [&](Range& part) {
        part = piece_of(layout.size(), share, handed_out++);
        return part.count > 0;
      },
      [&](const Range& part) {
        for (Index at = part.first; at < part.end(); at += run) {
          const Index row = at / box[2].count;
          const Index start =
              in_file.offset(box[0].first + row / box[1].count, box[1].first + row % box[1].count, box[2].first);
          read_elements({start, run}, buffer.data() + at * element_bytes());
        }
      },
      [](const Range& /*part*/) {});
  if (fortran_order_) {
    std::swap(layout.shape[0], layout.shape[2]);
    std::swap(layout.strides[0], layout.strides[2]);
  }
  return {buffer.data(), type_, layout};
}

std::vector<double> NpyFile::read_in_file_order() const {
  std::vector<std::byte> bytes(static_cast<std::size_t>(size_ * element_bytes()));
  read_elements({0, size_}, bytes.data());
  const Input<1> numbers(bytes.data(), type_, Layout<1>::row_major({size_}, host));
  std::vector<double> values(static_cast<std::size_t>(size_));
  for (Index i = 0; i < size_; ++i) values[static_cast<std::size_t>(i)] = load_number(numbers, i);
  return values;
}

std::vector<double> NpyFile::read_all() const {
  std::vector<double> stored = read_in_file_order();
  if (!fortran_order_) return stored;
  std::vector<double> values(stored.size());
  for (Index at = 0; at < size_; ++at) {
    Index rest = at;
    Index row_major = 0;
    for (const Index extent : shape_) {
      row_major = row_major * extent + rest % extent;
      rest /= extent;
    }
    values[row_major] = stored[at];
  }
  return values;
}

void write_npy(OutputFile& file, const Input<1>& values, const std::vector<Index>& shape,
               const std::vector<std::string>& class_names) {
  if (values.type == Type::bfloat16) refuse_option("values", "NumPy has no bfloat16");
  const std::string dtype =
      fmt::format("'{}{}'", size_of(values.type) == 1 ? '|' : '<', npy_codes[static_cast<int>(values.type)]);
  if (values.device != host || !is_contiguous(values)) refuse_option("values", "must be contiguous, and on the host");
  const double size = std::accumulate(shape.begin(), shape.end(), 1.0, std::multiplies());
  if (shape.empty() || std::ranges::min(shape) < 0 || size != static_cast<double>(values.size()))
    refuse_option("shape", "{} does not fit {} values", shape, values.size());
  file.write(npy_header(dtype, shape));
  file.write(
      {reinterpret_cast<const char*>(values.data), static_cast<std::size_t>(values.size() * size_of(values.type))});
  if (class_names.empty()) return;
  const std::size_t width = std::ranges::max(class_names, {}, &std::string::size).size();
  file.write(npy_header(fmt::format("'|S{}'", width), {std::ssize(class_names)}));
  for (const std::string& name : class_names) file.write(name + std::string(width - name.size(), '\0'));
}

void write_npy(const std::string& path, const Input<1>& values, const std::vector<Index>& shape,
               const std::vector<std::string>& class_names) {
  OutputFile file(path);
  write_npy(file, values, shape, class_names);
  file.commit();
}

std::string npy_header(std::string_view description, const std::vector<Index>& shape) {
  constexpr std::size_t alignment = 64;
  std::string text =
      fmt::format("{{'descr': {}, 'fortran_order': False, 'shape': ({},), }}", description, fmt::join(shape, ", "));
  text.append(alignment - 1 - (npy_v1_preamble + text.size()) % alignment, ' ').push_back('\n');
  if (text.size() > UINT16_MAX) refuse("the .npy output", "its column names are too long; write CSV instead");
  return std::string(npy_magic) + '\1' + '\0' + static_cast<char>(text.size() % 256) +
         static_cast<char>(text.size() / 256) + text;
}

}  // namespace incerta::io
