#pragma once

#include <algorithm>
#include <array>
#include <string_view>

#include "providers/azure/inputs.h"

// The logins. One notes its settings' faults and returns; the caller raises them.
namespace k8s_auth::azure {

Login workload_identity(const Inputs& inputs);
Login azure_pipelines(const Inputs& inputs);
Login service_principal(const Inputs& inputs);
Login managed_identity(const Inputs& inputs);
Login azure_cli(const Inputs& inputs);
Login developer_cli(const Inputs& inputs);
Login device_code(const Inputs& inputs);
Login browser(const Inputs& inputs);
Login user_password(const Inputs& inputs);

// A managed identity's token for `resource`. With no `id`, it is the host's own identity.
Source host_identity(SettingsReader& settings, const Sourced& id, const std::string& resource);

struct Method {
  std::string_view name;
  Login (*make)(const Inputs&);
};

inline constexpr auto kMethods = std::to_array<Method>({
    {"workloadidentity", workload_identity},
    {"azurepipelines", azure_pipelines},
    {"spn", service_principal},
    {"msi", managed_identity},
    {"azurecli", azure_cli},
    {"azd", developer_cli},
    {"devicecode", device_code},
    {"interactive", browser},
    {"ropc", user_password},
});

// "a|b|c", for the choices of --login.
inline constexpr auto kMethodNames = [] {
  std::array<char, 256> names{};
  char* end = names.data();
  for (const Method& method : kMethods) {
    end = std::copy(method.name.begin(), method.name.end(), end);
    *end++ = &method == &kMethods.back() ? '\0' : '|';
  }
  return names;
}();

}  // namespace k8s_auth::azure
