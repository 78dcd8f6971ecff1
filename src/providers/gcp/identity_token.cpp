#include "k8s_auth/providers/gcp/identity_token.h"

#include "k8s_auth/providers/common/reply.h"
#include "k8s_auth/providers/gcp/metadata.h"
#include "k8s_auth/util/text.h"
#include "k8s_auth/util/url.h"

namespace k8s_auth::gcp {
namespace {

constexpr Service kIdTokenService{"Google's metadata server"};

Token ask_id_token(const MetadataServer& server, const std::string& audience, Io& io) {
  if (!server.is_there(io, shows_signs_of_google)) {
    fail({.code = Exit::kMissing,
          .message = "the source gcp found no Google metadata server",
          .help = "it works only on Google Cloud; elsewhere, choose another --identity-from"});
  }
  const Response response =
      server.ask("identity?" + encode_form({{"audience", audience}, {"format", "full"}}), io);
  if (!response.ok()) {
    Diagnostic fault = describe_failure(kIdTokenService, response, read_error_reply(response));
    if (response.status == 403 || (response.status == 404 && !tells_of_maintenance(response))) {
      fault.code = response.status == 403 ? Exit::kRefused : Exit::kUnknownIdentity;
      fault.message = "Google's metadata server gives this pod or VM no ID token";
      fault.help =
          "on GKE, annotate the pod's service account with iam.gke.io/gcp-service-account and give "
          "it roles/iam.workloadIdentityUser on that account; on a VM, attach a service account";
    }
    fail(std::move(fault));
  }
  const IdentityToken token{response.body, ""};
  if (!token.claims) {
    fail_nonsense(kIdTokenService, "is not a JWT");
  }
  return {token.value};
}

}  // namespace

Login identity_token(const identity::Query& query) {
  const MetadataServer server{query.settings};
  return {
      .source = {.name = std::string{kIdTokenService.name},
                 .identity = {.endpoint = printable_url(server.url()), .audience = query.audience},
                 .facts = {{"token from", std::string{kIdTokenService.name}}},
                 .key = machine_key({server.url(), query.audience}),
                 .fetch = [server, audience = query.audience](Io& io) {
                   return ask_id_token(server, audience, io);
                 }}};
}

}  // namespace k8s_auth::gcp
