#pragma once

#include <array>
#include <string_view>
#include <vector>

#include "k8s_auth/provider/provider.h"
#include "k8s_auth/settings/cluster.h"

namespace k8s_auth::generate {

std::array<const Provider*, 3> clouds();

// The provider's settings, and the common ones that a stanza may supply.
SettingList stanza_settings(const Provider& provider);

// A login on its way into an exec stanza.
struct StanzaLogin {
  const Provider* provider = nullptr;
  Layer flags;
  Layer variables;

  // Drops the setting's flag and its variables.
  void forget(const Setting& setting);

  // The Azure login method that the stanza names, if any.
  [[nodiscard]] std::string method() const;
};

// Our command for the stanza's plugin, which may be we or a cloud's own. Null for any other.
const Provider* counterpart_of(const ExecStanza& stanza);

// What such a stanza asks for. Throws 22 for an argument that cannot be translated.
StanzaLogin import_login(const ExecStanza& stanza, SettingsReader& settings);

// The same login under `azure`, whose exit codes tell the cause, in place of `get-token`.
void leave_kubelogin_dialect(StanzaLogin& login);

// Lays the command line's login flags and --exec-env over `login`.
void apply_typed_flags(StanzaLogin& login, SettingsReader& settings);

// Secrets are left out, with a warning, unless --include-secrets is on.
ExecStanza to_stanza(const StanzaLogin& login, SettingsReader& settings);

// Whether a value may be written; it warns when not. `setting` is null for a variable that we do
// not know, and `name` is for the warning.
bool may_write(const Setting* setting, std::string_view name, std::string_view value,
               SettingsReader& settings);

}  // namespace k8s_auth::generate
