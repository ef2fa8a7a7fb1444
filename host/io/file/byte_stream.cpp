#include "host/io/file/byte_stream.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>
#include <zstd.h>
#include <zstd_errors.h>

#include <algorithm>
#include <filesystem>
#include <utility>

#include "host/io/file/refuse.hpp"

namespace incerta::io {

class ByteStream::Decoder {
 public:
  explicit Decoder(const char* name) : format(name) {}
  Decoder(const Decoder&) = delete;
  Decoder& operator=(const Decoder&) = delete;
  virtual ~Decoder() = default;

  /// Takes what it can off the front of both spans. False at a `failure`.
  virtual bool decode(std::span<char>& from, std::span<char>& to) = 0;

  const char* format;
  const char* failure = "is damaged";
  /// Whether the file may end here.
  bool between_frames = false;
};

namespace {

constexpr std::size_t stream_buffer_bytes = std::size_t{1} << 16;
constexpr int pipe_bytes = 1 << 20;
constexpr std::string_view gzip_magic = "\x1F\x8B";
constexpr std::string_view zstd_magic = "\x28\xB5\x2F\xFD";

class Gzip final : public ByteStream::Decoder {
 public:
  Gzip() : Decoder("gzip") {
    constexpr int expect_gzip_header = 16;
    if (inflateInit2(&stream_, expect_gzip_header + MAX_WBITS) != Z_OK) throw std::bad_alloc();
  }
  ~Gzip() override { inflateEnd(&stream_); }

  bool decode(std::span<char>& from, std::span<char>& to) override {
    // Tapes and some archivers pad the last member with zeros.
    if (between_frames && (is_padded_ || (!from.empty() && from[0] == 0))) {
      is_padded_ = true;
      const std::span<char> padding = std::exchange(from, {});
      return std::ranges::all_of(padding, [](char byte) { return byte == 0; });
    }
    stream_.next_in = reinterpret_cast<Bytef*>(from.data());
    stream_.avail_in = static_cast<uInt>(from.size());
    stream_.next_out = reinterpret_cast<Bytef*>(to.data());
    stream_.avail_out = static_cast<uInt>(to.size());
    const int status = inflate(&stream_, Z_NO_FLUSH);
    from = from.last(stream_.avail_in);
    to = to.last(stream_.avail_out);
    between_frames = status == Z_STREAM_END && inflateReset(&stream_) == Z_OK;
    return between_frames || status == Z_OK || status == Z_BUF_ERROR;
  }

 private:
  z_stream stream_{};
  bool is_padded_ = false;
};

class Zstd final : public ByteStream::Decoder {
 public:
  Zstd() : Decoder("zstd"), stream_(ZSTD_createDCtx()) {
    if (stream_ == nullptr) throw std::bad_alloc();
    // Large downloads are often packed with --long.
    ZSTD_DCtx_setParameter(stream_, ZSTD_d_windowLogMax, ZSTD_dParam_getBounds(ZSTD_d_windowLogMax).upperBound);
  }
  ~Zstd() override { ZSTD_freeDCtx(stream_); }

  bool decode(std::span<char>& from, std::span<char>& to) override {
    ZSTD_inBuffer in{from.data(), from.size(), 0};
    ZSTD_outBuffer out{to.data(), to.size(), 0};
    const std::size_t status = ZSTD_decompressStream(stream_, &out, &in);
    if (const ZSTD_ErrorCode code = ZSTD_getErrorCode(status);
        code == ZSTD_error_memory_allocation || code == ZSTD_error_frameParameter_windowTooLarge)
      failure = "has a window that is too large for the memory there is; pack it without zstd's long mode";
    from = from.subspan(in.pos);
    to = to.subspan(out.pos);
    between_frames = status == 0;
    return ZSTD_isError(status) == 0;
  }

 private:
  ZSTD_DCtx* stream_;
};

}  // namespace

bool is_pipe(const std::string& path) {
  return path == "-" || is_other(std::filesystem::file_status(type_of_path(path)));
}

void require_shareable(const std::vector<std::string>& paths, int ranks) {
  for (const std::string& path : paths) {
    if (ranks > 1 && is_pipe(path)) refuse(path, "several ranks cannot share a pipe; give a file");
  }
}

ByteStream::ByteStream(const std::string& path)
    : name_(path == "-" ? "standard input" : path),
      // NOLINTNEXTLINE(clang-analyzer-unix.StdCLibraryFunctions): fdopen reports a failed dup as its own failure.
      file_(path == "-" ? fdopen(fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0), "rb") : std::fopen(path.c_str(), "rbe")),
      buffer_(stream_buffer_bytes) {
  struct stat status {};
  if (!file_ || fstat(fileno(file_.get()), &status) != 0) refuse_with_errno(name_);
  // A pipe that holds less than a block would stop its writer while each block is parsed.
  if (S_ISFIFO(status.st_mode)) fcntl(fileno(file_.get()), F_SETPIPE_SZ, pipe_bytes);
  if (S_ISREG(status.st_mode)) file_bytes_ = static_cast<double>(status.st_size);

  undecoded_ = std::span(buffer_).first(read_file(buffer_));
  const std::string_view start(undecoded_.data(), undecoded_.size());
  if (start.starts_with(gzip_magic)) decoder_ = std::make_unique<Gzip>();
  const bool is_skippable_frame =
      start.size() >= 4 && (start[0] & 0xF0) == 0x50 && start.substr(1, 3) == "\x2A\x4D\x18";
  if (start.starts_with(zstd_magic) || is_skippable_frame) decoder_ = std::make_unique<Zstd>();
}

ByteStream::~ByteStream() = default;

std::optional<double> ByteStream::size() const {
  return !decoder_ && file_bytes_ > 0 ? std::optional(file_bytes_) : std::nullopt;
}

void ByteStream::narrow_to(std::int64_t first, std::int64_t end) {
  if (fseeko(file_.get(), first, SEEK_SET) != 0) refuse_with_errno(name_);
  undecoded_ = {};
  bytes_left_ = end - first;
  bytes_read_ = 0;
  file_bytes_ = static_cast<double>(end - first);
}

std::size_t ByteStream::read_file(std::span<char> to) {
  const std::size_t got = std::fread(to.data(), 1, std::min(to.size(), bytes_left_), file_.get());
  bytes_left_ -= got;
  if (std::ferror(file_.get()) != 0) refuse_with_errno(name_);
  bytes_read_ += static_cast<double>(got);
  return got;
}

std::size_t ByteStream::read(std::span<char> to) {
  if (!decoder_) {
    const std::size_t held = std::min(to.size(), undecoded_.size());
    std::copy_n(undecoded_.begin(), held, to.begin());
    undecoded_ = undecoded_.subspan(held);
    return held + read_file(to.subspan(held));
  }
  std::span<char> room = to;
  while (!room.empty()) {
    if (undecoded_.empty()) undecoded_ = std::span(buffer_).first(read_file(buffer_));
    const bool exhausted = undecoded_.empty();
    if (exhausted && decoder_->between_frames) break;
    const std::size_t room_before = room.size();
    if (!decoder_->decode(undecoded_, room)) refuse(name_, "the {} stream {}", decoder_->format, decoder_->failure);
    if (exhausted && room.size() == room_before && !decoder_->between_frames) {
      refuse(name_, "the {} stream ends early (was the download cut off?)", decoder_->format);
    }
  }
  return to.size() - room.size();
}

}  // namespace incerta::io
