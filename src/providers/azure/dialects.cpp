#include "providers/azure/dialects.h"

#include <algorithm>

#include "k8s_auth/identity/settings.h"
#include "k8s_auth/settings/common.h"
#include "providers/azure/older_argocd.h"
#include "providers/azure/settings.h"
#include "providers/azure/terraform.h"

namespace k8s_auth::azure {
namespace {

constexpr Setting kLogToStderr{
    .flag = "logtostderr", .help = "no effect: logs always go to stderr", .kind = Kind::kSwitch};
constexpr Setting kCliTimeout{
    .variables = {"AZURE_CLI_TIMEOUT"}, .help = "replaces --timeout", .kind = Kind::kDuration};

// Argo CD's variables, and ours, which kubelogin does not read.
constexpr std::array kFlagsUnderKubelogin{&kServerId,  &kCloud,          &kPopEnabled,
                                          &kPopClaims, &kUseAksIdentity, &kClientSecretFile};

constexpr Setting as_kubelogin_declares(const Setting& declared) {
  Setting setting = declared;
  for (const Setting* flag_only : kFlagsUnderKubelogin) {
    if (flag_only->flag == declared.flag) {
      setting.variables = {};
    }
  }
  setting.variables_beat_flag = true;
  if (declared.flag == kLogin.flag) {
    setting.fallback = "devicecode";
  } else if (declared.flag == kServerId.flag) {
    setting.fallback = "";
  } else if (declared.flag == kAuthorityHost.flag) {
    setting.help = "Entra's address; only workloadidentity reads the variable";
  }
  return setting;
}

constexpr Setting kKubeloginTimeout = [] {
  Setting setting = kTimeout;
  setting.fallback = "60s";
  return setting;
}();
constexpr Setting kKubeloginCacheDir =
    with_variables(kCacheDir, {kCacheDir.variables[0], "KUBECACHEDIR"});

constexpr auto kKubeloginDeclarations = [] {
  std::array<Setting, kSettings.size()> settings{};
  std::ranges::transform(kSettings, settings.begin(),
                         [](const Setting* declared) { return as_kubelogin_declares(*declared); });
  return settings;
}();

constexpr auto kKubeloginTable = [] {
  constexpr std::array kOwn{&kLogToStderr, &kKubeloginTimeout, &kCliTimeout, &kKubeloginCacheDir};
  std::array<const Setting*, kSettings.size() + kOwn.size()> table{};
  const auto copied = std::ranges::transform(kKubeloginDeclarations, table.begin(),
                                             [](const Setting& setting) { return &setting; });
  std::ranges::copy(kOwn, copied.out);
  return table;
}();

Setting kubelogin_timeout(SettingsReader& settings) {
  const Value variable = settings.peek(kCliTimeout);
  if (!variable || is_switched_on(settings, kFlagsOnly)) {
    return kKubeloginTimeout;
  }
  if (!parse_duration(variable.text)) {
    settings.tolerate({.code = Exit::kInvalid,
                       .message = "AZURE_CLI_TIMEOUT is not a duration, so it is ignored",
                       .setting = std::string{kTimeout.name()},
                       .origin = variable.origin,
                       .help = "give it a unit, as in 90s"});
    return kKubeloginTimeout;
  }
  Setting setting = with_variables(kKubeloginTimeout, kCliTimeout.variables);
  setting.variables_beat_flag = true;
  return setting;
}

Setting in_dialect(const Settings& settings, const Setting& declared, Dialect dialect) {
  const Setting setting =
      dialect == Dialect::kKubelogin ? as_kubelogin_declares(declared) : declared;
  return is_switched_on(settings, kFlagsOnly) ? with_variables(setting, {}) : setting;
}

}  // namespace

SettingTable kubelogin_settings() { return kKubeloginTable; }

Settings adapt_settings(SettingsReader& reader, Dialect dialect) {
  Settings settings = reader;
  const Terraform terraform = terraform_conventions(settings, dialect);
  Setting login = in_dialect(settings, kLogin, dialect);
  if (terraform == Terraform::kAksIdentity) {
    login.fallback = kLogin.fallback;
  }
  settings = settings.redeclaring(kLogin, login);
  const Value method = settings.peek(kLogin);
  const bool is_workload = (method ? method.text : login.fallback) == kLogin.fallback;

  for (const Setting* declared : kSettings) {
    if (declared == &kLogin || declared->flag.empty() || declared->variables[0].empty()) {
      continue;
    }
    Setting setting =
        with_terraform_variables(in_dialect(settings, *declared, dialect), terraform, is_workload);
    if (dialect == Dialect::kKubelogin && declared == &kAuthorityHost && !is_workload) {
      setting.variables = {};
    }
    // Where the two must agree, the flag has to be seen.
    setting.variables_beat_flag &= terraform != Terraform::kAksIdentity;
    settings = settings.redeclaring(*declared, setting);
  }
  if (is_switched_on(settings, kFlagsOnly)) {
    for (const Setting* declared : {&kTaskClientId, &kTaskTenantId, &identity::kTaskConnection,
                                    &identity::kFrom, &identity::kAudience}) {
      settings = settings.redeclaring(*declared, with_variables(*declared, {}));
    }
  }
  if (dialect == Dialect::kKubelogin) {
    settings = settings.redeclaring(kTimeout, kubelogin_timeout(reader));
    settings = settings.redeclaring(kCacheDir, kKubeloginCacheDir);
  } else if (terraform == Terraform::kNone && !is_switched_on(settings, kFlagsOnly)) {
    settings = reconcile_with_older_argocd(settings, reader);
  }
  return settings;
}

}  // namespace k8s_auth::azure
