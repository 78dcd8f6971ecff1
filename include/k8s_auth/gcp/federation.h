#pragma once

#include <functional>
#include <optional>
#include <string>

#include "k8s_auth/gcp/credential_fields.h"
#include "k8s_auth/gcp/services.h"
#include "k8s_auth/provider/federated_token.h"

// Workload and workforce identity federation: another issuer's word, traded for a Google token.
namespace k8s_auth::gcp {

struct Federation {
  std::string token_url;
  std::string audience;
  std::string subject_token_type;
  OauthClient client;
  std::string user_project;  // a workforce pool's
  bool impersonation_follows = false;
  std::string impersonated_account;
};

Token exchange_subject_token(const Federation& federation, const std::string& subject_token,
                             Io& io);

// The part of the login that no source of subject tokens changes.
Login federation_login(const Federation& federation);

// The login with a token in hand, and with one that must be fetched to learn whose it is.
Login federate(const Federation& federation, const FederatedToken& token, TimePoint now);
Login federate_later(const Federation& federation, std::function<FederatedToken(Io&)> fetch);

// The token service's URL, where no file names it.
std::string default_sts_url(Settings& settings);

// From --workload-identity-provider and --federated-token-file.
Login federation_from_flags(Settings& settings, TimePoint now);

// How a file or a reply holds its subject token.
class SubjectFormat {
 public:
  explicit SubjectFormat(const CredentialFields& source);

  // Throws `failure` when there is none. `what` names `content` in the message.
  [[nodiscard]] std::string extract(std::string content, const std::string& what,
                                    Exit failure) const;

 private:
  std::string json_field_;  // empty: the whole text is the token
};

// One for each kind of `credential_source`.
Login aws_source(const CredentialFields& source, const Federation& federation, TimePoint now);
Login file_source(const CredentialFields& source, const Federation& federation, TimePoint now);
Login url_source(const CredentialFields& source, const Federation& federation, TimePoint now);
Login executable_source(const CredentialFields& source, const Federation& federation,
                        TimePoint now);

}  // namespace k8s_auth::gcp
