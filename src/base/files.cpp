#include "k8s_auth/base/files.h"

#include <dirent.h>
#include <fcntl.h>
#include <fmt/core.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <climits>
#include <system_error>

#include "k8s_auth/base/text.h"
#include "k8s_auth/base/unicode.h"

namespace k8s_auth {
namespace {

// Without O_NONBLOCK, opening a FIFO that nobody writes would outlast the deadline.
constexpr int kReadFlags = O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY;

enum class ReadEnd { kComplete, kFailed, kTooLarge, kLate };

// With no `deadline`, only a regular file is read.
ReadEnd read_all(int descriptor, std::size_t limit, const Deadline* deadline, std::string& bytes) {
  struct stat status {};
  if (fstat(descriptor, &status) != 0 || (deadline == nullptr && !S_ISREG(status.st_mode))) {
    return ReadEnd::kFailed;
  }
  const bool regular = S_ISREG(status.st_mode);
  const auto known_size = regular ? static_cast<std::size_t>(status.st_size) : 0;
  if (known_size > limit) {
    return ReadEnd::kTooLarge;
  }
  bytes.resize(known_size > 0 ? known_size + 1 : 4096);
  for (std::size_t length = 0; length <= limit;) {
    if (length == bytes.size()) {
      bytes.resize(length * 4 > limit ? limit + 1 : length * 2);
    }
    if (!regular) {
      pollfd watch{.fd = descriptor, .events = POLLIN};
      const auto wait = std::min<std::int64_t>(deadline->remaining().count(), INT_MAX);
      if (wait == 0 || poll(&watch, 1, static_cast<int>(wait)) == 0) {
        return ReadEnd::kLate;
      }
    }
    const ssize_t count = read(descriptor, &bytes[length], bytes.size() - length);
    if (count == 0) {
      bytes.resize(length);
      return ReadEnd::kComplete;
    }
    if (count < 0 && errno != EINTR && errno != EAGAIN) {
      return ReadEnd::kFailed;
    }
    length += static_cast<std::size_t>(std::max<ssize_t>(count, 0));
  }
  return ReadEnd::kTooLarge;
}

// The file's owner and mode, or those of the nearest folder above it that we can see.
std::string describe_access(std::string path) {
  struct stat status {};
  while (stat(path.c_str(), &status) != 0 && path != "/" && path != ".") {
    path = parent_folder(path);
  }
  return fmt::format("{} has owner {}:{} and mode {:04o}, and we run as uid {} (gid {})", path,
                     status.st_uid, status.st_gid, status.st_mode & 07777U, geteuid(), getegid());
}

[[noreturn]] void fail_unreadable(const std::string& path, const FileRole& role, int reason) {
  Diagnostic fault{.code = role.unreadable};
  if (reason == ENOENT || reason == ENOTDIR) {
    fault.message = fmt::format("{} {} does not exist", role.name, path);
    fault.help = "check the path, and that the file is mounted where this program runs";
  } else {
    fault.message = fmt::format("cannot read {} {}: {}", role.name, path, system_reason(reason));
  }
  if (reason == EACCES) {
    fault.notes.push_back(describe_access(path));
    fault.help = "let this user read it; in a pod, set the volume's defaultMode or an fsGroup";
  }
  fail(std::move(fault));
}

std::string read_opened(int descriptor, const std::string& path, const FileRole& role,
                        const Deadline& deadline) {
  std::string bytes;
  switch (read_all(descriptor, role.limit, &deadline, bytes)) {
    case ReadEnd::kFailed:
      fail_unreadable(path, role, errno);
    case ReadEnd::kLate:
      deadline.expire(fmt::format("waiting for {} {} to be written", role.name, path));
    case ReadEnd::kTooLarge:
      fail({.code = Exit::kInvalid,
            .message = fmt::format("{} {} is larger than the limit of {}", role.name, path,
                                   describe_size(role.limit)),
            .help = "check that this is the right file"});
    case ReadEnd::kComplete:
      break;
  }
  return bytes;
}

std::optional<std::string> read_regular(const Descriptor& file, std::size_t limit) {
  std::string bytes;
  if (!file || read_all(file.get(), limit, nullptr, bytes) != ReadEnd::kComplete) {
    return std::nullopt;
  }
  return bytes;
}

bool replace_file(int folder, const std::string& name, std::string_view bytes, mode_t mode,
                  bool durable) {
  const std::string draft = fmt::format(
      "{}.{}-{}.tmp", name, getpid(), std::chrono::steady_clock::now().time_since_epoch().count());
  const Descriptor file{
      openat(folder, draft.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600)};
  if (!file) {
    return false;
  }
  if (write_all(file.get(), bytes) && fchmod(file.get(), mode) == 0 &&
      (!durable || fsync(file.get()) == 0) &&
      renameat(folder, draft.c_str(), folder, name.c_str()) == 0) {
    return true;
  }
  const int reason = errno;
  unlinkat(folder, draft.c_str(), 0);
  errno = reason;
  return false;
}

}  // namespace

Descriptor& Descriptor::operator=(Descriptor&& other) noexcept {
  std::swap(number_, other.number_);
  return *this;
}

Descriptor::~Descriptor() {
  if (number_ >= 0) {
    const int reason = errno;  // callers report the failure that made them give up
    close(number_);
    errno = reason;
  }
}

std::string read_file(const std::string& path, const FileRole& role, const Deadline& deadline) {
  const Descriptor file{open(path.c_str(), kReadFlags)};
  if (!file) {
    fail_unreadable(path, role, errno);
  }
  return read_opened(file.get(), path, role, deadline);
}

std::string read_text_input(const std::string& path, const FileRole& role,
                            const Deadline& deadline) {
  return decode_text(path == "-" ? read_opened(STDIN_FILENO, "on stdin", role, deadline)
                                 : read_file(path, role, deadline));
}

std::optional<std::string> read_if_present(const std::string& path, std::size_t limit) {
  return read_regular(Descriptor{open(path.c_str(), kReadFlags)}, limit);
}

std::optional<std::string> read_in(const Descriptor& folder, const std::string& name) {
  const Descriptor file{openat(folder.get(), name.c_str(), kReadFlags | O_NOFOLLOW)};
  struct stat status {};
  if (!file || fstat(file.get(), &status) != 0 || status.st_uid != geteuid() ||
      (status.st_mode & (S_IWGRP | S_IWOTH)) != 0) {
    return std::nullopt;
  }
  return read_regular(file, kSizeLimit);
}

bool write_all(int descriptor, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t count = write(descriptor, bytes.data(), bytes.size());
    if (count >= 0) {
      bytes.remove_prefix(static_cast<std::size_t>(count));
    } else if (errno == EAGAIN) {
      pollfd watch{.fd = descriptor, .events = POLLOUT};
      poll(&watch, 1, -1);
    } else if (errno != EINTR) {
      return false;
    }
  }
  return true;
}

