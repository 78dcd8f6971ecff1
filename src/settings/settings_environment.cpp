// The layers as an environment: our own, and the one that a helper program gets.
#include <fmt/core.h>

#include <algorithm>

#include "k8s_auth/os/files.h"
#include "k8s_auth/settings/settings.h"
#include "k8s_auth/util/text.h"

namespace k8s_auth {
namespace {

// Variables that choose which code a program runs.
bool steers_loading(std::string_view name) {
  for (const std::string_view prefix : {"LD_", "DYLD_", "PYTHON", "PERL", "RUBY", "NODE_", "BASH",
                                        "OPENSSL_", "DOTNET_", "GIT_", "CLOUDSDK_PYTHON"}) {
    if (name.starts_with(prefix)) {
      return true;
    }
  }
  return contains(
      " PATH ENV IFS PS4 SHELLOPTS ZDOTDIR BROWSER GCONV_PATH LOCPATH GLIBC_TUNABLES CLASSPATH "
      "JAVA_TOOL_OPTIONS _JAVA_OPTIONS AZURE_EXTENSION_DIR AZURE_EXTENSION_SYS_DIR "
      "AZURE_EXTENSION_DEV_SOURCES SSLKEYLOGFILE ",
      fmt::format(" {} ", name));
}

}  // namespace

std::string Settings::process_variable(std::string_view name) const {
  return has_process_environment() ? layers().back().value_of(name) : "";
}

bool Settings::has_process_environment() const {
  return !layers().empty() && layers().back().rank == Layer::Rank::kProcess;
}

bool Settings::run_by_kubernetes_client() const {
  return !process_variable("KUBERNETES_EXEC_INFO").empty() ||
         std::any_of(layers().begin(), layers().end(), [](const Layer& layer) {
           return layer.rank == Layer::Rank::kClusterEnvironment;
         });
}

std::string Settings::home() const {
  static constexpr Setting kHome{.variables = {"HOME"}, .kind = Kind::kPath};
  const Value home = peek(kHome);
  return home ? home.text : passwd_home();
}

std::vector<std::string> Settings::helper_environment() const {
  std::vector<std::string> environment;
  for (auto layer = layers().rbegin(); layer != layers().rend() && !layer->holds_flags(); ++layer) {
    for (const auto& [name, value, line] : layer->assignments) {
      // A name with = in it would smuggle in another variable.
      if (!layer->from_cluster || (!steers_loading(name) && is_made_of(name, "_.-"))) {
        environment.push_back(fmt::format("{}={}", name, value));
      }
    }
  }
  return environment;
}

}  // namespace k8s_auth
