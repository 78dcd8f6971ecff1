#pragma once

#include <string>
#include <string_view>

#include "k8s_auth/data/json_fwd.h"
#include "k8s_auth/generate/entry.h"
#include "k8s_auth/kube/cluster.h"
#include "k8s_auth/settings/reader.h"

// Writing an entry's manifest, and the stanza in it.
namespace k8s_auth::generate {

// The `config` of Argo CD's cluster Secret, which `secret_manifest` holds as text.
Json secret_config(const Cluster& entry);

// Faults in the settings that only they read are noted.
Json secret_manifest(const Cluster& entry, SettingsReader& settings);
Json kubeconfig_manifest(const Cluster& entry, SettingsReader& settings);

// A `kubernetes_secret_v1` resource.
std::string secret_as_terraform(const Json& manifest, const Json& config);

// The `kubernetes` provider's block, which is what stands for a kubeconfig in Terraform.
std::string provider_as_terraform(const Cluster& entry);

// The provider's settings, and the common ones that a stanza may supply.
SettingList stanza_settings(const Provider& provider);

// The stanza that runs `provider`: the login of `inherited`, if any, under the command line's login
// flags and --exec-env. A secret is refused unless --include-secrets is on.
ExecStanza write_stanza(const Provider& provider, const ExecStanza* inherited, Target target,
                        SettingsReader& settings);

// Notes a fault if `given` is a secret and --include-secrets is off. Leaving it out could make the
// entry log in as someone else, so the user must ask for that, with the flag in `removal`.
// `setting` is null for a variable that we do not know.
void guard_secret(const Setting* setting, const Assignment& given, std::string_view removal,
                  SettingsReader& settings);

}  // namespace k8s_auth::generate
