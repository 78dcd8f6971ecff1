#include "providers/azure/logins/arc.h"

#include <fmt/core.h>

#include "k8s_auth/os/files.h"
#include "k8s_auth/providers/common/reply.h"

namespace k8s_auth::azure {
namespace {

constexpr Service kArcAgent{"the Arc agent", {}};
constexpr std::size_t kArcKeyLimit = 4096;

// Whoever answers chooses a file for us to send back, so only the agent's own will do.
std::string challenged_path(const Response& response) {
  constexpr std::string_view kPrefix = "Basic realm=";
  const std::string challenge = response.header("www-authenticate");
  if (!challenge.starts_with(kPrefix)) {
    fail_nonsense(kArcAgent, "names no key file");
  }
  std::string path = challenge.substr(kPrefix.size());
  // A path that holds more than the folder and a name could lead elsewhere.
  if (path != fmt::format("{}/{}", arc_key_folder(), base_name(path)) || !path.ends_with(".key")) {
    fail_nonsense(kArcAgent, "names a file that is not a .key in " + arc_key_folder());
  }
  return path;
}

Secret read_arc_key(const std::string& path, const Deadline& deadline) {
  try {
    return Secret{read_file(path, {.name = "the Arc agent's key file"}, deadline)};
  } catch (Error& error) {
    if (error.code() == Exit::kCredentialFile) {
      error.first().help = "run as root, or as a member of the group himds";
    }
    throw;
  }
}

}  // namespace

Response send_to_arc(Request request, Io& io) {
  Response challenge = io.send(request);
  if (challenge.status != 401) {
    return challenge;
  }
  const Secret key = read_arc_key(challenged_path(challenge), io.deadline);
  if (key.reveal().size() > kArcKeyLimit) {
    fail_nonsense(kArcAgent, "names a key file of more than 4096 bytes");
  }
  request.headers.emplace_back("Authorization", "Basic " + key.reveal());
  return io.send(request);
}

}  // namespace k8s_auth::azure
