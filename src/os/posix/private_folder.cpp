#include "k8s_auth/os/private_folder.h"

#include <dirent.h>
#include <fcntl.h>
#include <fmt/core.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cerrno>

#include "k8s_auth/os/files.h"
#include "os/primitives.h"

namespace k8s_auth {
namespace {

constexpr int kFolderFlags = O_RDONLY | O_DIRECTORY | O_CLOEXEC | O_NOFOLLOW;
constexpr int kFileFlags = O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY;

// In a folder of another user's, that user could swap ours; and root must not litter there.
bool is_ours_or_roots(const struct stat& status) {
  return status.st_uid == geteuid() || status.st_uid == 0;
}

void make_private_folders(const std::string& path, int levels) {
  if (levels == 0 || path_exists(path)) {
    return;
  }
  const std::string parent = parent_folder(path);
  make_private_folders(parent, levels - 1);
  if (struct stat status{}; stat(parent.c_str(), &status) == 0 && is_ours_or_roots(status)) {
    mkdir(path.c_str(), 0700);
  }
}

Descriptor open_parent(const FolderPlace& place, bool create, std::string& problem) {
  Descriptor parent = open_place(place.parent, place.follows_link);
  if (!parent && errno == ENOENT && create) {
    make_private_folders(place.parent, place.missing_levels);
    parent = open_place(place.parent, place.follows_link);
  }
  struct stat status {};
  if (!parent || fstat(parent.get(), &status) != 0) {
    problem = errno == ENOENT ? "the folder above it is missing and cannot be made"
                              : system_reason(errno);
  } else if (S_ISLNK(status.st_mode)) {
    problem = "the folder above it is a symbolic link";
  } else if (!is_ours_or_roots(status)) {
    problem = fmt::format("the folder above it belongs to uid {}", status.st_uid);
  }
  return problem.empty() ? std::move(parent) : Descriptor{};
}

Descriptor open_private(const Descriptor& parent, const char* name, bool create,
                        std::string& problem) {
  Descriptor folder{openat(parent.get(), name, kFolderFlags)};
  if (!folder && errno == ENOENT && create &&
      (mkdirat(parent.get(), name, 0700) == 0 || errno == EEXIST)) {
    folder = Descriptor{openat(parent.get(), name, kFolderFlags)};
  }
  struct stat status {};
  if (!folder || fstat(folder.get(), &status) != 0) {
    problem = errno == ENOTDIR || errno == ELOOP ? "it is a symbolic link or a file"
                                                 : system_reason(errno);
  } else if (status.st_uid != geteuid()) {
    problem = fmt::format("it belongs to uid {}", status.st_uid);
  } else if ((status.st_mode & (S_IWGRP | S_IWOTH)) != 0) {
    problem = fmt::format("others can write to it (mode {:04o})", status.st_mode & 07777U);
  } else if ((status.st_mode & 0777U) != 0700 && fchmod(folder.get(), 0700) != 0) {
    problem = "it cannot be made private: " + system_reason(errno);
  }
  return problem.empty() ? std::move(folder) : Descriptor{};
}

}  // namespace

PrivateFolder PrivateFolder::open(const FolderPlace& place, Missing missing, std::string& problem) {
  const bool create = missing == Missing::kCreate;
  PrivateFolder folder;
  if (const Descriptor parent = open_parent(place, create, problem)) {
    folder.handle_ = open_private(parent, place.name.c_str(), create, problem);
  }
  if (folder && faccessat(folder.handle_.get(), ".", W_OK, 0) != 0) {
    problem = system_reason(errno);
    return {};
  }
  return folder;
}

PrivateFolder PrivateFolder::subfolder(const char* name, Missing missing) const {
  std::string problem;
  PrivateFolder folder;
  folder.handle_ = open_private(handle_, name, missing == Missing::kCreate, problem);
  return folder;
}

// <filesystem> cannot list an open folder.
std::vector<std::string> PrivateFolder::list(std::size_t most) const {
  std::vector<std::string> names;
  DIR* listing = fdopendir(openat(handle_.get(), ".", kFolderFlags));
  if (listing == nullptr) {
    return names;
  }
  for (const dirent* entry = nullptr;
       names.size() < most && (entry = readdir(listing)) != nullptr;) {
    if (const std::string_view name{entry->d_name}; name != "." && name != "..") {
      names.emplace_back(name);
    }
  }
  closedir(listing);
  return names;
}

std::optional<std::string> PrivateFolder::read(const std::string& name) const {
  const Descriptor file{openat(handle_.get(), name.c_str(), O_RDONLY | kFileFlags)};
  struct stat status {};
  if (!file || fstat(file.get(), &status) != 0 || status.st_uid != geteuid() ||
      (status.st_mode & (S_IWGRP | S_IWOTH)) != 0) {
    return std::nullopt;
  }
  return read_regular_file(file, kSizeLimit);
}

Outcome PrivateFolder::write(const std::string& name, std::string_view bytes, bool durable) const {
  return replace_file_in(handle_.get(), name, bytes, 0600, durable);
}

bool PrivateFolder::overwrite_json(const std::string& name, std::string text) const {
  const Descriptor file{openat(handle_.get(), name.c_str(), O_WRONLY | O_NOFOLLOW | O_CLOEXEC)};
  return k8s_auth::overwrite_json(file, std::move(text));
}

bool PrivateFolder::link(const std::string& name, const PrivateFolder& other,
                         const char* other_name) const {
  return linkat(handle_.get(), name.c_str(), other.handle_.get(), other_name, 0) == 0;
}

bool PrivateFolder::remove(const std::string& name) const {
  return unlinkat(handle_.get(), name.c_str(), 0) == 0 ||
         unlinkat(handle_.get(), name.c_str(), AT_REMOVEDIR) == 0;
}

std::optional<TimePoint> PrivateFolder::modified_at(const std::string& name) const {
  struct stat status {};
  if (fstatat(handle_.get(), name.c_str(), &status, AT_SYMLINK_NOFOLLOW) != 0) {
    return std::nullopt;
  }
  return from_epoch(modification_time(status).tv_sec);
}

void PrivateFolder::set_modified_at(const std::string& name, TimePoint time) const {
  const std::array<timespec, 2> times{{{0, UTIME_OMIT}, {to_epoch(time), 0}}};
  utimensat(handle_.get(), name.c_str(), times.data(), AT_SYMLINK_NOFOLLOW);
}

LockFile::LockFile(const PrivateFolder& folder, const std::string& name,
                   PrivateFolder::Missing missing) {
  const bool create = missing == PrivateFolder::Missing::kCreate;
  const int flags = O_RDWR | kFileFlags | (create ? O_CREAT : 0);
  // On macOS, whoever loses a race to create a file may be told that it does not exist.
  for (int tries = create ? 2 : 1; tries > 0 && !file_; --tries) {
    file_ = Descriptor{openat(folder.handle_.get(), name.c_str(), flags, 0600)};
  }
}

// NFS locks only a file that is open for writing.
LockFile::LockFile(const std::string& path)
    : file_(::open(path.c_str(),
                   (may_write(path) ? O_RDWR : O_RDONLY) | (kFileFlags & ~O_NOFOLLOW))) {}

bool LockFile::try_lock() const {
  if (flock(file_.get(), LOCK_EX | LOCK_NB) != 0) {
    return errno != EWOULDBLOCK;
  }
  struct stat status {};
  return fstat(file_.get(), &status) != 0 || status.st_nlink > 0;
}

std::string LockFile::read_note() const {
  std::array<char, 64> note{};
  return pread(file_.get(), note.data(), note.size() - 1, 0) > 0 ? note.data() : "";
}

void LockFile::write_note(std::string_view note) const {
  if (file_ && ftruncate(file_.get(), 0) == 0 && lseek(file_.get(), 0, SEEK_SET) == 0) {
    write_bytes(file_.get(), note);
  }
}

std::int64_t own_process_id() { return getpid(); }

}  // namespace k8s_auth
