#include "k8s_auth/os/private_folder.h"

#include <bit>

#include "os/primitives.h"

namespace k8s_auth {
namespace {

constexpr const char* kHeldEnding = ".held";

// Empty for an invalid folder, and nothing can be done with an empty path.
std::string path_in(const Handle& folder, const std::string& name) {
  const std::string path = folder ? path_of(folder.get()) : "";
  return path.empty() ? "" : in_folder(path, name);
}

bool make_private_folder(const std::string& path) {
  return CreateDirectoryW(native_path(path).c_str(), private_attributes()) != 0 ||
         GetLastError() == ERROR_ALREADY_EXISTS;
}

void make_private_folders(const std::string& path, int levels) {
  if (levels > 0 && !path_exists(path)) {
    make_private_folders(parent_folder(path), levels - 1);
    make_private_folder(path);
  }
}

Handle open_parent(const FolderPlace& place, bool create, std::string& problem) {
  // AppData\Local is two levels below a home, where .cache is one.
  make_private_folders(place.parent, create ? 2 * place.missing_levels : 0);
  Handle parent = open_place(place.parent, READ_CONTROL | FILE_READ_ATTRIBUTES);
  const Outcome opened = outcome_of(static_cast<bool>(parent));
  const Rights rights = rights_of(parent);
  if (!opened) {
    problem = opened.is(std::errc::no_such_file_or_directory)
                  ? "the folder above it is missing and cannot be made"
                  : opened.reason();
  } else if (!place.follows_link && is_link(place.parent)) {
    problem = "the folder above it is a link";
  } else if (!rights.is_ours && !rights.is_systems) {  // its owner could swap ours
    problem = "the folder above it belongs to the account " + rights.owner;
  }
  return problem.empty() ? std::move(parent) : Handle{};
}

Handle open_private(const std::string& path, bool create, std::string& problem) {
  Handle folder;
  if (!create || make_private_folder(path)) {
    folder = open_place(path, READ_CONTROL | FILE_READ_ATTRIBUTES | FILE_ADD_FILE, false);
  }
  const Outcome opened = outcome_of(static_cast<bool>(folder));
  const Rights rights = rights_of(folder);
  if (!opened) {
    problem = opened.reason();
  } else if (status_of(folder).type != FileStatus::Type::kFolder) {
    problem = "it is a link or a file";
  } else if (!rights.is_ours && !rights.is_systems) {
    problem = "it belongs to the account " + rights.owner;
  } else if (rights.others_write) {
    problem = "others can write to it";
  } else if (rights.others_read && !close_to_others(path)) {
    problem = "it cannot be made private: " + last_failure().reason();
  }
  return problem.empty() ? std::move(folder) : Handle{};
}

}  // namespace

PrivateFolder PrivateFolder::open(const FolderPlace& place, Missing missing, std::string& problem) {
  const bool create = missing == Missing::kCreate;
  PrivateFolder folder;
  if (const Handle parent = open_parent(place, create, problem)) {
    folder.handle_ = open_private(path_in(parent, place.name), create, problem);
  }
  return folder;
}

PrivateFolder PrivateFolder::subfolder(const char* name, Missing missing) const {
  std::string problem;
  PrivateFolder folder;
  folder.handle_ = open_private(path_in(handle_, name), missing == Missing::kCreate, problem);
  return folder;
}

std::vector<std::string> PrivateFolder::list(std::size_t most) const {
  return list_some(path_in(handle_, "."), most);
}

std::optional<std::string> PrivateFolder::read(const std::string& name) const {
  const Handle file = open_file(path_in(handle_, name), Use::kRead);
  const Rights rights = rights_of(file);
  return (rights.is_ours || rights.is_systems) && !rights.others_write
             ? read_regular_file(file, kSizeLimit)
             : std::nullopt;
}

Outcome PrivateFolder::write(const std::string& name, std::string_view bytes, bool durable) const {
  const std::string path = path_in(handle_, name);
  return path.empty() ? Outcome{ERROR_PATH_NOT_FOUND}
                      : replace_by_draft(path, bytes, [durable](const Handle& draft) {
                          return !durable || wait_for_disk(draft.get());
                        });
}

bool PrivateFolder::overwrite_json(const std::string& name, std::string text) const {
  return k8s_auth::overwrite_json(path_in(handle_, name), std::move(text));
}

bool PrivateFolder::link(const std::string& name, const PrivateFolder& other,
                         const char* other_name) const {
  return CreateHardLinkW(native_path(path_in(other.handle_, other_name)).c_str(),
                         native_path(path_in(handle_, name)).c_str(), nullptr) != 0;
}

bool PrivateFolder::remove(const std::string& name) const {
  const std::string path = path_in(handle_, name);
  // A lock's second file goes with its holder.
  return !name.ends_with(kHeldEnding) &&
         (remove_file(path) || RemoveDirectoryW(native_path(path).c_str()) != 0);
}

std::optional<TimePoint> PrivateFolder::modified_at(const std::string& name) const {
  const FileStatus status = status_of(path_in(handle_, name), Links::kKeep);
  return status.type == FileStatus::Type::kUnknown
             ? std::nullopt
             : std::optional{from_epoch(status.written_at.first)};
}

void PrivateFolder::set_modified_at(const std::string& name, TimePoint time) const {
  const auto ticks =
      std::bit_cast<FILETIME>((to_epoch(time) + kSecondsBefore1970) * kTicksPerSecond);
  SetFileTime(open_place(path_in(handle_, name), FILE_WRITE_ATTRIBUTES, false).get(), nullptr,
              nullptr, &ticks);
}

LockFile::LockFile(const PrivateFolder& folder, const std::string& name,
                   PrivateFolder::Missing missing)
    : path_(path_in(folder.handle_, name)) {
  if (missing == PrivateFolder::Missing::kCreate) {
    open_file(path_, Use::kCreateNew);
  }
}

LockFile::LockFile(const std::string& path) : path_(real_path(path)) {}

// A file that stays open could not be replaced. So the lock is a second file, which only one
// process can have open, and which Windows removes when that process closes it or ends.
bool LockFile::try_lock() const {
  if (path_.empty() || file_) {
    return true;
  }
  file_ =
      create_file(path_ + kHeldEnding, GENERIC_WRITE, OPEN_ALWAYS, FILE_FLAG_DELETE_ON_CLOSE, 0);
  return file_ ||
         (GetLastError() != ERROR_SHARING_VIOLATION && GetLastError() != ERROR_DELETE_PENDING);
}

std::string LockFile::read_note() const {
  constexpr std::size_t kLongestNote = 64;
  return read_regular_file(open_file(path_, Use::kRead), kLongestNote).value_or("");
}

void LockFile::write_note(std::string_view note) const {
  write_bytes(create_file(path_, GENERIC_WRITE, TRUNCATE_EXISTING).get(), note);
}

std::int64_t own_process_id() { return GetCurrentProcessId(); }

// Windows has no Ctrl-Z, nor any other way for a person to suspend a program and leave it.
bool is_suspended(std::int64_t /*process*/) { return false; }

}  // namespace k8s_auth
