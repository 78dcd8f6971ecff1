#include <fmt/core.h>

#include "k8s_auth/crypto/jwt.h"
#include "k8s_auth/data/json.h"
#include "k8s_auth/os/files.h"
#include "k8s_auth/providers/common/reply.h"
#include "k8s_auth/util/text.h"
#include "k8s_auth/util/url.h"
#include "providers/azure/dialects.h"
#include "providers/azure/entra.h"
#include "providers/azure/logins/methods.h"
#include "providers/azure/settings.h"

namespace k8s_auth::azure {
namespace {

constexpr Service kArcAgent{"the Arc agent", {}};
constexpr std::size_t kArcKeyLimit = 4096;

// Whoever answers chooses a file for us to send back, so only the agent's own will do.
std::string challenged_path(const Response& response) {
  constexpr std::string_view kPrefix = "Basic realm=";
  const std::string challenge = response.header("www-authenticate");
  if (!challenge.starts_with(kPrefix)) {
    fail_nonsense(kArcAgent, "names no key file");
  }
  std::string path = challenge.substr(kPrefix.size());
  // A path that holds more than the folder and a name could lead elsewhere.
  if (path != in_folder(arc_key_folder(), base_name(path)) || !path.ends_with(".key")) {
    fail_nonsense(kArcAgent, "names a file that is not a .key in " + arc_key_folder());
  }
  return path;
}

Secret read_arc_key(const std::string& path, const Deadline& deadline) {
  return with_help(Exit::kCredentialFile, "run as root, or as a member of the group himds", [&] {
    return Secret{read_file(path, {.name = "the Arc agent's key file"}, deadline)};
  });
}

// Arc's agent answers 401 and names a file that only its group can read. This sends `request`, and
// then sends it again with that file's content.
Response send_to_arc(Request request, Io& io) {
  Response challenge = io.send(request);
  if (challenge.status != 401) {
    return challenge;
  }
  const Secret key = read_arc_key(challenged_path(challenge), io.deadline);
  if (key.reveal().size() > kArcKeyLimit) {
    fail_nonsense(kArcAgent, "names a key file of more than 4096 bytes");
  }
  request.headers.emplace_back("Authorization", "Basic " + key.reveal());
  return io.send(request);
}

// Something on an Azure host that hands out its identities' tokens.
struct HostService {
  std::string_view name;
  const Setting* endpoint = nullptr;
  std::string_view path;
  std::string_view api_version;  // empty: the resource is posted as a form

  // With no secret, the header is `Metadata: true`.
  const Setting* secret = nullptr;
  std::string_view secret_header;

