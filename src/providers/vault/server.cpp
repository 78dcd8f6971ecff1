#include "providers/vault/server.h"

#include <fmt/core.h>

#include <algorithm>

#include "k8s_auth/data/json.h"
#include "k8s_auth/http/route.h"
#include "k8s_auth/os/files.h"
#include "k8s_auth/os/paths.h"
#include "k8s_auth/util/text.h"
#include "k8s_auth/util/url.h"
#include "providers/vault/settings.h"

namespace k8s_auth::vault {
namespace {

// `top` itself, which may be a file, and all that lies below it. Links to folders are not followed.
std::vector<std::string> paths_under(const Value& top, SettingsReader& settings) {
  constexpr std::size_t kMostPaths = 5000;
  std::vector<std::string> paths{top.text};
  for (std::size_t next = 0; next < paths.size(); ++next) {
    const std::string path = paths[next];
    if (next > 0 && is_link(path)) {
      continue;
    }
    for (const std::string& name : settings.files().list_folder(path)) {
      paths.push_back(fmt::format("{}/{}", path, name));
    }
    if (paths.size() > kMostPaths) {
      settings.reject(
          kRootsFolder, top,
          {.code = Exit::kInvalid,
           .message = fmt::format("{} passes the limit of {} files", top.text, kMostPaths),
           .help = "name a folder that holds only certificates"});
      return {};
    }
  }
  return paths;
}

std::string read_roots_folder(SettingsReader& settings, const Value& folder) {
  std::vector<std::string> files = paths_under(folder, settings);
  std::ranges::sort(files);  // their text is part of the cache key
  for (std::string& file : files) {
    const std::string text = settings.files().read_if_present(file).value_or("");
    file = contains(text, "-----BEGIN CERTIFICATE-----") ? text : "";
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

Fields read_headers(SettingsReader& settings) {
  const Value given = settings.get(kHeaders);
  if (!given) {
    return {};
  }
  const auto refuse = [&](std::string_view flaw) {
    settings.reject(kHeaders, given,
                    {.code = Exit::kInvalid,
                     .message = fmt::format("{} {}", given.source, flaw),
                     .help = R"(write it as {"Name": "value"}; Vault's own headers come from )"
                             "VAULT_TOKEN and VAULT_NAMESPACE"});
    return Fields{};
  };
  const Json object = parse_object_or_null(given.text);
  if (!object.is_object() || !std::ranges::all_of(object, &Json::is_string)) {
    return refuse("must be a JSON object of strings");
  }
  Fields headers;
  for (const auto& [name, value] : object.items()) {
    const std::string lower = to_lower(name);
    if (lower.starts_with("x-vault-")) {
      return refuse("must not set a header that starts with X-Vault-");
    }
    // Go writes these from the request itself.
    if (!is_one_of(lower, {"host", "content-length", "transfer-encoding", "trailer"})) {
      headers.emplace_back(name, Secret{value.get<std::string>()}.reveal());
    }
  }
  return headers;
}

}  // namespace

Server::Server(SettingsReader& settings)
    : base_{.headers = {{"X-Vault-Request", "true"}},  // Vault Proxy may insist on it
            .retry = {.transient = is_worth_retrying, .turned_away = has_done_nothing}} {
  const Value address = settings.require(kAddress);
  address_ = trim_end(address.text, "/");
  base_.socket_path = socket_in(address_);
  base_.url = base_.socket_path.empty() ? address_ : "http://localhost";
  base_.tls = read_tls(settings);
  judge_address(address, settings);
  for (auto& header : read_headers(settings)) {
    base_.headers.push_back(std::move(header));
    has_own_headers_ = true;
  }
  if (const Value name_space = settings.get(kNamespace)) {
    base_.headers.emplace_back("X-Vault-Namespace", fmt::format("{}/", trim(name_space.text, "/")));
  }
}

void Server::judge_address(const Value& address, SettingsReader& settings) {
  const Url url = parse_url(base_.url).value_or(Url{});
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
  return {base_.url, absolute_path(base_.socket_path),
          // A header may hold a gateway's password.
          std::string{has_own_headers_ ? kHoldsPassword : ""} + encode_form(base_.headers),
          tls.roots_pem, tls.server_name, tls.insecure ? "unverified" : "",
          tls.client_certificate_pem, tls.client_key_pem.reveal()};
}

TimePoint end_of_life(const Json& object, std::string_view key, TimePoint asked_at) {
  const auto life = integer_at(object, key);
  if (!life) {
    fail_nonsense(service(), fmt::format("has no {} that is a number", key));
  }
  return asked_at + from_epoch(*life).time_since_epoch();
}

}  // namespace k8s_auth::vault
