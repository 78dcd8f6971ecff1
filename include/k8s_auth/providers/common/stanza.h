#pragma once

#include <functional>
#include <span>
#include <string>
#include <string_view>

#include "k8s_auth/data/json_fwd.h"
#include "k8s_auth/kube/cluster.h"
#include "k8s_auth/settings/reader.h"

// What a provider tells the commands that read and write exec stanzas, and the tools for that.
namespace k8s_auth {

// A login on its way into an exec stanza.
struct StanzaLogin {
  Layer flags;
  Layer variables;

  // Drops the setting's flag and its variables.
  void forget(const Setting& setting);

  // What a run of the stanza would read, in an empty environment.
  [[nodiscard]] Settings as_settings() const;
};

// Rewrites a kubeconfig's user, or leaves it untouched and returns false.
using UserConverter = std::function<bool(Json& user, const std::string& place)>;

// Every member is optional.
struct StanzaRules {
  // Whether a stanza that starts with the provider's command belongs to another plugin after all.
  bool (*is_namesake)(const ExecStanza&) = nullptr;

  // Whether a stanza runs a plugin that the provider replaces, and its arguments as our flags.
  bool (*replaces)(const ExecStanza&) = nullptr;
  Layer (*translate)(const ExecStanza&, SettingsReader&) = nullptr;

  // Readies a context's login for the flags that will be laid over it.
  void (*prepare)(StanzaLogin&, const Layer& typed) = nullptr;

  // When the login does not suit Argo CD's pod, it throws, or recasts it for the same identity.
  void (*check_fit_for_pod)(StanzaLogin&, SettingsReader&) = nullptr;

  // Whether a flag must stay one, though the setting has a variable.
  bool (*keeps_flag)(const StanzaLogin&, const Setting&) = nullptr;

  // For convert-kubeconfig: its flags, and the conversion that they ask for.
  SettingList (*convert_settings)() = nullptr;
  UserConverter (*converter)(SettingsReader&) = nullptr;
};

struct ForeignFlag {
  Setting theirs;
  std::string_view ours;  // empty when it has no bearing on the token
};

bool runs_program(const ExecStanza& stanza, std::string_view name);

// The command, except that `kubectl oidc-login` runs kubectl-oidc_login.
std::string program_of(const ExecStanza& stanza);

// This binary, or `peer` which it stands in for, also under a longer name such as `peer-1.2`.
bool runs_us_or(const ExecStanza& stanza, std::string_view peer);

// Both throw 22 for an argument that they do not know.
Layer read_all_flags(const ExecStanza& stanza, SettingTable table);
Layer translate_flags(const ExecStanza& stanza, std::span<const ForeignFlag> dictionary);

// Null when the table has none.
const Setting* setting_for_flag(SettingTable table, std::string_view flag);
const Setting* setting_for_variable(SettingTable table, std::string_view variable);

// What was typed, with no variable and no default.
Layer typed_flags(const Settings& settings);

// Appends `--flag value`, or a bare `--flag` for a switch that is on.
void append_flag(std::vector<std::string>& arguments, const Setting& setting,
                 const std::string& value);

}  // namespace k8s_auth
