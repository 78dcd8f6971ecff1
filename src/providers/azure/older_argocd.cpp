#include "providers/azure/older_argocd.h"

#include <fmt/core.h>

#include "k8s_auth/util/text.h"
#include "providers/azure/authority.h"
#include "providers/azure/settings.h"

namespace k8s_auth::azure {
namespace {

// The settings while they are being reconciled.
struct Draft : Settings {
  SettingsReader* reader;

  void redeclare(const Setting& declared, const Setting& replacement) {
    Settings::operator=(redeclaring(declared, replacement));
  }
};

// These settings have two variables: the AZURE_* one, and then the AAD_* one.
std::string_view newer_name(const Setting& setting) { return setting.variables[0]; }
std::string_view older_name(const Setting& setting) { return setting.variables[1]; }

Setting older_form(const Setting& setting) {
  return with_variables(setting, {older_name(setting)});
}

Value older_value(const Settings& settings, const Setting& setting) {
  return settings.peek({.variables = {older_name(setting)}, .kind = setting.kind});
}

bool releases_disagree(const Settings& settings, const Setting& setting) {
  const Value value = settings.peek(setting);
  const std::string older = older_value(settings, setting).text;
  return value.source == newer_name(setting) &&
         (setting.kind == Kind::kId ? !equals_ignoring_case(value.text, older)
                                    : value.text != older);
}

bool hides_older_value(const Settings& settings, const Setting& setting) {
  return releases_disagree(settings, setting) && older_value(settings, setting);
}

void warn_about(Draft& settings, const Setting& setting, std::string message, std::string help) {
  settings.reader->warn({.message = std::move(message),
                         .setting = std::string{setting.name()},
                         .origin = settings.peek(setting).origin,
                         .help = std::move(help)});
}

void prefer_older(Draft& settings, const Setting& setting) {
  if (hides_older_value(settings, setting)) {
    warn_about(settings, setting,
               fmt::format("{} differs from {}, and is ignored as in Argo CD up to 2.13",
                           newer_name(setting), older_name(setting)),
               "give both the same value in the cluster's Secret");
    settings.redeclare(setting, older_form(setting));
  }
}

void warn_of_override(Draft& settings, const Setting& setting) {
  if (hides_older_value(settings, setting)) {
    warn_about(settings, setting,
               fmt::format("{} overrides {}, which Argo CD up to 2.13 would use",
                           newer_name(setting), older_name(setting)),
               "give both the value that you mean in the cluster's Secret");
  }
}

// A credential for a private or national cloud should not go to the public one.
void reconcile_cloud(Draft& settings, bool has_older_credential) {
  if (!authority_contradicts_cloud(settings)) {
    return;
  }
  const std::string cloud = settings.peek(kCloud).text;
  warn_about(settings, kAuthorityHost,
             fmt::format("AZURE_AUTHORITY_HOST names the public cloud and not {}; it is {}", cloud,
                         has_older_credential ? "ignored, as in Argo CD up to 2.13" : "used"),
             "set it to the authority of the right cloud in the cluster's Secret");
  if (has_older_credential) {
    settings.redeclare(kAuthorityHost, with_variables(kAuthorityHost, {}));
  }
}

void reconcile_service_principal(Draft& settings) {
  const bool has_older_id =
      older_value(settings, kClientId) && !releases_disagree(settings, kClientId);
  if (has_older_id && !settings.peek(kCertificate) && !settings.peek(kClientSecret) &&
      !settings.peek(kClientSecretFile)) {
    prefer_older(settings, kCertificate);  // an empty variable hides them
    prefer_older(settings, kClientSecret);
  }
  const Setting& credential = settings.peek(kCertificate) ? kCertificate : kClientSecret;
  const bool is_older = settings.peek(credential).source == older_name(credential) &&
                        settings.peek(credential) && !settings.peek(kClientSecret).is_flag() &&
                        !settings.peek(kClientSecretFile).is_flag();
  if (is_older) {
    prefer_older(settings, kClientId);
  }
  for (const Setting* setting : {&kClientId, &kClientSecret, &kCertificate}) {
    warn_of_override(settings, *setting);
  }
  reconcile_cloud(settings, is_older);
}

// Later releases cannot use ropc at all, so the older reading is the only one to follow.
void reconcile_user(Draft& settings) {
  const bool is_older = older_value(settings, kUsername) && older_value(settings, kPassword) &&
                        !settings.peek(kUsername).is_flag() && !settings.peek(kPassword).is_flag();
  if (is_older) {
    for (const Setting* setting : {&kClientId, &kUsername, &kPassword}) {
      prefer_older(settings, *setting);
    }
  }
  if (is_older && !settings.peek(kLogin).is_flag()) {
    warn_about(settings, kLogin, "ropc works here, but Argo CD's own plugin lost it after 2.13",
               "move to workloadidentity or spn, which work with both");
  }
  reconcile_cloud(settings, is_older);
}

void reconcile_managed_identity(Draft& settings) {
  warn_of_override(settings, kClientId);
  // Argo CD's plugin has no flags, so a login that is chosen by one never ran there.
  if (releases_disagree(settings, kClientId) && !older_value(settings, kClientId) &&
      !settings.peek(kLogin).is_flag()) {
    warn_about(settings, kClientId,
               "AZURE_CLIENT_ID chooses the identity, where Argo CD up to 2.13 would use the "
               "host's own",
               "in the cluster's Secret, set AAD_SERVICE_PRINCIPAL_CLIENT_ID to the same id to "
               "confirm it, or set AZURE_CLIENT_ID to \"\" for the host's own identity");
  }
}

}  // namespace

Settings reconcile_with_older_argocd(const Settings& given, SettingsReader& reader) {
  Draft settings{given, &reader};
  const std::string method = settings.peek(kLogin).text;
  if (method == "spn") {
    reconcile_service_principal(settings);
  } else if (method == "ropc") {
    reconcile_user(settings);
  } else if (method == "msi") {
    reconcile_managed_identity(settings);
  }
  return static_cast<const Settings&>(settings);
}

}  // namespace k8s_auth::azure
