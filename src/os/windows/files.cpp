#include "k8s_auth/os/files.h"

#include <algorithm>

#include "k8s_auth/util/text.h"
#include "os/primitives.h"

// ntdll has it in every release of Windows, but only the headers for drivers declare it.
extern "C" LONG WINAPI RtlGetLastNtStatus();  // NOLINT(readability-identifier-naming)

namespace k8s_auth {
namespace {

constexpr auto kStatusDeletePending = static_cast<LONG>(0xC0000056U);

// A file that is open cannot be replaced, and a file or folder that is being replaced or created
// cannot be opened. Other runs and virus scanners are soon done, so `call` is repeated while it
// fails with one of `passing`.
bool patiently(const std::function<bool()>& call, std::initializer_list<DWORD> passing) {
  constexpr int kTries = 200;
  for (int tried = 1; !call(); ++tried) {
    const DWORD failure = GetLastError();
    if (tried == kTries || std::ranges::count(passing, failure) == 0) {
      return false;
    }
    Sleep(10);
  }
  return true;
}

Handle open_patiently(const std::string& path, DWORD access, DWORD disposition, DWORD flags = 0) {
  Handle file;
  patiently([&] { return static_cast<bool>(file = create_file(path, access, disposition, flags)); },
            {ERROR_SHARING_VIOLATION, ERROR_DELETE_PENDING});
  return file;
}

Handle open_content(const std::string& path, DWORD access, DWORD disposition) {
  Handle file = open_patiently(path, access, disposition);
  if (!file && GetLastError() == ERROR_ACCESS_DENIED) {
    SetLastError(is_folder(path) ? kErrorIsFolder : ERROR_ACCESS_DENIED);
  }
  return file;
}

std::uint64_t joined(DWORD high, DWORD low) { return std::uint64_t{high} << 32U | low; }

// OneDrive's files are reparse points too, but do not stand for another name.
bool is_link_itself(const Handle& file) {
  FILE_ATTRIBUTE_TAG_INFO tag{};
  return GetFileInformationByHandleEx(file.get(), FileAttributeTagInfo, &tag, sizeof tag) != 0 &&
         (tag.FileAttributes & FILE_ATTRIBUTE_REPARSE_POINT) != 0 &&
         IsReparseTagNameSurrogate(tag.ReparseTag) != 0;
}

}  // namespace

Handle create_file(const std::string& path, DWORD access, DWORD disposition, DWORD flags,
                   DWORD sharing) {
  const std::wstring name = native_path(path);
  if (name.empty() && !path.empty()) {
    SetLastError(is_absolute(path) ? kErrorShunnedServer : ERROR_PATH_NOT_FOUND);
    return {};
  }
  // Whoever serves a named pipe could otherwise act as this user.
  const bool may_be_pipe =
      name.starts_with(LR"(\\)") && contains(to_lower(narrow(name)), "\\pipe\\");
  const DWORD anonymously = may_be_pipe ? SECURITY_SQOS_PRESENT | SECURITY_ANONYMOUS : 0;
  Handle file{CreateFileW(name.c_str(), access, sharing,
                          disposition == OPEN_EXISTING ? nullptr : private_attributes(),
                          disposition, flags | anonymously, nullptr)};
  if (!file && GetLastError() == ERROR_ACCESS_DENIED &&
      RtlGetLastNtStatus() == kStatusDeletePending) {
    SetLastError(ERROR_DELETE_PENDING);
  }
  return file;
}

Handle open_place(const std::string& path, DWORD access, bool follows_link) {
  return open_patiently(
      path, access, OPEN_EXISTING,
      FILE_FLAG_BACKUP_SEMANTICS | (follows_link ? 0 : FILE_FLAG_OPEN_REPARSE_POINT));
}

Handle open_file(const std::string& path, Use use) {
  switch (use) {
    case Use::kRead:
      return open_content(path, GENERIC_READ, OPEN_EXISTING);
    case Use::kOverwrite:
      return open_content(path, GENERIC_WRITE, OPEN_EXISTING);
    case Use::kAppend:
      return open_content(path, FILE_APPEND_DATA | SYNCHRONIZE, OPEN_ALWAYS);
    case Use::kCreateNew:
      break;
  }
  return create_file(path, GENERIC_WRITE | FILE_READ_ATTRIBUTES | WRITE_DAC | WRITE_OWNER,
                     CREATE_NEW);
}

std::optional<std::size_t> size_if_regular(Handle::Native file) {
  LARGE_INTEGER size{};
  return GetFileType(file) == FILE_TYPE_DISK && GetFileSizeEx(file, &size) != 0
             ? std::optional{static_cast<std::size_t>(size.QuadPart)}
             : std::nullopt;
}

// Here the usual reason to write in place is not a full disk, but a program that has the file open.
std::size_t room_in(Handle::Native /*file*/) { return kSizeLimit; }

bool wait_for_disk(Handle::Native file) { return FlushFileBuffers(file) != 0; }

bool remove_file(const std::string& path) {
  return patiently([name = native_path(path)] { return DeleteFileW(name.c_str()) != 0; },
                   {ERROR_SHARING_VIOLATION});
}

Outcome replace_by_draft(const std::string& path, std::string_view bytes,
                         const FinishDraft& finish) {
  const std::string draft = draft_name(path);
  Handle file = open_file(draft, Use::kCreateNew);
  if (!file) {
    return last_failure();
  }
  const bool is_filled = write_bytes(file.get(), bytes) && finish(file);
  Outcome outcome = outcome_of(is_filled);
  file = Handle{};
  const auto rename = [from = native_path(draft), to = native_path(path)] {
    return MoveFileExW(from.c_str(), to.c_str(), MOVEFILE_REPLACE_EXISTING) != 0;
  };
  if (is_filled) {
    outcome = outcome_of(patiently(rename, {ERROR_SHARING_VIOLATION, ERROR_ACCESS_DENIED}));
  }
  if (!outcome) {
    remove_file(draft);
  }
  return outcome;
}

Outcome replace_file(const std::string& path, std::string_view bytes, FileKind kind) {
  return replace_by_draft(path, bytes, [kind](const Handle& draft) {
    return (kind == FileKind::kPrivate || inherit_rights(draft)) && wait_for_disk(draft.get());
  });
}

Outcome replace_keeping_rights(const std::string& path, std::string_view bytes,
                               Outcome& ownership) {
  return replace_by_draft(path, bytes, [&](const Handle& draft) {
    ownership = copy_owner(path, draft);
    return copy_rights(path, draft) && wait_for_disk(draft.get());
  });
}

FileStatus status_of(const std::string& path, Links links) {
  return status_of(open_place(path, FILE_READ_ATTRIBUTES, links == Links::kFollow));
}

FileStatus status_of(const Handle& file) {
  using enum FileStatus::Type;
  BY_HANDLE_FILE_INFORMATION about{};
  if (!file) {
    return {};
  }
  if (GetFileType(file.get()) != FILE_TYPE_DISK ||
      GetFileInformationByHandle(file.get(), &about) == 0) {
    return {.type = kOther};
  }
  const FileStatus::Type plain =
      (about.dwFileAttributes & FILE_ATTRIBUTE_DIRECTORY) != 0 ? kFolder : kRegular;
  const auto ticks = static_cast<std::int64_t>(
      joined(about.ftLastWriteTime.dwHighDateTime, about.ftLastWriteTime.dwLowDateTime));
  return {
      .type = is_link_itself(file) ? kLink : plain,
      .size = joined(about.nFileSizeHigh, about.nFileSizeLow),
      .written_at = {ticks / kTicksPerSecond - kSecondsBefore1970, ticks % kTicksPerSecond * 100},
      .identity = {about.dwVolumeSerialNumber, joined(about.nFileIndexHigh, about.nFileIndexLow)}};
}

std::string real_path(const std::string& path) {
  const Handle file = open_place(path, FILE_READ_ATTRIBUTES);
  return file ? path_of(file.get()) : "";
}

bool path_exists(const std::string& path) {
  return GetFileAttributesW(native_path(path).c_str()) != INVALID_FILE_ATTRIBUTES ||
         GetLastError() == ERROR_ACCESS_DENIED || GetLastError() == ERROR_SHARING_VIOLATION;
}

// An app from the Store is started through a file that cannot be opened.
bool is_program_file(const std::string& path) {
  const std::string name = to_lower(base_name(path));
  return program_name(name) != name && path_exists(path) && !is_folder(path);
}

Outcome may_write(const std::string& path) {
  return outcome_of(create_file(path, FILE_WRITE_DATA, OPEN_EXISTING, FILE_FLAG_BACKUP_SEMANTICS) ||
                    GetLastError() == ERROR_SHARING_VIOLATION);
}

Outcome may_list(const std::string& folder) {
  return outcome_of(static_cast<bool>(open_place(folder, FILE_LIST_DIRECTORY)));
}

std::vector<std::string> list_some(const std::string& folder, std::size_t most) {
  std::vector<std::string> names;
  WIN32_FIND_DATAW entry{};
  HANDLE listing =
      FindFirstFileW(native_path(folder.empty() ? "" : in_folder(folder, "*")).c_str(), &entry);
  if (listing == INVALID_HANDLE_VALUE) {
    last_failure().throw_if_shortage();
    return names;
  }
  const std::unique_ptr<void, decltype(&FindClose)> owned{listing, FindClose};
  do {
    if (std::string name = narrow(entry.cFileName); name != "." && name != "..") {
      names.push_back(std::move(name));
    }
  } while (names.size() < most && FindNextFileW(listing, &entry) != 0);
  return names;
}

std::vector<std::string> list_folder(const std::string& path) { return list_some(path, SIZE_MAX); }

}  // namespace k8s_auth
