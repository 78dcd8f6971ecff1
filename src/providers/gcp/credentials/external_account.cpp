#include <array>

#include "k8s_auth/util/text.h"
#include "providers/gcp/federation.h"
#include "providers/gcp/impersonation.h"

namespace k8s_auth::gcp {
namespace {

struct SubjectSource {
  std::string_view field;  // the one whose presence chooses it
  Source (*read)(const CredentialFields&, const Federation&);
};

// The first match wins: an AWS source has a `url` too.
constexpr auto kSubjectSources = std::to_array<SubjectSource>({
    {"environment_id", aws_source},
    {"file", file_source},
    {"url", url_source},
    {"executable", executable_source},
});

// Any other `environment_id` means nothing to Google's libraries.
bool names_aws(std::string_view environment) {
  return environment.starts_with("aws") && environment != "aws";
}

// With no secret, the id is never sent.
OauthClient read_client(const CredentialFields& fields) {
  Secret secret = fields.secret("client_secret");
  return {secret.empty() ? fields.text("client_id") : fields.id("client_id"), std::move(secret)};
}

Source read_subject_source(const CredentialFields& fields, const Federation& federation) {
  const CredentialFields source = fields.object("credential_source");
  for (const SubjectSource& kind : kSubjectSources) {
    if (source.has(kind.field) && (kind.read != aws_source || names_aws(source.text(kind.field)))) {
      return kind.read(source, federation);
    }
  }
  fields.reject("credential_source",
                source.has("certificate") ? "names an X.509 certificate, which is not supported"
                                          : "names no file, url, executable or AWS environment",
                "write the file with `gcloud iam workload-identity-pools create-cred-config`, for "
                "a file, URL, executable or AWS source");
  return {};
}

}  // namespace

Login external_account(const CredentialFields& fields) {
  Impersonation target{.url = fields.url("service_account_impersonation_url")};
  const auto lifetime =
      fields.object("service_account_impersonation").integer("token_lifetime_seconds");
  if (lifetime.value_or(0) != 0) {
    target.lifetime = Seconds{*lifetime};
  }

  const Federation federation{
      .token_url =
          fields.has("token_url") ? fields.url("token_url") : default_sts_url(fields.settings()),
      .audience = fields.id("audience", Need::kRequired),
      .subject_token_type = fields.id("subject_token_type", Need::kRequired),
      .client = read_client(fields),
      .user_project = fields.id("workforce_pool_user_project"),
      .impersonation_follows = !target.url.empty(),
      .impersonated_account = impersonated_account(target.url)};
  if (!federation.user_project.empty() && !contains(federation.audience, "/workforcePools/")) {
    fields.reject("workforce_pool_user_project", "is set, but `audience` is not a workforce pool",
                  "remove it");
  }

  Source source = read_subject_source(fields, federation);
  if (source.identity.text().empty()) {
    source.identity.description = federation.audience;
  }
  Login login = federate({.source = std::move(source)}, pool_exchanger(federation));
  if (!target.url.empty()) {
    login.hops.push_back(impersonation(target, login.identity().text()));
  }
  return login;
}

}  // namespace k8s_auth::gcp
