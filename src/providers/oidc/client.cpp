#include "providers/oidc/client.h"

#include <fmt/core.h>

#include "k8s_auth/util/text.h"
#include "providers/oidc/inputs.h"
#include "providers/oidc/settings.h"

namespace k8s_auth::oidc {
namespace {

void refuse_unsupported(SettingsReader& settings) {
  for (const Setting* flag : {&kRenegotiateOnce, &kRenegotiateFreely}) {
    if (settings.peek(*flag) && settings.is_on(*flag)) {
      refuse(settings, *flag, "a TLS connection is never renegotiated",
             "remove it; a server renegotiates to ask for a client certificate, and we send none");
    }
  }
}

void add_roots(SettingsReader& settings, const Setting& setting, const Value& value,
               const std::string& pem, TlsOptions& tls) {
  if (!contains(pem, "-----BEGIN CERTIFICATE-----")) {
    settings.reject(
        setting, value,
        {.code = Exit::kInvalid,
         .message = value.source + " holds no certificate",
         .help = &setting == &kRootData ? "give the base64 of a PEM file" : "name a PEM file"});
  }
  tls.roots_pem += pem + "\n";
}

TlsOptions read_tls(SettingsReader& settings) {
  TlsOptions tls{.insecure = settings.is_on(kInsecure)};
  if (tls.insecure) {
    settings.warn({.message = "the provider's certificate is not verified, so the credential can "
                              "be intercepted",
                   .origin = settings.peek(kInsecure).origin,
                   .help = "trust the certificate with --oidc-certificate-authority instead"});
  }
  settings.get(kRootFiles);
  for (Value path : settings.all(kRootFiles)) {
    path.text = with_home(path.text, settings.home());  // no shell has seen a kubeconfig's paths
    if (const auto pem = settings.read_file(kRootFiles, path, "the provider's CA file")) {
      add_roots(settings, kRootFiles, path, *pem, tls);
    }
  }
  settings.observe(kRootData);
  for (const Value& data : settings.all(kRootData)) {
    add_roots(settings, kRootData, data, from_base64(trim(data.text)).value_or(""), tls);
  }
  return tls;
}

void read_credential(SettingsReader& settings, Client& client) {
  Value chosen;
  for (const Setting* setting : {&kClientSecret, &kClientSecretFile, &kKeyFile}) {
    const Value value = settings.get(*setting);
    if (!value) {
      continue;
    }
    if (chosen) {
      settings.reject(*setting, value,
                      {.code = Exit::kInvalid,
                       .message = fmt::format("{} and {} each give the client's credential",
                                              chosen.source, value.source),
                       .notes = {"the other is " + chosen.origin},
                       .help = "remove one of the two, or set it to \"\""});
    } else if (setting == &kClientSecret) {
      client.secret = Secret{value.text};
    } else if (setting == &kClientSecretFile) {
      client.secret =
          settings.read_password(*setting, value, "the client secret file").value_or(Secret{});
    } else {
      client.key_file = {value, settings.read_file(*setting, value, "the private key").value_or(""),
                         settings.get(kKeyId).text};
    }
    chosen = value;
  }
}

void read_auth_method(SettingsReader& settings, Client& client, bool is_federated) {
  const Value method = settings.get(kAuthMethod);
  client.auth_method = method.text;
  const bool has_secret = settings.peek(kClientSecret) || settings.peek(kClientSecretFile);
  const bool lacks_secret =
      method.text.starts_with("client_secret") && (!has_secret || is_federated);
  if (lacks_secret ||
      (method.text == "private_key_jwt" && !settings.peek(kKeyFile) && !is_federated)) {
    settings.reject(
        kAuthMethod, method,
        {.code = Exit::kInvalid,
         .message = fmt::format("the method {} needs {}", method.text,
                                lacks_secret ? "a client secret" : "a private key"),
         .help = fmt::format("pass {}, or remove {}",
                             lacks_secret ? "--oidc-client-secret-file" : "--oidc-client-key-file",
                             method.source)});
  }
}

void inspect_key(const KeyFile& file, Source& source) {
  try {
    source.facts.push_back({"algorithm", std::string{file.parse().algorithm()}});
  } catch (Error& error) {
    source.hints.push_back(error.first());
  }
}

}  // namespace

SigningKey KeyFile::parse() const {
  auto key = SigningKey::from_pem(pem);
  if (!key) {
    fail({.code = Exit::kCredentialFile,
          .message = fmt::format("{} holds no private key that can be used", path.text),
          .setting = std::string{kKeyFile.name()},
          .origin = path.origin,
          .help = "it must be PEM with no password: RSA, or EC on P-256, P-384 or P-521"});
  }
  return *std::move(key);
}

CacheKey Client::cache_key() const {
  // A header may hold a gateway's password.
  const std::string sent_headers =
      headers.empty() ? "" : std::string{kHoldsPassword} + encode_form(headers);
  return {issuer.text,
          id,
          secret_part(secret),
          key_file.pem,
          key_file.id,
          auth_method,
          scope,
          encode_form(parameters),
          sent_headers,
          tls.roots_pem,
          tls.insecure ? "unverified" : "verified",
          wants_access_token ? "access token" : "ID token"};
}

Fields Client::form(Fields usual, const Fields& fixed) const {
  if (!scope.empty()) {
    usual.emplace_back("scope", scope);
  }
  set_fields(usual, parameters);
  set_fields(usual, fixed);
  return usual;
}

Identity Client::identity() const {
  // Only the provider knows an access token's audience.
  return {.endpoint = shown_value(kIssuer, issuer.text),
          .audience = wants_access_token ? "" : shown_value(kClientId, id)};
}

std::vector<Fact> Client::facts() const {
  std::vector<Fact> all{{"provider", shown_value(kIssuer, issuer.text)}};
  if (!scope.empty()) {
    all.push_back({"scope", shown_value(kScopes, scope)});
  }
  return all;
}

Login Client::login(std::string_view grant) const {
  Login made{.method = std::string{grant},
             .source = {.identity = identity(), .facts = facts(), .key = cache_key()}};
  if (!key_file.pem.empty()) {
    made.source.inspect = [file = key_file](Source& source) { inspect_key(file, source); };
  }
  return made;
}

Client read_client(SettingsReader& settings, std::string_view grant, bool is_federated) {
  refuse_unsupported(settings);
  Client client{.issuer = settings.require(kIssuer),
                .id = (is_federated ? settings.get(kClientId) : settings.require(kClientId)).text,
                .parameters = read_pairs(settings, kParameters),
                .headers = read_pairs(settings, kHeaders),
                .tls = read_tls(settings),
                .is_machine = is_for_machines(grant)};
  client.wants_access_token = settings.is_on(kUseAccessToken) || client.id.empty();
  for (auto& [name, value] : client.headers) {
    value = Secret{value}.reveal();  // so that it is masked in the provider's replies
  }
  if (!is_federated) {
    read_credential(settings, client);
  }
  read_auth_method(settings, client, is_federated);
  std::vector<std::string> scopes = read_list(settings, kScopes);
  // Some providers refuse this scope to a machine, which has no use for it with an access token.
  if (!client.is_machine || !client.wants_access_token) {
    std::erase(scopes, "openid");
    scopes.emplace_back("openid");
  }
  client.scope = join(scopes, " ");
  return client;
}

}  // namespace k8s_auth::oidc
