#pragma once

#include <string>

#include "k8s_auth/settings/reader.h"

namespace k8s_auth {

// What the client that runs us says in KUBERNETES_EXEC_INFO.
struct ExecInfo {
  bool present = false;
  std::string api_version;  // empty when it names none
  bool interactive = true;
  std::string server;  // printable; only with provideClusterInfo
  bool malformed = false;
};

ExecInfo read_exec_info(const Settings& settings);

}  // namespace k8s_auth
