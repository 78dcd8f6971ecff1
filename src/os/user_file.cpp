#include "k8s_auth/os/user_file.h"

#include <fmt/core.h>

#include "os/primitives.h"

namespace k8s_auth {
namespace {

constexpr Seconds kLockPatience{3};

[[noreturn]] void fail_to(std::string_view action, const std::string& path, Outcome failure) {
  fail({.code = Exit::kInvalid,
        .message = fmt::format("cannot {} {}: {}", action, path, failure.reason()),
        .help = "check that it is yours, and that its folder is writable and has room"});
}

}  // namespace

FileLock::FileLock(const std::string& path, const Deadline& deadline) {
  const std::string name = path + ".lock";
  const Deadline patience = deadline.within(kLockPatience);
  while (!open_file(name, Use::kCreateNew)) {
    if (!last_failure().is(std::errc::file_exists)) {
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
    remove_file(held_);
  }
}

std::string keep_copy(const std::string& path, std::string_view bytes) {
  const std::string target = is_link(path) ? real_path(path) : path;
  if (target.empty()) {
    fail_to("keep a copy of", path, last_failure());
  }
  std::string name = target + ".bak";
  Handle copy = open_file(name, Use::kCreateNew);
  for (int number = 2; !copy && last_failure().is(std::errc::file_exists); ++number) {
    name = fmt::format("{}.bak.{}", target, number);
    copy = open_file(name, Use::kCreateNew);
  }
  if (!copy) {
    fail_to("keep a copy of", path, last_failure());
  }
  if (!write_bytes(copy.get(), bytes) || !copy_rights(target, copy) || !wait_for_disk(copy.get())) {
    const Outcome failure = last_failure();
    remove_file(name);
    fail_to("keep a copy of", path, failure);
  }
  return name;
}

bool make_private(const std::string& path) {
  const bool was_open = is_open_to_others(path);
  if (was_open && !close_to_others(path)) {
    fail_to("keep other users from reading", path, last_failure());
  }
  return was_open;
}

void append_to_file(const std::string& path, std::string_view bytes) {
  const Handle file = open_file(path, Use::kAppend);
  if (!file || !write_bytes(file.get(), bytes)) {
    fail_to("write", path, last_failure());
  }
}

bool is_same_file(const std::string& one, const std::string& other) {
  const FileStatus status = status_of(one);
  return one == other || (status.type != FileStatus::Type::kUnknown &&
                          status.identity == status_of(other).identity);
}

}  // namespace k8s_auth
