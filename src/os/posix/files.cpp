#include "k8s_auth/os/files.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <filesystem>
#include <system_error>

#include "os/primitives.h"

namespace k8s_auth {

Handle open_file(const std::string& path, Use use) {
  // Without O_NONBLOCK, opening a FIFO that nobody writes would outlast the deadline.
  constexpr std::array kFlags{O_RDONLY | O_NONBLOCK | O_NOCTTY, O_WRONLY,
                              O_WRONLY | O_CREAT | O_APPEND, O_WRONLY | O_CREAT | O_EXCL};
  return Handle{open(path.c_str(), kFlags.at(static_cast<std::size_t>(use)) | O_CLOEXEC, 0600)};
}

std::optional<std::size_t> size_if_regular(Handle::Native file) {
  struct stat status {};
  return fstat(file, &status) == 0 && S_ISREG(status.st_mode)
             ? std::optional{static_cast<std::size_t>(status.st_size)}
             : std::nullopt;
}

std::size_t room_in(Handle::Native file) {
  constexpr std::size_t kBlockSize = 512;  // the unit of st_blocks
  struct stat status {};
  return fstat(file, &status) == 0 ? static_cast<std::size_t>(status.st_blocks) * kBlockSize : 0;
}

bool wait_for_disk(Handle::Native file) { return fsync(file) == 0; }

bool remove_file(const std::string& path) { return unlink(path.c_str()) == 0; }

Outcome replace_file_in(int folder, const std::string& name, std::string_view bytes, unsigned mode,
                        bool durable) {
  const std::string draft = draft_name(name);
  const Descriptor file{
      openat(folder, draft.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600)};
  if (!file) {
    return Outcome{errno};
  }
  if (write_bytes(file.get(), bytes) && fchmod(file.get(), static_cast<mode_t>(mode)) == 0 &&
      (!durable || fsync(file.get()) == 0) &&
      renameat(folder, draft.c_str(), folder, name.c_str()) == 0) {
    return Outcome{};
  }
  const Outcome failure{errno};
  unlinkat(folder, draft.c_str(), 0);
  return failure;
}

Outcome replace_file(const std::string& path, std::string_view bytes, FileKind kind) {
  return replace_file_in(AT_FDCWD, path, bytes, kind == FileKind::kProgram ? 0755 : 0600, true);
}

Outcome replace_keeping_rights(const std::string& path, std::string_view bytes,
                               Outcome& ownership) {
  struct stat status {};
  if (stat(path.c_str(), &status) != 0) {
    return last_failure();
  }
  const Outcome written = replace_file_in(AT_FDCWD, path, bytes, status.st_mode & 0777U, true);
  ownership = outcome_of(!written || lchown(path.c_str(), status.st_uid, status.st_gid) == 0);
  return written;
}

bool copy_rights(const std::string& original, const Handle& copy) {
  struct stat status {};
  if (stat(original.c_str(), &status) != 0) {
    return false;
  }
  // Under another group, the group's rights would go to other people.
  const mode_t rights = fchown(copy.get(), status.st_uid, status.st_gid) == 0 ? 0777U : 0700U;
  return fchmod(copy.get(), status.st_mode & rights) == 0;
}

bool is_open_to_others(const std::string& path) {
  struct stat status {};
  return stat(path.c_str(), &status) == 0 && (status.st_mode & 0077U) != 0;
}

bool close_to_others(const std::string& path) {
  struct stat status {};
  return stat(path.c_str(), &status) == 0 && chmod(path.c_str(), status.st_mode & 0700U) == 0;
}

void explain_denial(const std::string& path, Diagnostic& fault) {
  std::string seen = path;  // the file, or the nearest folder above it that we can see
  struct stat status {};
  while (stat(seen.c_str(), &status) != 0 && seen != parent_folder(seen)) {
    seen = parent_folder(seen);
  }
  fault.notes.push_back(
      fmt::format("{} has owner {}:{} and mode {:04o}, and we run as uid {} (gid {})", seen,
                  status.st_uid, status.st_gid, status.st_mode & 07777U, geteuid(), getegid()));
  fault.help = "let this user read it; in a pod, set the volume's defaultMode or an fsGroup";
}

FileStatus status_of(const std::string& path, Links links) {
  using enum FileStatus::Type;
  struct stat status {};
  if (fstatat(AT_FDCWD, path.c_str(), &status, links == Links::kKeep ? AT_SYMLINK_NOFOLLOW : 0) !=
      0) {
    return {};
  }
  const FileStatus::Type special = S_ISLNK(status.st_mode) ? kLink : kOther;
  const FileStatus::Type irregular = S_ISDIR(status.st_mode) ? kFolder : special;
  const std::timespec written = modification_time(status);
  return {.type = S_ISREG(status.st_mode) ? kRegular : irregular,
          .size = static_cast<std::uint64_t>(status.st_size),
          .written_at = {written.tv_sec, written.tv_nsec},
          .identity = {status.st_dev, status.st_ino}};
}

std::string real_path(const std::string& path) {
  std::error_code missing;
  return std::filesystem::canonical(path, missing);
}

bool path_exists(const std::string& path) {
  return access(path.c_str(), F_OK) == 0 || errno == EACCES;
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
  for (std::filesystem::directory_iterator entry{path, failed}; entry != end(entry);
       entry.increment(failed)) {
    names.push_back(entry->path().filename());
  }
  Outcome{failed.value()}.throw_if_shortage();
  return names;
}

}  // namespace k8s_auth
