#pragma once

#include <optional>
#include <string>
#include <vector>

#include "k8s_auth/base/clock.h"
#include "k8s_auth/base/diagnostic.h"
#include "k8s_auth/base/secret.h"
#include "k8s_auth/settings/layer.h"
#include "k8s_auth/settings/setting.h"

namespace k8s_auth {

struct Value {
  std::string text;    // empty when the setting is missing or emptied
  std::string origin;  // empty when nothing defines it; "default" for the fallback
  std::string source;  // the variable or "--flag" that supplied it

  explicit operator bool() const { return !text.empty(); }
  [[nodiscard]] bool is_flag() const { return source.starts_with("--"); }
};

// A setting that a login asked for, in a form that is safe to show.
struct Reading {
  std::string name;
  Value value;
  std::vector<Value> hidden;
};

// The layers, and the one way to read them. A faulty value is noted and not thrown, so that a login
// reads all that it uses and then calls `raise_faults` to report everything at once.
class Settings {
 public:
  // Among env files, the one added later is stronger.
  void add(Layer layer);
  [[nodiscard]] const std::vector<Layer>& layers() const { return layers_; }

  // From now on `declared` is read as `replacement`: other variables, order or fallback.
  void redeclare(const Setting& declared, const Setting& replacement);

  // The value, unchecked and unrecorded, with no fallback: for choosing between logins.
  [[nodiscard]] Value peek(const Setting& setting) const;

  // The value or the fallback, recorded for `doctor` but not checked.
  Value observe(const Setting& declared);

  // The checked value or the fallback. A faulty one is noted (22), and still returned.
  Value get(const Setting& declared);

  // As `get`, and a missing value is noted too (21).
  Value require(const Setting& setting);

  bool is_on(const Setting& setting);
  Milliseconds duration(const Setting& setting);  // zero when missing or faulty

  // Each value of a repeatable setting in the strongest layer that has any.
  [[nodiscard]] std::vector<Value> all(const Setting& declared) const;

  // The bytes of the file that `path`, a value of `setting`, names. When it is unreadable or
  // blank, that is noted (23) and there is nothing. `role` reads "the federated token file".
  std::optional<std::string> read_file(const Setting& setting, const Value& path,
                                       std::string_view role);

  // `read_file` as text: trimmed for an id or a token, and a password less its final newline.
  std::optional<std::string> read_trimmed(const Setting& setting, const Value& path,
                                          std::string_view role);
  std::optional<Secret> read_password(const Setting& setting, const Value& path,
                                      std::string_view role);

  // `doctor --lint` opens nothing that a stranger's file names. Then the readers above return
  // nothing and note a 23, and a login that opens files by itself must ask first.
  void forbid_files() { may_open_files_ = false; }
  [[nodiscard]] bool may_open_files() const { return may_open_files_; }

  void set_deadline(const Deadline& deadline) { deadline_ = deadline; }
  [[nodiscard]] const Deadline& deadline() const { return deadline_; }

  // Notes `fault` against `setting`, whose first fault is the one that is kept.
  void reject(const Setting& setting, const Value& value, Diagnostic fault);
  void note_fault(Diagnostic fault);
  Diagnostic* fault_of(const Setting& setting);  // null when it has none
  void raise_faults() const;

  void warn(Diagnostic warning);
  std::vector<Diagnostic> take_warnings();

  // Secrets that look like placeholders. They are still sent; this explains a refusal.
  [[nodiscard]] const std::vector<std::string>& suspicions() const { return suspicions_; }

  [[nodiscard]] const std::vector<Reading>& readings() const { return readings_; }

  // A variable that no Secret, kubeconfig or env file may change. Empty when it is unset.
  [[nodiscard]] std::string process_variable(std::string_view name) const;

  // Whether kubectl, Argo CD or another client runs us, or we act as if it did.
  [[nodiscard]] bool run_by_kubernetes_client() const;

  // $HOME, or else the passwd entry's.
  [[nodiscard]] std::string home() const;

  // NAME=value for a helper program: all variables, less a cluster's PATH and loader variables.
  [[nodiscard]] std::vector<std::string> helper_environment() const;

 private:
  [[nodiscard]] const Setting& in_force(const Setting& declared) const;
  [[nodiscard]] std::vector<Value> candidates(const Setting& setting) const;
  void validate(const Setting& setting, const Value& value);
  void record(const Setting& setting, const Value& value, std::span<const Value> hidden);
  void suspect(const Setting& setting, const Value& where, std::string_view secret);

  std::vector<Layer> layers_;  // strongest first
  std::vector<std::pair<const Setting*, Setting>> redeclared_;
  std::vector<Reading> readings_;
  std::vector<Diagnostic> faults_;
  std::vector<Diagnostic> warnings_;
  std::vector<std::string> suspicions_;
  Deadline deadline_{Seconds{20}};
  bool may_open_files_ = true;
};

}  // namespace k8s_auth
