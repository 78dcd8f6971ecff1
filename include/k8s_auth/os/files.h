#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "k8s_auth/diag/diagnostic.h"
#include "k8s_auth/os/descriptor.h"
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
std::optional<std::string> read_regular_file(const Descriptor& file, std::size_t limit);

// Replaces a regular file by a rename, and refuses a link or a device. Throws 22.
void write_atomically(const std::string& path, std::string_view bytes, unsigned mode);

// The same for a file that other programs share: its mode, its owner and any link to it stay.
// Returns a warning if the owner could not.
[[nodiscard]] std::optional<Diagnostic> rewrite_file(const std::string& path, std::string_view bytes);

// The rename itself, in an open folder. `durable` waits for the disk, and `errno` tells a failure.
bool replace_file(int folder, const std::string& name, std::string_view bytes, unsigned mode,
                  bool durable);

// For JSON that must not be lost, on a disk too full for a second copy: writes into the blocks that
// the file has, and pads with spaces. It changes nothing if they are too few. It is not atomic.
bool overwrite_json(const std::string& path, std::string text);
bool overwrite_json(const Descriptor& file, std::string text);

// True unless the path is known to be absent.
bool path_exists(const std::string& path);
bool is_folder(const std::string& path);

// When one of these is false, `errno` says why.
bool may_write(const std::string& path);
bool may_list(const std::string& folder);

// Names without `.` and `..`, in no order. Empty when unreadable.
std::vector<std::string> list_folder(const std::string& path);

std::string_view base_name(std::string_view path);
std::string parent_folder(std::string_view path);

// Puts the working directory before a relative path. Links are kept, and empty stays empty.
std::string absolute_path(const std::string& path);

// This user's home in /etc/passwd. Empty when there is no entry.
std::string passwd_home();

// `errno`'s text, in lower case.
std::string system_reason(int error_number);

}  // namespace k8s_auth
