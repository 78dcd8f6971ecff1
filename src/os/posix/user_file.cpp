#include "k8s_auth/os/user_file.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <filesystem>

#include "k8s_auth/os/files.h"
#include "os/posix/native.h"

namespace k8s_auth {
namespace {

constexpr Seconds kLockPatience{3};

Descriptor create_new(const std::string& path) {
  return Descriptor{open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600)};
}

[[noreturn]] void fail_to(std::string_view action, const std::string& path, int reason) {
  fail({.code = Exit::kInvalid,
        .message = fmt::format("cannot {} {}: {}", action, path, system_reason(reason)),
        .help = "check that it is yours, and that its folder is writable and has room"});
}

}  // namespace

FileLock::FileLock(const std::string& path, const Deadline& deadline) {
  const std::string name = path + ".lock";
  const Deadline patience = deadline.within(kLockPatience);
  while (!create_new(name)) {
    if (errno != EEXIST) {
      return;  // a read-only folder, whose files can still be read
    }
    if (patience.passed()) {
      fail({.code = Exit::kInvalid,
            .message = fmt::format("another program is writing {}", path),
            .help = fmt::format("if none is, remove {}", name)});
    }
    deadline.clock().sleep(Milliseconds{10});
  }
  held_ = name;
}

FileLock::~FileLock() {
  if (!held_.empty()) {
    unlink(held_.c_str());
  }
}

std::string keep_copy(const std::string& path, std::string_view bytes) {
  std::error_code ignored;
  const std::string target = std::filesystem::is_symlink(path, ignored)
                                 ? std::filesystem::canonical(path, ignored).string()
                                 : path;
  struct stat status {};
  if (stat(target.c_str(), &status) != 0) {
    fail_to("keep a copy of", path, errno);
  }
  std::string name = target + ".bak";
  Descriptor copy = create_new(name);
  for (int number = 2; !copy && errno == EEXIST; ++number) {
    name = fmt::format("{}.bak.{}", target, number);
    copy = create_new(name);
  }
  if (!copy) {
    fail_to("keep a copy of", path, errno);
  }
  // Under another group, the group's rights would go to other people.
  const mode_t rights = fchown(copy.get(), status.st_uid, status.st_gid) == 0 ? 0777U : 0700U;
  if (!write_all(copy.get(), bytes) || fchmod(copy.get(), status.st_mode & rights) != 0 ||
      fsync(copy.get()) != 0) {
    const int reason = errno;
    unlink(name.c_str());
    fail_to("keep a copy of", path, reason);
  }
  return name;
}

bool make_private(const std::string& path) {
  struct stat status {};
  if (stat(path.c_str(), &status) != 0 || (status.st_mode & 0077U) == 0) {
    return false;
  }
  if (chmod(path.c_str(), status.st_mode & 0700U) != 0) {
    fail_to("keep other users from reading", path, errno);
  }
  return true;
}

void append_to_file(const std::string& path, std::string_view bytes) {
  const Descriptor file{open(path.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600)};
  if (!file || !write_all(file.get(), bytes)) {
    fail_to("write", path, errno);
  }
}

bool is_same_file(const std::string& one, const std::string& other) {
  std::error_code ignored;
  return one == other || std::filesystem::equivalent(one, other, ignored);
}

}  // namespace k8s_auth
