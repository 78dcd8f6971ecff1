#pragma once

#include <exception>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "k8s_auth/util/time.h"

namespace k8s_auth {

// Argo CD's UI shows the exit code and nothing else, so the code is the diagnosis.
enum class Exit {
  kOk = 0,
  kUsage = 1,
  kUnclassified = 20,
  kMissing = 21,
  kInvalid = 22,
  kCredentialFile = 23,
  kNetwork = 24,
  kTls = 25,
  kUnknownIdentity = 26,
  kRefused = 27,
  kProviderDown = 28,
  kNeedsPerson = 29,
  kClusterUnauthorized = 30,
  kClusterForbidden = 31,
};

struct ExitMeaning {
  Exit code;
  std::string_view meaning;
  std::string_view advice;
};

std::span<const ExitMeaning> exit_meanings();

// A fault stops a login, or the client that would use it. A warning does not.
enum class Severity { kWarning, kFault };

// What a diagnostic is about, where other code acts on that.
enum class Topic {
  kOther,
  kTemplate,    // a value is a {{ }} expression
  kTooLarge,    // a file passes its limit
  kFolder,      // a folder stands where a file should
  kAudience,    // the provider does not accept a token's audience
  kSubject,     // or perhaps its subject
  kIssuerKeys,  // or cannot fetch its issuer's keys
  kStranger,    // a server's certificate is from an unknown CA, or for another name
};

// A command or a file, ready to paste. It is printed at the left margin and never wrapped.
struct Block {
  std::string caption;  // what to do with it, with no final colon
  std::string text;
  bool is_command = false;  // for a POSIX shell; it is shown for the user's own
};

// One fault or warning, as data. Wording starts in lower case and has no full stop.
struct Diagnostic {
  Severity severity = Severity::kFault;
  Exit code = Exit::kUnclassified;  // of a fault
  std::string message;  // stands alone, and holds no text from a server or a helper program
  std::string setting;
  std::string origin;

  // These three come from the other side. `Error` scrubs and shortens them.
  std::string provider_code;
  std::string correlation_id;
  std::string reply;

  std::vector<std::string> notes;
  std::string help;
  std::vector<Block> blocks;

  Topic topic = Topic::kOther;
  TimePoint expired_at{};  // when it tells of a credential or a CA that has expired

  long retry_after_seconds = 0;  // how long later runs must leave the provider alone
  bool own_deadline = false;     // says nothing about runs that have more time

  [[nodiscard]] bool is_fault() const { return severity == Severity::kFault; }
};

// The provider said no to the identity or its credential.
inline bool is_refusal(const Diagnostic& fault) {
  return fault.code == Exit::kRefused || fault.code == Exit::kUnknownIdentity;
}

// The provider could not be reached, or gave no verdict.
inline bool is_outage(const Diagnostic& fault) {
  return fault.code == Exit::kNetwork || fault.code == Exit::kProviderDown;
}

Diagnostic as_warning(Diagnostic diagnostic);

// Every failure that we foresee. It holds one or more faults.
class Error : public std::exception {
 public:
  explicit Error(Diagnostic fault);
  explicit Error(std::vector<Diagnostic> faults);

  // The first fault's code; `Error` sorts 22 before 21 before 23.
  [[nodiscard]] Exit code() const { return faults_.front().code; }
  [[nodiscard]] const char* what() const noexcept override;
  [[nodiscard]] const std::vector<Diagnostic>& faults() const { return faults_; }

  // For a caller that knows more and adds it before `throw;`.
  Diagnostic& first() { return faults_.front(); }

 private:
  std::vector<Diagnostic> faults_;
};

[[noreturn]] void fail(Diagnostic fault);

// Inside a `catch`: this process's lack of descriptors, memory or threads, if that was thrown.
std::optional<Diagnostic> current_shortage();

// Inside a `catch`: the exception as an `Error`. A library's own text may quote its input, so it
// is dropped.
Error current_error();

}  // namespace k8s_auth
