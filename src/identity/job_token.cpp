#include "k8s_auth/data/json.h"
#include "k8s_auth/identity/sources.h"
#include "k8s_auth/providers/common/reply.h"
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

}  // namespace k8s_auth::identity
