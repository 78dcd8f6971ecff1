#include <fmt/core.h>

#include <algorithm>

#include "k8s_auth/identity/settings.h"
#include "k8s_auth/providers/oidc/provider.h"
#include "k8s_auth/settings/common.h"
#include "k8s_auth/util/text.h"
#include "providers/oidc/inputs.h"
#include "providers/oidc/settings.h"

namespace k8s_auth::oidc {
namespace {

bool runs_oidc_login(const ExecStanza& stanza) {
  const auto has = [&](std::string_view word) {
    return std::ranges::any_of(stanza.arguments, [&](std::string_view argument) {
      return argument.substr(0, argument.find('=')) == word;
    });
  };
  return has("get-token") && (runs_program(stanza, "kubectl-oidc_login") ||
                              (runs_program(stanza, "kubectl") && has("oidc-login")) ||
                              (runs_us_or(stanza, "kubelogin") && has("--oidc-issuer-url")));
}

// Its flags are ours, so only the words before them go.
Layer oidc_login_flags(const ExecStanza& stanza, SettingsReader& /*settings*/) {
  static constexpr Setting kLogToStderr{.flag = "logtostderr", .kind = Kind::kSwitch};
  SettingList table{&kLogToStderr};
  append_settings(table, kSettings);
  append_settings(table, identity::kSettings);
  append_settings(table, kLoginSettings);
  append_settings(table, kReportSettings);
  Layer flags = read_all_flags(stanza, table);
  std::erase_if(flags.assignments,
                [](const Assignment& flag) { return flag.name == kLogToStderr.flag; });
  return flags;
}

// A secret is written as a variable, and that has one value.
void join_headers(StanzaLogin& login, const Layer& /*typed*/) {
  const std::vector<Value> values = login.as_settings().all(kHeaders);
  std::vector<std::string> items;
  for (const Value& value : values) {
    for (const auto& [name, text] : parse_pairs(value.text).value_or(Fields{{value.text, ""}})) {
      items.push_back(
          fmt::format(R"("{}")", replace_all(fmt::format("{}={}", name, text), "\"", "\"\"")));
    }
  }
  if (values.size() > 1) {
    login.forget(kHeaders);
    login.flags.assignments.push_back({std::string{kHeaders.flag}, join(items, ",")});
  }
}

void check_fit_for_pod(StanzaLogin& login, SettingsReader& /*settings*/) {
  if (ready_token_file(login.as_settings())) {
    return;
  }
  if (const std::string grant = grant_of(login.as_settings());
      !is_for_machines(grant) && grant != "password") {
    fail({.code = Exit::kInvalid,
          .message = fmt::format("the grant {} needs a person to sign in, so Argo CD cannot use it",
                                 grant),
          .help = "pass --grant-type client-credentials, or token-exchange with --identity-from"});
  }
  if (login.as_settings().peek(kStorage).text == "keyring") {
    login.forget(kStorage);  // a pod has none
  }
}

}  // namespace

StanzaRules stanza_rules() {
  return {.replaces = runs_oidc_login,
          .translate = oidc_login_flags,
          .prepare = join_headers,
          .check_fit_for_pod = check_fit_for_pod};
}

}  // namespace k8s_auth::oidc
