#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "k8s_auth/os/clock.h"

namespace k8s_auth {

// A helper program. No shell is involved unless `arguments` names one.
struct Program {
  std::string name;                      // for messages, as the arguments may hold secrets
  std::vector<std::string> arguments;    // the first is looked up in `environment`'s PATH
  std::vector<std::string> environment;  // NAME=value; the last of a repeated name wins
  Milliseconds limit{Seconds{10}};       // the peers' limit; a binding deadline may shorten it
  std::string_view limit_help = "raise --timeout";  // what to do when `limit` ends it
  std::string folder;                               // the working directory, when not ours
  bool may_prompt = false;                          // on a terminal it gets our stdin and stderr
  std::string input;                                // or else it reads this: at most 512 bytes

  [[nodiscard]] std::optional<std::string> variable(std::string_view wanted) const;
};

struct ProgramResult {
  int status = 0;  // 128 + N when signal N ended it
  std::string output;
  std::string errors;
};

// The `arguments` that make the system's shell run a command line.
std::vector<std::string> shell_arguments(const std::string& line);

std::optional<std::string> find_program(const Program& program);

// Throws 23 when the program cannot start, 22 past the output limit and 24 when time is up.
// Whatever it started ends with it, and with us. A deadline that is not binding starts anew if
// the program has used it up.
ProgramResult run_program(const Program& program, Deadline& deadline);

// Starts a program that may outlive us, such as a browser, with none of our handles. False
// when it is missing or fails within its first moments.
bool launch_program(const Program& program);

// Shows a web page in the user's browser. Any program that this takes gets `environment`.
bool open_link(const std::string& url, const std::vector<std::string>& environment);

// While one exists, a request to stop this process waits: for 10 s at most, or until a second one.
class DeferredStop {
 public:
  DeferredStop();
  DeferredStop(const DeferredStop&) = delete;
  DeferredStop& operator=(const DeferredStop&) = delete;
  DeferredStop(DeferredStop&&) = delete;
  DeferredStop& operator=(DeferredStop&&) = delete;
  ~DeferredStop();
};

}  // namespace k8s_auth
