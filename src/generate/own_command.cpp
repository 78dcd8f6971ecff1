#include "k8s_auth/generate/own_command.h"

#include <filesystem>

#include "k8s_auth/doctor/checks/program.h"
#include "k8s_auth/generate/settings.h"
#include "k8s_auth/os/system.h"
#include "k8s_auth/os/user_file.h"

namespace k8s_auth::generate {

// Argo CD's own plugin has our name too.
std::string own_command(const Settings& settings) {
  const std::string name{kExecCommand.fallback};
  std::error_code failed;
  const std::string path = std::filesystem::canonical(running_binary(), failed);
  return failed || is_same_file(doctor::look_up_program(name, settings).path, path) ? name : path;
}

}  // namespace k8s_auth::generate
