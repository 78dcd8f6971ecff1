#include "k8s_auth/identity/sources.h"

#include "k8s_auth/data/json.h"
#include "k8s_auth/identity/settings.h"
#include "k8s_auth/providers/common/reply.h"
#include "k8s_auth/util/text.h"
#include "k8s_auth/util/url.h"

namespace k8s_auth::identity {
namespace {

Token ask_job_service(const JobService& job, const Io& io) {
  const Service service{job.name, {}};
  const Response response = io.send(job.request);
  try {
    return {required_secret(service, json_reply(service, response), job.member)};
  } catch (Error& error) {
    if (Diagnostic& fault = error.first(); fault.code != Exit::kProviderDown) {
      fault.setting = job.refusal.setting;
      fault.origin = job.refusal.origin;
      fault.help = job.refusal.help;
    }
    throw;
  }
}

}  // namespace

Login file(const Query& query) {
  const Value path{.text = query.argument, .origin = query.choice.origin};
  const auto token = read_identity_token(query.settings, kFrom, path);
  if (Diagnostic* fault = query.settings.fault_of(kFrom);
      fault != nullptr && query.settings.files().lacks(path.text)) {
    fault->help =
        "check the path; under Argo CD, project the token into both the application controller "
        "and the server";
  }
  return {.source = source_of(token, query.io.now())};
}

Login variable(const Query& query) {
  if (!check_variable_name(query.argument).empty()) {
    query.settings.reject(kFrom, query.choice,
                          {.code = Exit::kInvalid,
                           .message = "what follows env: is not a variable's name",
                           .help = "give the name alone, with no $, as in env:ID_TOKEN"});
    return {};
  }
  const Setting holder{.variables = {query.argument},
                       .kind = Kind::kSecret,
                       .remedy =
                           "have the job put its token there; in GitLab, list the name under "
                           "id_tokens"};
  const Value token = query.settings.require(holder);
  Login login{.source = source_of(IdentityToken{token.text, query.argument}, query.io.now())};
  login.source.is_from_settings = true;
  return login;
}

Login job_token(JobService service) {
  service.request.repeatable = true;
  Source source{
      .name = std::string{service.name},
      .identity = {.endpoint = printable_url(service.request.url), .audience = service.audience},
      .facts = {{"token from", std::string{service.name}}},
      .key = {service.request.url, encode_form(service.request.headers)}};
  source.fetch = [job = std::move(service)](Io& io) { return ask_job_service(job, io); };
  return {.source = std::move(source)};
}

Login github(const Query& query) {
  const Value url = query.settings.require(kGitHubUrl);
  const Value credential = query.settings.require(kGitHubToken);
  return job_token(
      {.name = "GitHub's token service",
       .request = {.url = with_query(url.text, {{"audience", query.audience}}),
                   .headers = {{"Authorization", "bearer " + std::string{trim(credential.text)}},
                               {"Accept", "application/json; api-version=2.0"},
                               {"Content-Type", "application/json"}}},
       .audience = query.audience,
       .member = "value",
       .refusal = {.setting = std::string{kGitHubToken.name()},
                   .origin = credential.origin,
                   .help = "give the job the permission id-token: write, and use its variables "
                           "only while it runs"}});
}

Login azure_pipelines(const Query& query) {
  SettingsReader& settings = query.settings;
  const bool from_task = !settings.peek(kServiceConnection) && settings.peek(kTaskConnection);
  const Value connection = settings.require(from_task ? kTaskConnection : kServiceConnection);
  const Value credential = settings.require(kPipelinesToken);
  const Request request{
      .method = "POST",
      .url = with_query(settings.require(kPipelinesUrl).text,
                        {{"api-version", "7.1"}, {"serviceConnectionId", connection.text}}),
      .headers = {{"Authorization", "Bearer " + std::string{trim(credential.text)}},
                  {"Content-Type", "application/json"},
                  {"X-TFS-FedAuthRedirect", "Suppress"}}};  // an error, and not a sign-in page
  return job_token({.name = "Azure DevOps",
                    .request = request,
                    .member = "oidcToken",
                    .refusal = {.setting = std::string{kPipelinesToken.name()},
                                .origin = credential.origin,
                                .help = "check the service connection's id, that the pipeline may "
                                        "use it, and that SYSTEM_ACCESSTOKEN is "
                                        "$(System.AccessToken)"}});
}

}  // namespace k8s_auth::identity
