#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "k8s_auth/diag/diagnostic.h"
#include "k8s_auth/os/clock.h"
#include "k8s_auth/os/handle.h"
#include "k8s_auth/os/paths.h"
#include "k8s_auth/util/limits.h"

namespace k8s_auth {

struct FileRole {
  std::string_view name;  // for messages: "the federated token file"
  Exit unreadable = Exit::kCredentialFile;
  std::size_t limit = kSizeLimit;
  bool keeps_encoding = false;  // the bytes are not passed through `decode_text`
};

// A file's content, passed through `decode_text`; pipes work too. Throws `role.unreadable` (with
// owner, mode and our uid when access is denied), 22 past the limit and 24 at the deadline.
std::string read_file(const std::string& path, const FileRole& role, const Deadline& deadline);

// The same, with `-` for standard input.
std::string read_text_input(const std::string& path, const FileRole& role,
                            const Deadline& deadline);

// For files whose absence is no fault: nothing unless it is a readable regular file within the
// limit. Only the first of these decodes.
std::optional<std::string> read_if_present(const std::string& path, std::size_t limit = kSizeLimit);
std::optional<std::string> read_bytes_if_present(const std::string& path,
                                                 std::size_t limit = kSizeLimit);

enum class FileKind { kPrivate, kProgram };  // this user's alone, or for anybody to run

// Replaces a regular file by a rename, and refuses a link or a device. Throws 22.
void write_atomically(const std::string& path, std::string_view bytes, FileKind kind);

// The same for a file that other programs share: its mode, its owner and any link to it stay.
// Returns a warning if the owner could not.
[[nodiscard]] std::optional<Diagnostic> rewrite_file(const std::string& path,
                                                     std::string_view bytes);

// For JSON that must not be lost, on a disk too full for a second copy: writes into the blocks that
// the file has, and pads with spaces. It changes nothing if they are too few. It is not atomic.
bool overwrite_json(const std::string& path, std::string text);

struct FileStatus {
  enum class Type { kUnknown, kRegular, kFolder, kLink, kOther };

  Type type = Type::kUnknown;  // also when it is absent
  std::uint64_t size = 0;
  std::pair<std::int64_t, std::int64_t> written_at;  // seconds, and nanoseconds
  std::pair<std::uint64_t, std::uint64_t> identity;  // the volume, and the file's number there

  [[nodiscard]] bool is_regular() const { return type == Type::kRegular; }
};

enum class Links { kFollow, kKeep };
FileStatus status_of(const std::string& path, Links links = Links::kFollow);

// True unless the path is known to be absent.
bool path_exists(const std::string& path);
bool is_folder(const std::string& path);
bool is_link(const std::string& path);

// Absolute, and with every link followed. Empty when there is no such file.
std::string real_path(const std::string& path);

// If these fail, writing a file there says why, or the folder stays.
void make_folders(const std::string& path);
void remove_empty_folder(const std::string& path);

bool is_program_file(const std::string& path);  // for any user, and not only for us

Outcome may_write(const std::string& path);
Outcome may_list(const std::string& folder);

// Names without `.` and `..`, in no order. Empty when unreadable.
std::vector<std::string> list_folder(const std::string& path);

}  // namespace k8s_auth
