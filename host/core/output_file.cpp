#include "incerta/output_file.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <atomic>
#include <charconv>
#include <filesystem>
#include <random>
#include <system_error>
#include <utility>
#include <vector>

#include "incerta/error.hpp"

namespace incerta {
namespace {

namespace fs = std::filesystem;

// What a signal handler must delete. Files past this many, on a file system without nameless ones, are left behind.
std::atomic<const char*> unfinished_paths[64];

void replace_unfinished(const char* before, const char* after) {
  for (auto& slot : unfinished_paths) {
    const char* expected = before;
    if (slot.compare_exchange_strong(expected, after)) return;
  }
}

[[noreturn]] void refuse_output(std::string_view path,
                                const std::string& cause = std::generic_category().message(errno)) {
  throw Error(ErrorCode::invalid_data, cause, {}, {.reason = Reason::file_system, .file_place = {std::string(path)}});
}

void write_all(std::FILE* file, std::string_view bytes, std::string_view name) {
  if (!bytes.empty() && std::fwrite(bytes.data(), 1, bytes.size(), file) != bytes.size()) refuse_output(name);
}

// Whether the path is /proc's link to a file descriptor, of any process.
bool is_descriptor(const fs::path& path) {
  return path.string().starts_with("/proc/") && path.parent_path().filename() == "fd";
}

// The file descriptor of this process that the path names, if it names one.
std::optional<int> descriptor_at(const fs::path& path) {
  if (!is_descriptor(path) || !path.string().starts_with((fs::weakly_canonical("/proc/self") / "").string())) return {};
  const std::string name = path.filename();
  int descriptor = 0;
  const auto [end, failure] = std::from_chars(name.data(), name.data() + name.size(), descriptor);
  return failure == std::errc() && end == name.data() + name.size() ? std::optional(descriptor) : std::nullopt;
}

}  // namespace

std::string follow_links(const std::string& path) try {
  constexpr int most_links = 40;
  fs::path target = fs::absolute(path);
  for (int links = 0; links < most_links; ++links) {
    target = fs::weakly_canonical(target.parent_path()) / target.filename();
    if (is_descriptor(target) || !fs::is_symlink(target)) return target;
    target = target.parent_path() / fs::read_symlink(target);
  }
  refuse_output(path, "has too many levels of symbolic links");
} catch (const fs::filesystem_error& error) {
  refuse_output(path, error.code().message());
}

bool is_standard_output(const std::string& path) {
  return path == "-" || (!path.empty() && descriptor_at(follow_links(path)) == STDOUT_FILENO);
}

OutputFile::OutputFile(std::string path) : path_(std::move(path)), file_(nullptr, &std::fclose) {
  const fs::path target = path_ == "-" ? std::string() : follow_links(path_);
  descriptor_ = path_ == "-" ? STDOUT_FILENO : descriptor_at(target);
  // A descriptor that is closed on exec is this process's own, so the caller never gave it.
  if (descriptor_ && (fcntl(*descriptor_, F_GETFD) != 0 || (fcntl(*descriptor_, F_GETFL) & O_ACCMODE) == O_RDONLY))
    refuse_output(path_ == "-" ? "standard output" : path_, "is not open for writing");
  const fs::file_status existing = fs::status(target);
  if (fs::is_directory(existing)) refuse_output(path_, "is a directory");
  if (descriptor_ || is_descriptor(target) || fs::is_other(existing)) {
    file_.reset(std::tmpfile());
    if (!file_) refuse_output("a temporary file");
    fcntl(fileno(file_.get()), F_SETFD, FD_CLOEXEC);
    return;
  }
  if (fs::exists(existing) && access(path_.c_str(), W_OK) != 0) refuse_output(path_);
  destination_ = target;
  // A file without a name vanishes even at a kill. NFS has none, so there it has a hidden name from the start.
  if (const int nameless =
          open(fs::absolute(destination_).parent_path().c_str(), O_TMPFILE | O_WRONLY | O_CLOEXEC, 0666);
      nameless >= 0) {
    file_.reset(fdopen(nameless, "wb"));
  } else {
    file_.reset(std::fopen(name_unfinished(), "wbxe"));
  }
  if (!file_) {
    replace_unfinished(unfinished_.c_str(), nullptr);
    refuse_output(path_);
  }
  if (fs::exists(existing)) fchmod(fileno(file_.get()), static_cast<mode_t>(existing.permissions()));
}

const char* OutputFile::name_unfinished() {
  unfinished_ = fs::path(destination_).parent_path() / (".incerta-" + std::to_string(std::random_device()()) + ".part");
  replace_unfinished(nullptr, unfinished_.c_str());
  return unfinished_.c_str();
}

OutputFile::~OutputFile() {
  if (unfinished_.empty()) return;
  unlink(unfinished_.c_str());
  replace_unfinished(unfinished_.c_str(), nullptr);
}

void OutputFile::require_open() const {
  if (!is_committed_) return;
  throw Error(ErrorCode::invalid_argument, "is already committed", {},
              {.reason = Reason::usage, .file_place = {path_}});
}

void OutputFile::write(std::string_view bytes) {
  require_open();
  write_all(file_.get(), bytes, path_);
}

void OutputFile::rewrite_start(std::string_view bytes) {
  if (std::fseek(file_.get(), 0, SEEK_SET) != 0) refuse_output(path_);
  write(bytes);
}

void OutputFile::commit() {
  require_open();
  is_committed_ = true;
  if (std::fflush(file_.get()) != 0) refuse_output(path_);
  if (destination_.empty()) return copy_to_destination();
  const std::string open_file = "/proc/self/fd/" + std::to_string(fileno(file_.get()));
  if (unfinished_.empty() && linkat(AT_FDCWD, open_file.c_str(), AT_FDCWD, name_unfinished(), AT_SYMLINK_FOLLOW) != 0)
    refuse_output(path_);
  if (fsync(fileno(file_.get())) != 0 || std::rename(unfinished_.c_str(), destination_.c_str()) != 0)
    refuse_output(path_);
  replace_unfinished(unfinished_.c_str(), nullptr);
  unfinished_.clear();
}

void OutputFile::copy_to_destination() {
  // A descriptor is written where it stands. Opening its path again would lose its position, or fail for a socket.
  std::fflush(stdout);
  // NOLINTNEXTLINE(clang-analyzer-unix.StdCLibraryFunctions): fdopen reports a failed dup as its own failure.
  const File opened(descriptor_ ? fdopen(dup(*descriptor_), "wb") : std::fopen(path_.c_str(), "ab"), &std::fclose);
  std::FILE* const to = opened.get();
  const std::string name = path_ == "-" ? "standard output" : path_;
  if (to == nullptr) refuse_output(name);
  if (std::fseek(file_.get(), 0, SEEK_SET) != 0) refuse_output(name);
  std::vector<char> buffer(std::size_t{1} << 20);
  while (const std::size_t got = std::fread(buffer.data(), 1, buffer.size(), file_.get()))
    write_all(to, {buffer.data(), got}, name);
  if (std::ferror(file_.get()) != 0 || std::fflush(to) != 0) refuse_output(name);
}

void discard_unfinished_output() {
  for (const char* path : unfinished_paths) {
    if (path != nullptr) unlink(path);
  }
}

}  // namespace incerta
