#pragma once

#include <string>
#include <string_view>

#include "k8s_auth/providers/common/federation.h"

// Sources of identity tokens that need no cloud. One notes its settings' faults, and returns a
// login that yields the token. login/identity.cpp lists them.
namespace k8s_auth::identity {

struct Query {
  SettingsReader& settings;
  const Io& io;
  Value choice;          // the value of --identity-from, to which a fault may point
  std::string argument;  // what follows its colon
  std::string audience;
  bool audience_is_chosen = false;  // by the user, and not by the cloud
  std::string_view cloud;           // the one that will take the token
  bool sets_expiry = false;         // the cluster's token will end when this one does
};

Login file(const Query& query);
Login variable(const Query& query);
Login github(const Query& query);
Login azure_pipelines(const Query& query);
Login service_account(const Query& query);

// A CI system's service that issues a token to the running job.
struct JobService {
  std::string_view name;
  Request request;
  std::string audience;     // that the request asks for
  std::string_view member;  // of the reply
  Diagnostic refusal;       // the setting, origin and help to give one
};

// The job's credential decides the subject, so a cache hit need not ask for a token.
Login job_token(JobService service);

}  // namespace k8s_auth::identity