  // Empty where an identity cannot be chosen that way.
  std::string_view client_id_field;
  std::string_view resource_id_field;
};

constexpr HostService kServiceFabric{.name = "Service Fabric",
                                     .endpoint = &kIdentityEndpoint,
                                     .api_version = "2019-07-01-preview",
                                     .secret = &kIdentityHeader,
                                     .secret_header = "Secret"};
constexpr HostService kAppService{.name = "App Service",
                                  .endpoint = &kIdentityEndpoint,
                                  .api_version = "2019-08-01",
                                  .secret = &kIdentityHeader,
                                  .secret_header = "X-IDENTITY-HEADER",
                                  .client_id_field = "client_id",
                                  .resource_id_field = "mi_res_id"};
constexpr HostService kMachineLearning{.name = "Azure ML",
                                       .endpoint = &kMsiEndpoint,
                                       .api_version = "2017-09-01",
                                       .secret = &kMsiSecret,
                                       .secret_header = "secret",
                                       .client_id_field = "clientid"};
constexpr HostService kCloudShell{.name = "Cloud Shell", .endpoint = &kMsiEndpoint};
constexpr HostService kArc{.name = "the Arc agent",
                           .endpoint = &kIdentityEndpoint,
                           .api_version = "2020-06-01",
                           .client_id_field = "client_id",
                           .resource_id_field = "msi_res_id"};
constexpr HostService kImds{.name = "the instance metadata service",
                            .endpoint = &kImdsHost,
                            .path = "/metadata/identity/oauth2/token",
                            .api_version = "2018-02-01",
                            .client_id_field = "client_id",
                            .resource_id_field = "msi_res_id"};

const HostService& detect_source(const Settings& settings) {
  const bool has_endpoint = static_cast<bool>(settings.peek(kIdentityEndpoint));
  if (has_endpoint && settings.peek(kIdentityHeader)) {
    return settings.peek(kIdentityThumbprint) ? kServiceFabric : kAppService;
  }
  if (settings.peek(kMsiEndpoint)) {
    return settings.peek(kMsiSecret) ? kMachineLearning : kCloudShell;
  }
  const bool is_arc =
      (has_endpoint && settings.peek(kArcMarker)) || status_of(arc_agent_program()).is_regular();
  return is_arc ? kArc : kImds;
}

// A user-assigned identity, or nothing for the host's own.
struct AssignedIdentity {
  Sourced id;
  std::string field;
};

AssignedIdentity read_assigned_identity(SettingsReader& settings, const HostService& source,
                                        const Sourced& id) {
  AssignedIdentity identity{id, std::string{source.client_id_field}};
  if (!identity.id) {
    identity = {read_sourced(settings, kIdentityResourceId), std::string{source.resource_id_field}};
  }
  if (!identity.id && &source == &kMachineLearning) {
    identity = {read_sourced(settings, kDefaultIdentity), std::string{source.client_id_field}};
  }
  if (identity.id && identity.field.empty()) {
    settings.reject(*identity.id.setting, identity.id.value,
                    {.code = Exit::kInvalid,
                     .message = fmt::format("{} cannot choose an identity by {}", source.name,
                                            identity.id.value.source),
                     .help = "unset it to use the identity that the host is set up with"});
  }
  return identity;
}

// 404 and 410 last while the service starts or an identity is being assigned.
bool is_transient_at_imds(const Response& response) {
  return response.status == 404 || response.status == 410 || response.status == 429 ||
         response.status >= 500;
}

Request identity_request(SettingsReader& settings, const HostService& source, Fields fields) {
  std::string url = settings.get(*source.endpoint).text;
  if (!source.path.empty()) {
    url = fmt::format("{}{}", trim_end(url, "/"), source.path);
  }
  Request request = local_request("GET", url, {{"Metadata", "true"}});
  if (source.secret != nullptr) {
    request.headers = {
        {std::string{source.secret_header}, std::string{trim(settings.get(*source.secret).text)}}};
  }
  if (source.api_version.empty()) {
    request.method = "POST";
    request.headers.emplace_back("Content-Type", "application/x-www-form-urlencoded");
    request.body = encode_form(fields);
    return request;
  }
  fields.emplace(fields.begin(), "api-version", source.api_version);
  request.url = with_query(url, fields);
  if (&source == &kServiceFabric) {
    request.tls.pinned_sha1 = settings.get(kIdentityThumbprint).text;
  } else if (&source == &kImds) {
    request.retry = {.transient = is_transient_at_imds, .connect_limit = Seconds{2}};
  }
  return request;
}

Response ask_source(const HostService& source, const Request& request, Io& io) {
  constexpr std::string_view kOffAzure =
      "a managed identity works only on an Azure host; in a pod, use workloadidentity or "
      "--identity-from service-account:NAME";
  const auto ask = [&] { return &source == &kArc ? send_to_arc(request, io) : io.send(request); };
  return &source == &kImds ? with_help(Exit::kNetwork, kOffAzure, ask) : ask();
}

Json identity_reply(const Service& service, const AssignedIdentity& identity,
                    const Response& response) {
  try {
    return json_reply(service, response);
  } catch (Error& error) {
    Diagnostic& fault = error.first();
    if (response.status == 400 && fault.code != Exit::kProviderDown &&
        !fault.provider_code.starts_with("AADSTS")) {
      fault.code = Exit::kUnknownIdentity;
      fault.message = fmt::format("{} has no such identity for this host", service.name);
      fault.help = identity.id ? "assign the identity to this host, and check its id"
                               : "assign an identity to this host; if it has several, set the "
                                 "client id of one";
      if (identity.id) {
        identity.id.blame(fault);
      }
    }
    throw;
  }
}

Token fetch_identity_token(const HostService& source, const Request& request,
                           const AssignedIdentity& identity, Io& io) {
  const Response response = ask_source(source, request, io);
  // A host passes Entra's refusals on as a 400. Its 404 is its own, whatever that quotes.
  const Service service{source.name, response.status == 404 ? Catalogue{} : entra_errors(),
                        read_entra_error};
  Json reply = identity_reply(service, identity, response);
  // Older hosts give `expires_on` as a date in a local form. The token itself says the same.
  if (reply.contains("expires_on") && !time_at(reply, "expires_on")) {
    io.warn({.message = fmt::format(
                 "the expires_on of {} is unreadable, so the token's own expiry is used",
                 source.name)});
    reply["expires_on"] = member(jwt_payload(text_at(reply, "access_token")), "exp");
  }
  Token token = oauth_token(service, reply, response.asked_at);
  // An older agent ignores the choice, and answers with the machine's own identity.
  if (&source == &kArc && identity.id &&
      !equals_ignoring_case(text_at(reply, identity.field), identity.id.text())) {
    Diagnostic fault{.code = Exit::kUnknownIdentity,
                     .message = "the Arc agent did not confirm the identity that was asked for",
                     .help = "unset it to use the machine's own identity, or update the agent"};
    identity.id.blame(fault);
    fail(std::move(fault));
  }
  // The host caches tokens too, and `expires_in` may count from when it got this one.
  if (const auto end = time_at(reply, "expires_on"); end && *end > response.asked_at) {
    token.expires_at = std::min(token.expires_at, *end);
  }
  if (!identity.id) {
    token.identity = account_of(token.bearer().reveal());
  }
  return token;
}

}  // namespace

Source host_identity(SettingsReader& settings, const Sourced& id, const std::string& resource) {
  const HostService& source = detect_source(settings);
  const AssignedIdentity identity = read_assigned_identity(settings, source, id);
  Fields fields{{"resource", resource}};
  if (identity.id) {
    fields.emplace_back(identity.field, identity.id.text());
  }
  const Request request = identity_request(settings, source, std::move(fields));
  return {.name = std::string{source.name},
          .identity = {.account = identity.id.text(),
                       .description = identity.id ? "" : "the system-assigned identity",
                       .endpoint = printable_url(request.url),
                       .audience = resource},
          .facts = {{"token from", std::string{source.name}}},
          .key = machine_key(
              {request.url, request.body, encode_form(request.headers), request.tls.pinned_sha1}),
          .fetch = [&source, request, identity](Io& io) {
            return fetch_identity_token(source, request, identity, io);
          }};
}

Login managed_identity(const Inputs& inputs) {
  const Sourced id = read_client_id(inputs);
  return {.source = host_identity(inputs.settings, id, read_resource(inputs.settings).text())};
}

}  // namespace k8s_auth::azure
