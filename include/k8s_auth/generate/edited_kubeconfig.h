#pragma once

#include <optional>
#include <string>
#include <vector>

#include "k8s_auth/data/json.h"
#include "k8s_auth/os/user_file.h"
#include "k8s_auth/settings/reader.h"

namespace k8s_auth::generate {

// How every command changes a kubeconfig: it changes `content`, and calls `prepare` and `save`.
// Only the bytes of what differs are rewritten. It obeys --dry-run, and otherwise holds kubectl's
// lock.
// `-` is read from stdin and saved to stdout.
class EditedKubeconfig {
 public:
  enum class Absence { kFails, kIsEmpty };

  EditedKubeconfig(std::string path, SettingsReader& settings, Absence absence = Absence::kFails);

  [[nodiscard]] const std::string& path() const { return path_; }
  Json& content() { return content_; }

  void start_as_json();                          // counts only while the file is empty
  void gains_secret() { gains_secret_ = true; }  // other users may then no longer read it

  // Makes the new text and reads it back. Throws when `save` must not go ahead, and writes nothing.
  void prepare();

  // Keeps a copy of the file, replaces it, and says what changed. Its mode, its owner and any link
  // to it stay. False when there was nothing to change.
  bool save();

 private:
  std::string path_;
  bool is_dry_run_;
  bool gains_secret_ = false;
  std::optional<FileLock> lock_;
  std::string former_bytes_;
  std::string document_;
  std::string unread_;  // later documents, which kubectl ignores
  Json original_;
  Json content_;
  std::optional<std::string> new_bytes_;
};

// Says what a command did, on stderr. Under --dry-run that is its result, and goes to stdout.
void report_change(std::string_view line, bool is_dry_run);

// Adds the entries of `kubeconfig` to the file, in the place of any that have their names, and
// takes its current context. The file and its folder are created if need be.
void add_to_kubeconfig(const std::string& path, const Json& kubeconfig, SettingsReader& settings);

}  // namespace k8s_auth::generate
