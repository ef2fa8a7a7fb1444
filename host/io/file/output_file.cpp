#include "host/io/file/output_file.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <atomic>
#include <random>
#include <utility>
#include <vector>

#include "host/io/file/refuse.hpp"
#include "host/io/file/words.hpp"

namespace incerta::io {
namespace {

namespace fs = std::filesystem;

// A command writes at most this many files at once.
std::atomic<const char*> unfinished_paths[8];

void replace_unfinished(const char* before, const char* after) {
  for (auto& slot : unfinished_paths) {
    if (slot != before) continue;
    slot = after;
    return;
  }
}

void write_all(std::FILE* file, std::string_view bytes, std::string_view name) {
  if (!bytes.empty() && std::fwrite(bytes.data(), 1, bytes.size(), file) != bytes.size()) refuse_with_errno(name);
}

// Of any process.
bool is_descriptor(const fs::path& path) {
  return path.string().starts_with("/proc/") && path.parent_path().filename() == "fd";
}

// Of this process.
std::optional<int> descriptor_at(const fs::path& path) {
  if (!is_descriptor(path) || !path.string().starts_with((fs::weakly_canonical("/proc/self") / "").string())) return {};
  return parse_number<int>(path.filename().string());
}

}  // namespace

fs::path follow_links(const std::string& path) {
  constexpr int most_links = 40;
  fs::path target = fs::absolute(path);
  for (int links = 0; links < most_links; ++links) {
    target = fs::weakly_canonical(target.parent_path()) / target.filename();
    if (is_descriptor(target) || !fs::is_symlink(target)) return target;
    target = target.parent_path() / fs::read_symlink(target);
  }
  refuse(path, "has too many levels of symbolic links");
}

bool is_standard_output(const std::string& path) {
  return path == "-" || (!path.empty() && descriptor_at(follow_links(path)) == STDOUT_FILENO);
}

OutputFile::OutputFile(std::string path) : path_(std::move(path)) {
  const fs::path target = path_ == "-" ? fs::path() : follow_links(path_);
  descriptor_ = path_ == "-" ? STDOUT_FILENO : descriptor_at(target);
  // One that is closed on exec is this process's own, so the caller never gave it.
  if (descriptor_ && (fcntl(*descriptor_, F_GETFD) != 0 || (fcntl(*descriptor_, F_GETFL) & O_ACCMODE) == O_RDONLY))
    refuse(path_ == "-" ? "standard output" : path_, "is not open for writing");
  const fs::file_status existing = fs::status(target);
  if (fs::is_directory(existing)) refuse(path_, "is a directory");
  if (descriptor_ || is_descriptor(target) || fs::is_other(existing)) {
    file_.reset(std::tmpfile());
    if (!file_) refuse_with_errno("a temporary file");
    fcntl(fileno(file_.get()), F_SETFD, FD_CLOEXEC);
    return;
  }
  if (fs::exists(existing) && access(path_.c_str(), W_OK) != 0) refuse_with_errno(path_);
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
    refuse_with_errno(path_);
  }
  if (fs::exists(existing)) fchmod(fileno(file_.get()), static_cast<mode_t>(existing.permissions()));
}

const char* OutputFile::name_unfinished() {
  unfinished_ = destination_.parent_path() / fmt::format(".incerta-{:08x}.part", std::random_device()());
  replace_unfinished(nullptr, unfinished_.c_str());
  return unfinished_.c_str();
}

OutputFile::~OutputFile() {
  if (unfinished_.empty()) return;
  unlink(unfinished_.c_str());
  replace_unfinished(unfinished_.c_str(), nullptr);
}

void OutputFile::write(std::string_view bytes) { write_all(file_.get(), bytes, path_); }

void OutputFile::rewrite_start(std::string_view bytes) {
  if (std::fseek(file_.get(), 0, SEEK_SET) != 0) refuse_with_errno(path_);
  write(bytes);
}

void OutputFile::commit() {
  if (std::fflush(file_.get()) != 0) refuse_with_errno(path_);
  if (destination_.empty()) return copy_to_destination();
  const std::string open_file = fmt::format("/proc/self/fd/{}", fileno(file_.get()));
  if (unfinished_.empty() && linkat(AT_FDCWD, open_file.c_str(), AT_FDCWD, name_unfinished(), AT_SYMLINK_FOLLOW) != 0)
    refuse_with_errno(path_);
  if (fsync(fileno(file_.get())) != 0 || std::rename(unfinished_.c_str(), destination_.c_str()) != 0)
    refuse_with_errno(path_);
  replace_unfinished(unfinished_.c_str(), nullptr);
  unfinished_.clear();
}

void OutputFile::copy_to_destination() {
  // A descriptor is written where it stands. Opening its path again would lose its position, or fail for a socket.
  std::fflush(stdout);
  // NOLINTNEXTLINE(clang-analyzer-unix.StdCLibraryFunctions): fdopen reports a failed dup as its own failure.
  const File opened(descriptor_ ? fdopen(dup(*descriptor_), "wb") : std::fopen(path_.c_str(), "ab"));
  std::FILE* const to = opened.get();
  const std::string name = path_ == "-" ? "standard output" : path_;
  if (to == nullptr) refuse_with_errno(name);
  if (std::fseek(file_.get(), 0, SEEK_SET) != 0) refuse_with_errno(name);
  std::vector<char> buffer(std::size_t{1} << 20);
  while (const std::size_t got = std::fread(buffer.data(), 1, buffer.size(), file_.get()))
    write_all(to, {buffer.data(), got}, name);
  if (std::ferror(file_.get()) != 0 || std::fflush(to) != 0) refuse_with_errno(name);
}

void discard_unfinished_output() {
  for (const char* path : unfinished_paths) {
    if (path != nullptr) unlink(path);
  }
}

}  // namespace incerta::io
