#include "providers/azure/logins/certificate.h"
#include "providers/azure/logins/methods.h"
#include "providers/azure/pop.h"
#include "providers/azure/settings.h"

namespace k8s_auth::azure {
namespace {

// A certificate beats a secret, as with the peers. A flag that they lack beats both.
const Setting& credential_setting(const Inputs& inputs) {
  SettingsReader& settings = inputs.settings;
  const auto has_flag = [&](const Setting& setting) {
    const Value value = settings.peek(setting);
    return value && value.is_flag();
  };
  if (has_flag(kClientSecretFile) && has_flag(kClientSecret)) {
    settings.reject(kClientSecretFile, settings.peek(kClientSecretFile),
                    {.code = Exit::kInvalid,
                     .message = "--client-secret and --client-secret-file are both given",
                     .help = "pass one of them"});
  }
  if (!has_flag(kCertificate)) {
    if (has_flag(kClientSecretFile)) {
      return kClientSecretFile;
    }
    if (has_flag(kClientSecret) && inputs.dialect == Dialect::kArgoCd) {
      return kClientSecret;
    }
  }
  for (const Setting* setting : {&kCertificate, &kClientSecret, &kClientSecretFile}) {
    if (settings.peek(*setting)) {
      return *setting;
    }
  }
  const bool has_data = inputs.terraform != Terraform::kNone && settings.peek(kArmCertificateData);
  return has_data ? kArmCertificateData : kClientSecret;
}

void explain_refused_secret(const Sourced& source, const Secret& secret, Diagnostic& fault) {
  source.blame(fault);
  if (is_guid(secret.reveal())) {
    fault.notes.emplace_back("the secret looks like a GUID, as a secret's id does");
  }
}

Login secret_login(SettingsReader& settings, const Client& client, const Sourced& source) {
  const Secret secret =
      source.setting == &kClientSecretFile
          ? settings.read_password(kClientSecretFile, source.value, "the client secret file")
                .value_or(Secret{})
          : Secret{source.text()};
  Login login = client_login(client);
  extend(login.source.key, {"secret", secret.reveal()});
  login.source.fetch = [client, source, secret](Io& io) {
    const Fields grant{{"grant_type", "client_credentials"}, {"client_secret", secret.reveal()}};
    try {
      return redeem(client, client.token_url(io), grant, io).token;
    } catch (Error& error) {
      if (error.code() == Exit::kRefused && error.first().setting.empty()) {
        explain_refused_secret(source, secret, error.first());
      }
      throw;
    }
  };
  return login;
}

}  // namespace

Login service_principal(const Inputs& inputs) {
  SettingsReader& settings = inputs.settings;
  const Setting& setting = credential_setting(inputs);
  Client client = read_client(inputs);
  client.legacy = settings.is_on(kLegacy);
  if (!client.legacy) {
    client.pop_cluster = read_pop_cluster(inputs);
    client.region = read_region(settings, client.pop_cluster.empty() ? RegionFrom::kEitherVariable
                                                                     : RegionFrom::kForcedOnly);
  }
  const Sourced credential{&setting, settings.require(setting)};
  Login login = &setting == &kCertificate || &setting == &kArmCertificateData
                    ? certificate_login(settings, client, credential)
                    : secret_login(settings, client, credential);
  login.source.is_from_settings = true;
  return login;
}

}  // namespace k8s_auth::azure
