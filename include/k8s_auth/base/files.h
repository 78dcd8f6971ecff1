#pragma once

#include <sys/types.h>

#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "k8s_auth/base/clock.h"
#include "k8s_auth/base/diagnostic.h"
#include "k8s_auth/base/limits.h"

namespace k8s_auth {

// Owns a file descriptor.
class Descriptor {
 public:
  explicit Descriptor(int number = -1) : number_(number) {}
  Descriptor(Descriptor&& other) noexcept : number_(std::exchange(other.number_, -1)) {}
  Descriptor& operator=(Descriptor&& other) noexcept;
  Descriptor(const Descriptor&) = delete;
  Descriptor& operator=(const Descriptor&) = delete;
  ~Descriptor();

  [[nodiscard]] int get() const { return number_; }
  explicit operator bool() const { return number_ >= 0; }

 private:
  int number_;
};

struct FileRole {
  std::string_view name;  // for messages: "the federated token file"
  Exit unreadable = Exit::kCredentialFile;
  std::size_t limit = kSizeLimit;
};

// A file's bytes; pipes work too. Throws `role.unreadable` (with owner, mode and our uid when
// access is denied), 22 past the limit and 24 at the deadline.
std::string read_file(const std::string& path, const FileRole& role, const Deadline& deadline);

// The same, with `-` for standard input, and decoded as `decode_text` does.
std::string read_text_input(const std::string& path, const FileRole& role,
                            const Deadline& deadline);

// For files whose absence is no fault: nothing unless it is a readable regular file within the
// limit. Inside an open `folder`, links are not followed and the file must be ours alone.
std::optional<std::string> read_if_present(const std::string& path, std::size_t limit = kSizeLimit);
std::optional<std::string> read_in(const Descriptor& folder, const std::string& name);

// Whether everything was written; `errno` says why not.
bool write_all(int descriptor, std::string_view bytes);

// Replaces a regular file by a rename, and refuses a link or a device. Throws `failure`.
void write_atomically(const std::string& path, std::string_view bytes, mode_t mode,
                      Exit failure = Exit::kInvalid);

// The same inside an open folder, with mode 0600. `durable` waits for the disk.
bool write_in(const Descriptor& folder, const std::string& name, std::string_view bytes,
              bool durable);

// True unless the path is known to be absent.
bool path_exists(const std::string& path);
bool is_folder(const std::string& path);

// Names without `.` and `..`, in no order; at most `most`. Empty when unreadable.
std::vector<std::string> list_folder(const std::string& path);
std::vector<std::string> list_folder(const Descriptor& folder, std::size_t most = SIZE_MAX);

std::string_view base_name(std::string_view path);
std::string parent_folder(std::string_view path);

// Puts the working directory before a relative path. Links are kept, and empty stays empty.
std::string absolute_path(const std::string& path);

// This user's home in /etc/passwd, read without NSS. Empty when there is no entry.
std::string passwd_home();

// `errno`'s text, in lower case.
std::string system_reason(int error_number);

}  // namespace k8s_auth
