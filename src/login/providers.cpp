#include "k8s_auth/login/providers.h"

#include <algorithm>
#include <array>

#include "k8s_auth/argocd/provider.h"
#include "k8s_auth/aws/provider.h"
#include "k8s_auth/azure/provider.h"
#include "k8s_auth/base/files.h"
#include "k8s_auth/base/text.h"
#include "k8s_auth/gcp/provider.h"
#include "k8s_auth/identity/settings.h"
#include "k8s_auth/settings/common.h"
#include "k8s_auth/settings/flags.h"

namespace k8s_auth {

std::span<const Provider* const> providers() {
  static const std::array all{
      &azure::provider(),           &aws::provider(),    &gcp::provider(),
      &azure::get_token_provider(), &argocd::provider(),
  };
  return all;
}

const Provider* find_provider(std::string_view command) {
  for (const Provider* provider : providers()) {
    if (provider->command == command) {
      return provider;
    }
  }
  return nullptr;
}

SettingList settings_of(const Provider* provider) {
  SettingList list;
  for (const Provider* candidate : providers()) {
    if (provider == nullptr || provider == candidate) {
      append_settings(list, candidate->settings);
      if (candidate->exchanger != nullptr) {
        append_settings(list, identity::kSettings);
      }
    }
  }
  append_settings(list, kLoginSettings);
  return list;
}

const Provider* provider_of(const ExecStanza& stanza) {
  const auto word = find_first_word(stanza.arguments, kReportSettings);
  const Provider* provider = word ? find_provider(stanza.arguments[*word]) : nullptr;
  if (provider == nullptr || provider->reads_kubeconfig_itself) {
    return nullptr;
  }
  // Our binary may be installed under any name, but other plugins have a get-token too, and one of
  // them is also called kubelogin.
  const std::string_view program = base_name(stanza.command);
  const bool is_other_get_token =
      provider == &azure::get_token_provider() &&
      (!(contains(program, "kubelogin") || contains(program, "argocd-k8s-auth")) ||
       std::any_of(stanza.arguments.begin(), stanza.arguments.end(),
                   [](const std::string& argument) { return argument.starts_with("--oidc-"); }));
  return is_other_get_token ? nullptr : provider;
}

}  // namespace k8s_auth
