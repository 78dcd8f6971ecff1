#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "k8s_auth/os/handle.h"
#include "k8s_auth/util/time.h"

namespace k8s_auth {

struct FolderPlace {
  std::string parent;
  std::string name;
  int missing_levels = 0;    // how much of `parent` may be made
  bool follows_link = true;  // whether `parent` may be a link
};

// A folder known to be this user's alone. Everything in it is reached through the open handle,
// so that nobody can swap the folder after the check. An invalid one is empty and takes nothing.
class PrivateFolder {
 public:
  enum class Missing { kCreate, kSkip };

  // Invalid when it is missing, unsafe or read-only; `problem` then says why.
  static PrivateFolder open(const FolderPlace& place, Missing missing, std::string& problem);
  [[nodiscard]] PrivateFolder subfolder(const char* name, Missing missing) const;
  explicit operator bool() const { return static_cast<bool>(handle_); }

  [[nodiscard]] std::vector<std::string> list(std::size_t most = SIZE_MAX) const;

  // Nothing unless it is a regular file that only we can write.
  [[nodiscard]] std::optional<std::string> read(const std::string& name) const;

  // Replaces the file by a rename, with a private one. `durable` waits for the disk.
  Outcome write(const std::string& name, std::string_view bytes, bool durable = false) const;
  [[nodiscard]] bool overwrite_json(const std::string& name,
                                    std::string text) const;  // see files.h

  // Gives the file a second name in `other`, unless that name is taken.
  bool link(const std::string& name, const PrivateFolder& other, const char* other_name) const;
  bool remove(const std::string& name) const;  // a file, or an empty folder

  [[nodiscard]] std::optional<TimePoint> modified_at(const std::string& name) const;
  void set_modified_at(const std::string& name, TimePoint time) const;

 private:
  friend class LockFile;
  Handle handle_;
};

// A file that one process at a time can lock, for as long as it has it open.
class LockFile {
 public:
  LockFile() = default;
  LockFile(const PrivateFolder& folder, const std::string& name, PrivateFolder::Missing missing);
  explicit LockFile(const std::string& path);  // of an existing file, anywhere

  // False while another process has it, or when the file has been replaced since it was opened.
  // Where files cannot be locked at all, everybody gets it.
  [[nodiscard]] bool try_lock() const;

  // A few words in the file, which others can read while it is locked. Emptying it needs no room.
  [[nodiscard]] std::string read_note() const;
  void write_note(std::string_view note) const;

 private:
  mutable Handle file_;
  std::string path_;  // on Windows, where a file that stays open could not be replaced
};

std::int64_t own_process_id();

// As after Ctrl-Z. False for a process that we cannot see.
bool is_suspended(std::int64_t process);

}  // namespace k8s_auth
