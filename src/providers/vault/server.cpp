#include "providers/vault/server.h"

#include <fmt/core.h>

#include <algorithm>

#include "k8s_auth/data/json.h"
#include "k8s_auth/http/route.h"
#include "k8s_auth/util/text.h"
#include "k8s_auth/util/url.h"
#include "providers/vault/settings.h"

namespace k8s_auth::vault {
namespace {

std::string read_roots_folder(SettingsReader& settings, const Value& folder) {
  std::vector<std::string> files = settings.files().list_folder(folder.text);
  std::ranges::sort(files);  // their text is part of the cache key
  for (std::string& file : files) {
    file = settings.files().read_if_present(fmt::format("{}/{}", folder.text, file)).value_or("");
  }
  std::string roots = join(files, "\n");
  if (trim(roots).empty()) {
    settings.reject(kRootsFolder, folder,
                    {.code = Exit::kCredentialFile,
                     .message = folder.text + " is not a folder with certificates that can be read",
                     .help = "correct VAULT_CAPATH, or name one file with VAULT_CACERT"});
  }
  return roots;
}

// The first that is set counts, as in the vault CLI.
std::string read_roots(SettingsReader& settings) {
  if (const Value file = settings.get(kRootsFile)) {
    return settings.read_file(kRootsFile, file, "Vault's CA file").value_or("");
  }
  const Value folder = settings.get(kRootsFolder);
  return folder ? read_roots_folder(settings, folder) : settings.get(kRootsText).text;
}

TlsOptions read_tls(SettingsReader& settings) {
  TlsOptions tls{.roots_pem = read_roots(settings),
                 .server_name = settings.get(kServerName).text,
                 .insecure = settings.is_on(kSkipVerify)};
  if (settings.peek(kClientCertificate) || settings.peek(kClientKey)) {
    const auto read = [&settings](const Setting& setting, std::string_view role) {
      return settings.read_file(setting, settings.require(setting), role).value_or("");
    };
    tls.client_certificate_pem = read(kClientCertificate, "the client certificate for Vault");
    tls.client_key_pem = Secret{read(kClientKey, "the client key for Vault")};
  }
  return tls;
}

}  // namespace

Server::Server(SettingsReader& settings)
    : base_{.headers = {{"X-Vault-Request", "true"}},  // Vault Proxy may insist on it
            .retry = {.transient = is_worth_retrying, .turned_away = has_done_nothing}} {
  const Value address = settings.require(kAddress);
  base_.url = trim_end(address.text, "/");
  base_.tls = read_tls(settings);
  judge_address(address, settings);
  if (const Value name_space = settings.get(kNamespace)) {
    base_.headers.emplace_back("X-Vault-Namespace", fmt::format("{}/", trim(name_space.text, "/")));
  }
}

void Server::judge_address(const Value& address, SettingsReader& settings) {
  const Url url = parse_url(address.text).value_or(Url{});
  base_.allow_plain_http = url.scheme == "http";
  if (!url.user_info.empty() || !url.query.empty() || !url.fragment.empty()) {
    settings.reject(kAddress, address,
                    {.code = Exit::kInvalid,
                     .message = "Vault's address must have no user name, query or fragment",
                     .help = "write it as in https://vault.example.com:8200"});
  } else if (url.scheme == "https" && base_.tls.insecure) {
    settings.warn({.message = "Vault's certificate is not verified, so the credentials can be "
                              "intercepted",
                   .origin = settings.peek(kSkipVerify).origin,
                   .help = "trust the certificate with VAULT_CACERT instead"});
  } else if (url.scheme == "http" && !is_loopback(url)) {
    Diagnostic exposed{.code = Exit::kInvalid,
                       .message = "Vault's address is an http URL, which exposes the credentials",
                       .origin = address.origin,
                       .help = "use https"};
    if (base_.tls.insecure || !settings.has_process_environment()) {  // the pod may set it
      settings.warn(std::move(exposed));
    } else {
      exposed.help += ", or accept that with VAULT_SKIP_VERIFY=true";
      settings.reject(kAddress, address, std::move(exposed));
    }
  }
}

Json Server::send(const Call& call, const Io& io) const {
  Request request = base_;
  request.url += "/v1/" + call.path;
  request.repeatable = call.body.empty();  // a login creates a token, and the engine an account
  if (!call.body.empty()) {
    request.method = "POST";
    request.body = call.body;
    request.headers.emplace_back("Content-Type", "application/json");
  }
  if (!call.token.empty()) {
    request.headers.emplace_back("X-Vault-Token", call.token.reveal());
  }
  const Response response = io.send(request);
  if (response.ok()) {
    return json_reply(service(), response);
  }
  Diagnostic fault = failure_of(response);
  if (fault.provider_code == kPermissionDenied && is_refusal(fault)) {
    fault.message = call.when_denied.message;
    fault.help = call.when_denied.help;
  }
  fail(std::move(fault));
}

CacheKey Server::key() const {
  const TlsOptions& tls = base_.tls;
  return {base_.url,
          encode_form(base_.headers),
          tls.roots_pem,
          tls.server_name,
          tls.insecure ? "unverified" : "",
          tls.client_certificate_pem,
          tls.client_key_pem.reveal()};
}

TimePoint end_of_life(const Json& object, std::string_view key, TimePoint asked_at) {
  const auto life = integer_at(object, key);
  if (!life) {
    fail_nonsense(service(), fmt::format("has no {} that is a number", key));
  }
  return asked_at + from_epoch(*life).time_since_epoch();
}

}  // namespace k8s_auth::vault
