#pragma once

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

// A folder known to be this user's alone. Everything in it is reached through the open descriptor,
// so that nobody can swap the folder after the check. An invalid one is empty and takes nothing.
class PrivateFolder {
 public:
  enum class Missing { kCreate, kSkip };

  // Invalid when it is missing, unsafe or read-only; `problem` then says why.
  static PrivateFolder open(const FolderPlace& place, Missing missing, std::string& problem);
  [[nodiscard]] PrivateFolder subfolder(const char* name, Missing missing) const;
  explicit operator bool() const { return static_cast<bool>(descriptor_); }

  [[nodiscard]] std::vector<std::string> list(std::size_t most = SIZE_MAX) const;

  // Nothing unless it is a regular file that only we can write.
  [[nodiscard]] std::optional<std::string> read(const std::string& name) const;

  // Replaces the file by a rename, with mode 0600. `durable` waits for the disk.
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
  Handle descriptor_;
};

// A file that one process at a time can lock, for as long as it has it open.
class LockFile {
 public:
  enum class State { kOurs, kBusy, kRemoved, kUnsupported };
  struct Attempt {
    State state;
    std::pair<std::int64_t, std::int64_t> touched_at;  // seconds and nanoseconds
  };

  LockFile() = default;
  LockFile(const PrivateFolder& folder, const std::string& name, PrivateFolder::Missing missing);
  explicit LockFile(const std::string& path);  // of an existing file, anywhere

  [[nodiscard]] Attempt try_lock() const;
  void touch() const;

 private:
  Handle file_;
};

}  // namespace k8s_auth