void write_atomically(const std::string& path, std::string_view bytes, mode_t mode, Exit failure) {
  // A rename would put a file in the place of /dev/stdout or /dev/null.
  if (struct stat status{}; lstat(path.c_str(), &status) == 0 && !S_ISREG(status.st_mode)) {
    fail(
        {.code = failure,
         .message = fmt::format("cannot write {}: it is {}", path,
                                S_ISLNK(status.st_mode) ? "a symbolic link" : "not a regular file"),
         .help = "name a regular file, or one that does not exist yet"});
  }
  if (!replace_file(AT_FDCWD, path, bytes, mode, true)) {
    fail({.code = failure,
          .message = fmt::format("cannot write {}: {}", path, system_reason(errno)),
          .help = "check that its folder exists, is writable and has room"});
  }
}

bool write_in(const Descriptor& folder, const std::string& name, std::string_view bytes,
              bool durable) {
  return replace_file(folder.get(), name, bytes, 0600, durable);
}

bool path_exists(const std::string& path) {
  return access(path.c_str(), F_OK) == 0 || errno == EACCES;
}

bool is_folder(const std::string& path) {
  struct stat status {};
  return stat(path.c_str(), &status) == 0 && S_ISDIR(status.st_mode);
}

std::vector<std::string> list_folder(const std::string& path) {
  return list_folder(Descriptor{open(path.c_str(), O_PATH | O_DIRECTORY | O_CLOEXEC)});
}

std::vector<std::string> list_folder(const Descriptor& folder, std::size_t most) {
  std::vector<std::string> names;
  DIR* listing = fdopendir(openat(folder.get(), ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  if (listing == nullptr) {
    return names;
  }
  // NOLINTNEXTLINE(concurrency-mt-unsafe): the stream is this call's own
  for (const dirent* entry = nullptr;
       names.size() < most && (entry = readdir(listing)) != nullptr;) {
    if (const std::string_view name{entry->d_name}; name != "." && name != "..") {
      names.emplace_back(name);
    }
  }
  closedir(listing);
  return names;
}

std::string_view base_name(std::string_view path) { return path.substr(path.rfind('/') + 1); }

std::string parent_folder(std::string_view path) {
  const std::size_t slash = path.rfind('/');
  if (slash == std::string_view::npos) {
    return ".";
  }
  return std::string{path.substr(0, std::max<std::size_t>(slash, 1))};
}

std::string absolute_path(const std::string& path) {
  if (path.empty() || path.starts_with('/')) {
    return path;
  }
  std::array<char, PATH_MAX> folder{};
  return getcwd(folder.data(), folder.size()) == nullptr
             ? path
             : fmt::format("{}/{}", trim_end(folder.data(), "/"), path);
}

std::string passwd_home() {
  const std::string entries = read_if_present("/etc/passwd").value_or("");
  for (const std::string_view entry : split(entries, '\n')) {
    if (const auto fields = split(entry, ':');
        fields.size() == 7 && parse_integer(fields[2]) == geteuid()) {
      return std::string{fields[5]};
    }
  }
  return "";
}

std::string system_reason(int error_number) {
  return to_lower(std::generic_category().message(error_number));
}

}  // namespace k8s_auth
