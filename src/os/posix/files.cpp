#include "k8s_auth/os/files.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <filesystem>
#include <system_error>

#include "k8s_auth/os/console.h"
#include "k8s_auth/util/unicode.h"
#include "os/posix/native.h"

namespace k8s_auth {
namespace {

namespace fs = std::filesystem;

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
    if (!regular && (deadline->passed() || !wait_for_input({descriptor}, deadline->remaining()))) {
      return ReadEnd::kLate;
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
  while (stat(path.c_str(), &status) != 0 && path != parent_folder(path)) {
    path = parent_folder(path);
  }
  return fmt::format("{} has owner {}:{} and mode {:04o}, and we run as uid {} (gid {})", path,
                     status.st_uid, status.st_gid, status.st_mode & 07777U, geteuid(), getegid());
}

[[noreturn]] void fail_unreadable(const std::string& path, const FileRole& role, int reason) {
  throw_if_shortage(reason);
  Diagnostic fault{.code = role.unreadable,
                   .topic = reason == EISDIR ? Topic::kFolder : Topic::kOther};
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
      deadline.expire(fmt::format("waiting for {} {} to be written", role.name, path),
                      "check the program that writes it, or raise --timeout");
    case ReadEnd::kTooLarge:
      fail({.code = Exit::kInvalid,
            .message = fmt::format("{} {} is larger than the limit of {}", role.name, path,
                                   describe_size(role.limit)),
            .help = "check that this is the right file",
            .topic = Topic::kTooLarge});
    case ReadEnd::kComplete:
      break;
  }
  if (role.keeps_encoding) {
    return bytes;
  }
  std::string text = decode_text(std::move(bytes));
  if (has_utf16_mark(text)) {
    fail({.code = role.unreadable,
          .message = fmt::format("{} {} starts as UTF-16, but is damaged", role.name, path),
          .help = "save it again, as UTF-8"});
  }
  return text;
}

void write_with_mode(const std::string& path, std::string_view bytes, unsigned mode) {
  // A rename would put a file in the place of /dev/stdout or /dev/null.
  if (struct stat status{}; lstat(path.c_str(), &status) == 0 && !S_ISREG(status.st_mode)) {
    fail(
        {.code = Exit::kInvalid,
         .message = fmt::format("cannot write {}: it is {}", path,
                                S_ISLNK(status.st_mode) ? "a symbolic link" : "not a regular file"),
         .help = "name a regular file, or one that does not exist yet"});
  }
  if (const Outcome written = replace_file(AT_FDCWD, path, bytes, mode, true); !written) {
    fail({.code = Exit::kInvalid,
          .message = fmt::format("cannot write {}: {}", path, written.reason()),
          .help = "check that its folder exists, is writable and has room"});
  }
}

}  // namespace

std::optional<std::string> read_regular_file(const Descriptor& file, std::size_t limit) {
  std::string bytes;
  if (!file || read_all(file.get(), limit, nullptr, bytes) != ReadEnd::kComplete) {
    return std::nullopt;
  }
  return bytes;
}

Outcome replace_file(int folder, const std::string& name, std::string_view bytes, unsigned mode,
                     bool durable) {
  const std::string draft = fmt::format(
      "{}.{}-{}.tmp", name, getpid(), std::chrono::steady_clock::now().time_since_epoch().count());
  const Descriptor file{
      openat(folder, draft.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600)};
  if (!file) {
    return Outcome{errno};
  }
  if (write_all(file.get(), bytes) && fchmod(file.get(), static_cast<mode_t>(mode)) == 0 &&
      (!durable || fsync(file.get()) == 0) &&
      renameat(folder, draft.c_str(), folder, name.c_str()) == 0) {
    return Outcome{};
  }
  const Outcome failure{errno};
  unlinkat(folder, draft.c_str(), 0);
  return failure;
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
  return path == "-" ? read_opened(kStdin, "on stdin", role, deadline)
                     : read_file(path, role, deadline);
}

std::optional<std::string> read_if_present(const std::string& path, std::size_t limit) {
  auto bytes = read_bytes_if_present(path, limit);
  return bytes ? std::optional{decode_text(*std::move(bytes))} : std::nullopt;
}

std::optional<std::string> read_bytes_if_present(const std::string& path, std::size_t limit) {
  const Descriptor file{open(path.c_str(), kReadFlags)};
  if (!file) {
    throw_if_shortage(errno);  // a file taken for absent could select another identity
  }
  return read_regular_file(file, limit);
}

void write_atomically(const std::string& path, std::string_view bytes, FileKind kind) {
  write_with_mode(path, bytes, kind == FileKind::kProgram ? 0755 : 0600);
}

std::optional<Diagnostic> rewrite_file(const std::string& path, std::string_view bytes) {
  std::error_code missing;
  const std::string target = fs::canonical(path, missing);
  struct stat status {};
  if (missing || stat(target.c_str(), &status) != 0) {
    write_atomically(path, bytes, FileKind::kPrivate);
    return std::nullopt;
  }
  write_with_mode(target, bytes, status.st_mode & 0777U);
  if (lchown(target.c_str(), status.st_uid, status.st_gid) != 0) {
    return Diagnostic{
        .message = fmt::format("{} could not keep its owner: {}", path, system_reason(errno))};
  }
  return std::nullopt;
}

bool overwrite_json(const Descriptor& file, std::string text) {
  constexpr std::size_t kBlockSize = 512;  // the unit of st_blocks
  struct stat status {};
  if (fstat(file.get(), &status) != 0 || !S_ISREG(status.st_mode) ||
      text.size() > static_cast<std::size_t>(status.st_blocks) * kBlockSize) {
    return false;
  }
  text.resize(std::max(text.size(), static_cast<std::size_t>(status.st_size)), ' ');
  return write_all(file.get(), text) && fsync(file.get()) == 0;
}

bool overwrite_json(const std::string& path, std::string text) {
  return overwrite_json(Descriptor{open(path.c_str(), O_WRONLY | O_CLOEXEC)}, std::move(text));
}

bool path_exists(const std::string& path) {
  return access(path.c_str(), F_OK) == 0 || errno == EACCES;
}

bool is_folder(const std::string& path) {
  std::error_code ignored;
  return fs::is_directory(path, ignored);
}

bool is_program_file(const std::string& path) {
  struct stat status {};
  return stat(path.c_str(), &status) == 0 && S_ISREG(status.st_mode) &&
         (status.st_mode & 0111U) != 0;
}

Outcome may_write(const std::string& path) { return outcome_of(access(path.c_str(), W_OK) == 0); }

Outcome may_list(const std::string& folder) {
  return outcome_of(access(folder.c_str(), R_OK | X_OK) == 0);
}

std::vector<std::string> list_folder(const std::string& path) {
  std::vector<std::string> names;
  std::error_code failed;  // an error ends the listing
  for (fs::directory_iterator entry{path, failed}; entry != end(entry); entry.increment(failed)) {
    names.push_back(entry->path().filename());
  }
  throw_if_shortage(failed.value());
  return names;
}

}  // namespace k8s_auth
