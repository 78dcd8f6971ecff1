#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "k8s_auth/diag/diagnostic.h"
#include "k8s_auth/diag/secret.h"
#include "k8s_auth/os/clock.h"
#include "k8s_auth/os/files.h"
#include "k8s_auth/settings/settings.h"

namespace k8s_auth {

// The way to every file that a setting names. `doctor --lint` examines files from strangers, and
// hands out one that refuses: then no path is known to be there, nor to be missing.
class FileAccess {
 public:
  // A pipe is read until `deadline`, which must outlive this object.
  explicit FileAccess(const Deadline& deadline, bool refuses = false)
      : deadline_(&deadline), refuses_(refuses) {}

  // As their namesakes in os/files.h. A refusal throws 23, or gives nothing.
  [[nodiscard]] std::string read_file(const std::string& path, const FileRole& role) const;
  [[nodiscard]] std::string read_text_input(const std::string& path, const FileRole& role) const;
  [[nodiscard]] std::optional<std::string> read_if_present(const std::string& path) const;
  [[nodiscard]] std::optional<std::string> read_bytes_if_present(const std::string& path) const;
  [[nodiscard]] std::vector<std::string> list_folder(const std::string& path) const;

  [[nodiscard]] bool has(const std::string& path) const;
  [[nodiscard]] bool lacks(const std::string& path) const;
  [[nodiscard]] bool is_empty(const std::string& path) const;

  [[nodiscard]] const Deadline& deadline() const { return *deadline_; }

  // Sees each file that `read_file` reads and each secret setting, and throws if a login may not
  // use it. A file that may not be opened comes with no text.
  using Screen = std::function<void(const std::string& place, std::string_view text)>;
  Screen screen = [](const std::string& /*place*/, std::string_view /*text*/) {};

 private:
  void check_permission(const FileRole& role) const;

  const Deadline* deadline_;
  bool refuses_;
};

// A setting that a login asked for, in a form that is safe to show.
struct Reading {
  std::string name;
  Value value;
  std::vector<Value> hidden;
};

// One attempt's reading of the settings, and all that it noticed. A faulty value is noted and not
// thrown, so that a login reads all that it uses and then reports everything at once.
class SettingsReader : public Settings {
 public:
  SettingsReader(Settings settings, FileAccess files)
      : Settings(std::move(settings)), files_(std::move(files)) {}

  // Goes on with fuller settings. Only the owner of the reader calls this, never a provider.
  void continue_with(Settings settings) { Settings::operator=(std::move(settings)); }

  // The value or the fallback, recorded for `doctor` but not checked.
  Value observe(const Setting& declared);

  // The checked value or the fallback. A faulty one is noted (22), and still returned.
  Value get(const Setting& declared);

  // As `get`, and a missing value is noted too (21).
  Value require(const Setting& setting);

  bool is_on(const Setting& setting);
  Milliseconds duration(const Setting& setting);  // zero when missing or faulty

  [[nodiscard]] const FileAccess& files() const { return files_; }

  // The content of the file that `path`, a value of `setting`, names. When it is unreadable or
  // blank, that is noted (23) and there is nothing. `role` reads "the federated token file".
  std::optional<std::string> read_file(const Setting& setting, const Value& path,
                                       std::string_view role);

  // The same, trimmed for an id or a token, and a password less its final newline.
  std::optional<std::string> read_trimmed(const Setting& setting, const Value& path,
                                          std::string_view role);
  std::optional<Secret> read_password(const Setting& setting, const Value& path,
                                      std::string_view role);

  // Notes `fault` against `setting`, whose first fault is the one that is kept.
  void reject(const Setting& setting, const Value& value, Diagnostic fault);
  void note_fault(Diagnostic fault);
  Diagnostic* fault_of(const Setting& setting);  // null when it has none
  void raise_faults() const;

  // A login prints both as warnings, and goes on. What it tolerates keeps its severity, so that
  // `doctor` can fail on it.
  void warn(Diagnostic diagnostic) { tolerate(as_warning(std::move(diagnostic))); }
  void tolerate(Diagnostic diagnostic);
  std::vector<Diagnostic> take_warnings();

  // About secrets that look like placeholders, which are sent all the same.
  [[nodiscard]] const std::vector<Diagnostic>& hints() const { return hints_; }

  [[nodiscard]] const std::vector<Reading>& readings() const { return readings_; }

  // The variables, flags and files of this machine from which a secret was read.
  [[nodiscard]] const std::vector<std::string>& local_secrets() const { return local_secrets_; }

  void screen_with(FileAccess::Screen screen) { files_.screen = std::move(screen); }

 private:
  void note_local_secret(const std::string& place);
  void record(const Setting& setting, const Value& value, std::span<const Value> hidden);
  void inspect_secret(std::string_view place, std::string_view secret);

  FileAccess files_;
  std::vector<Reading> readings_;
  std::vector<std::string> local_secrets_;
  std::vector<Diagnostic> faults_;
  std::vector<Diagnostic> warnings_;
  std::vector<Diagnostic> hints_;
};

std::optional<bool> parse_switch(std::string_view text);

// Why `value` cannot be used (22), if it cannot.
std::optional<Diagnostic> find_fault(const Setting& setting, const Value& value,
                                     const FileAccess& files);

// The 21 for a value that is absent or was emptied. It names near misses of its variable.
Diagnostic describe_missing(const Setting& setting, const Value& value,
                            const std::vector<Layer>& layers);

}  // namespace k8s_auth
