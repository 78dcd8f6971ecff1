#include <fmt/core.h>

#include <algorithm>

#include "k8s_auth/aws/provider.h"
#include "k8s_auth/azure/provider.h"
#include "k8s_auth/azure/settings.h"
#include "k8s_auth/base/files.h"
#include "k8s_auth/base/text.h"
#include "k8s_auth/gcp/provider.h"
#include "k8s_auth/generate/stanza_flags.h"
#include "k8s_auth/generate/stanza_login.h"
#include "k8s_auth/login/providers.h"
#include "k8s_auth/settings/common.h"
#include "k8s_auth/settings/flags.h"

namespace k8s_auth::generate {
namespace {

constexpr std::string_view kAuthenticator = "aws-iam-authenticator";
constexpr std::string_view kGkePlugin = "gke-gcloud-auth-plugin";

struct ForeignFlag {
  Setting theirs;
  std::string_view ours;  // empty when it has no bearing on the token
};

// `aws eks update-kubeconfig` writes --role, an abbreviation that the CLI accepts.
constexpr std::array kAwsCliFlags{
    ForeignFlag{{.flag = "cluster-name"}, "cluster-name"},
    ForeignFlag{{.flag = "cluster-id"}, "cluster-id"},
    ForeignFlag{{.flag = "role-arn", .letter = 'r', .flag_alias = "role"}, "role-arn"},
    ForeignFlag{{.flag = "region"}, "region"},
    ForeignFlag{{.flag = "profile"}, "profile"},
    ForeignFlag{{.flag = "output"}, ""},
    ForeignFlag{{.flag = "no-cli-pager", .kind = Kind::kSwitch}, ""},
};

constexpr std::array kAuthenticatorFlags{
    ForeignFlag{{.flag = "cluster-id", .letter = 'i'}, "cluster-name"},
    ForeignFlag{{.flag = "role", .letter = 'r'}, "role-arn"},
    ForeignFlag{{.flag = "region"}, "region"},
    ForeignFlag{{.flag = "external-id", .letter = 'e'}, "external-id"},
    ForeignFlag{{.flag = "session-name", .letter = 's'}, "session-name"},
    ForeignFlag{{.flag = "cache", .kind = Kind::kSwitch}, ""},
};

constexpr std::string_view kGkeDefaultCredentials = "use_application_default_credentials";
constexpr std::array kGkeFlags{
    ForeignFlag{{.flag = kGkeDefaultCredentials, .kind = Kind::kSwitch}, ""},
    ForeignFlag{{.flag = "impersonate_service_account"}, "impersonate-service-account"},
    ForeignFlag{{.flag = "account"}, ""},
    ForeignFlag{{.flag = "project"}, ""},
};

Layer read_all_flags(const ExecStanza& stanza, SettingTable table) {
  try {
    return {.assignments = parse_arguments(stanza.arguments, table).flags};
  } catch (Error& error) {
    error.first().code = Exit::kInvalid;
    error.first().origin = fmt::format("the context's arguments for {}", base_name(stanza.command));
    error.first().help = "we have no counterpart to it: remove it, or write the entry from flags";
    throw;
  }
}

Layer translate_flags(const ExecStanza& stanza, std::span<const ForeignFlag> dictionary) {
  SettingList table;
  for (const ForeignFlag& flag : dictionary) {
    table.push_back(&flag.theirs);
  }
  const Layer theirs = read_all_flags(stanza, table);
  Layer ours;
  for (const ForeignFlag& flag : dictionary) {
    if (std::string value = theirs.value_of(flag.theirs.flag);
        !flag.ours.empty() && !value.empty()) {
      ours.assignments.push_back({.name = std::string{flag.ours}, .value = std::move(value)});
    }
  }
  return ours;
}

Layer gke_flags(const ExecStanza& stanza, SettingsReader& settings) {
  Layer flags = translate_flags(stanza, kGkeFlags);
  const Layer theirs = known_flags(stanza.arguments, std::array{&kGkeFlags[0].theirs});
  if (parse_boolean(theirs.value_of(kGkeDefaultCredentials)).value_or(false)) {
    return {};  // that plugin then ignores its other flags
  }
  settings.warn({.message = "the context uses gcloud's account, but the new entry uses Application "
                            "Default Credentials, which may be another identity"});
  return flags;
}

// Leaves one source for each setting, so that it no longer matters that variables beat flags.
void settle_kubelogin_order(StanzaLogin& login) {
  if (parse_boolean(login.flags.value_of(azure::kFlagsOnly.flag)).value_or(false)) {
    std::erase_if(login.variables.assignments, [&](const Assignment& variable) {
      const Setting* setting = setting_for_variable(login.provider->settings, variable.name);
      return setting != nullptr && !setting->flag.empty();
    });
  }
  for (const Assignment& variable : login.variables.assignments) {
    if (const Setting* setting = setting_for_variable(login.provider->settings, variable.name)) {
      std::erase_if(login.flags.assignments,
                    [&](const Assignment& flag) { return flag.name == setting->flag; });
    }
  }
  if (login.method().empty()) {
    login.flags.assignments.push_back({.name = "login", .value = "devicecode"});
  }
}

bool runs_program(const ExecStanza& stanza, std::string_view name) {
  return replace_all(base_name(stanza.command), ".exe", "") == name;
}

bool runs_aws_cli(const ExecStanza& stanza) {
  return runs_program(stanza, "aws") && std::ranges::count(stanza.arguments, "get-token") > 0;
}

}  // namespace

const Provider* counterpart_of(const ExecStanza& stanza) {
  if (runs_aws_cli(stanza) || runs_program(stanza, kAuthenticator)) {
    return &aws::provider();
  }
  if (runs_program(stanza, kGkePlugin)) {
    return &gcp::provider();
  }
  if (runs_kubelogin(stanza.command, stanza.arguments)) {
    return &azure::get_token_provider();
  }
  const Provider* ours = provider_of(stanza);
  return std::ranges::count(clouds(), ours) > 0 ? ours : nullptr;
}

StanzaLogin import_login(const ExecStanza& stanza, SettingsReader& settings) {
  StanzaLogin login{.provider = counterpart_of(stanza),
                    .variables = {.assignments = stanza.environment}};
  if (runs_aws_cli(stanza)) {
    login.flags = translate_flags(stanza, kAwsCliFlags);
  } else if (runs_program(stanza, kAuthenticator)) {
    login.flags = translate_flags(stanza, kAuthenticatorFlags);
  } else if (runs_program(stanza, kGkePlugin)) {
    login.flags = gke_flags(stanza, settings);
  } else {
    login.flags = read_all_flags(stanza, settings_of(login.provider));
  }
  if (login.provider == &azure::get_token_provider()) {
    settle_kubelogin_order(login);
  }
  return login;
}

}  // namespace k8s_auth::generate
