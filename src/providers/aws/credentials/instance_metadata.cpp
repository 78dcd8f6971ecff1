#include <fmt/core.h>

#include "k8s_auth/data/json.h"
#include "k8s_auth/providers/common/reply.h"
#include "k8s_auth/util/text.h"
#include "k8s_auth/util/url.h"
#include "providers/aws/credentials/chain.h"
#include "providers/aws/credentials/credentials.h"
#include "providers/aws/settings.h"

namespace k8s_auth::aws {
namespace {

constexpr Service kMetadataService{.name = "the instance metadata service"};
constexpr std::string_view kRolesPath = "/latest/meta-data/iam/security-credentials/";
constexpr int kHttpUnauthorized = 401;

// Off EC2 nothing answers at all, and the two probes together must end within 2 s.
constexpr Milliseconds kTokenProbeLimit{1100};
constexpr Milliseconds kRolesProbeLimit{700};

// For a service that is there and has sent no token: it is slow, or a hop limit drops its reply.
constexpr Milliseconds kSlowTokenLimit{3000};
constexpr Milliseconds kCallLimit{5000};

// kube2iam and kiam answer 404 until they have learnt of a new pod. EC2's own 404 is a web page,
// and means that the instance has no role.
bool may_learn_of_pod(const Response& reply) {
  return is_transient(reply) || (reply.status == 404 && !trim(reply.body).starts_with('<') &&
                                 reply.header("server") != "EC2ws");
}

struct MetadataPlan {
  std::string url;
  bool allow_v1 = true;
  std::optional<Diagnostic> no_source;
};

// One conversation with the service.
class MetadataSession {
 public:
  MetadataSession(const MetadataPlan& plan, Io& io) : plan_(&plan), io_(&io) {}

  Token fetch_keys() {
    const std::string role = role_name();
    const Json reply = json_reply(kMetadataService, get(role));
    if (const std::string code = text_at(reply, "Code"); !equals_ignoring_case(code, "Success")) {
      const bool is_verdict = contains(code, "Unauthorized") || contains(code, "NotFound");
      fail({.code = is_verdict ? Exit::kRefused : Exit::kProviderDown,
            .message = "the instance metadata service has no credentials for the instance's role",
            .provider_code = code,
            .reply = text_at(reply, "Message"),
            .help = "check that the role exists and trusts ec2.amazonaws.com"});
    }
    Token keys = read_keys_with_grace(
        reply, {.name = kMetadataService.name, .token_name = "Token", .always_temporary = false},
        *io_);
    keys.identity = "instance role " + role;
    return keys;
  }

 private:
  // With a `limit`, there is one attempt. With none, temporary failures are retried.
  Response send(std::string method, std::string_view path, Fields headers,
                std::optional<Milliseconds> limit) {
    Request request =
        local_request(std::move(method), plan_->url + std::string{path}, std::move(headers));
    request.retry.attempt_limit = kCallLimit;
    request.retry.may_be_absent = may_be_absent();
    if (limit) {
      request.retry.attempts = 1;
    }
    // With no token, a 404 may come from another cloud's service.
    if (request.method == "GET" && (!token_.empty() || !plan_->no_source)) {
      request.retry.transient = may_learn_of_pod;
    }
    Response reply = io_->transport(request, limit ? io_->deadline.within(*limit) : io_->deadline);
    answered_ = true;
    return reply;
  }

  [[nodiscard]] bool may_be_absent() const { return plan_->no_source && !answered_; }
  [[nodiscard]] bool token_timed_out() const {
    return token_failure_ && token_failure_->own_deadline;
  }

  [[nodiscard]] bool is_silence(const Error& error) const {
    return error.code() == Exit::kNetwork && !io_->deadline.passed();
  }

  // Leaves the token empty where IMDSv1 may still work, or another try may.
  void ask_for_token(std::optional<Milliseconds> limit) {
    token_ = {};
    token_failure_.reset();
    try {
      const Response reply = send("PUT", "/latest/api/token",
                                  {{"X-aws-ec2-metadata-token-ttl-seconds", "300"}}, limit);
      if (reply.ok() && is_made_of(trim(reply.body), "+/=-_.")) {
        token_ = Secret{std::string{trim(reply.body)}};
      } else if (reply.status == 400 || (!limit && (is_transient(reply) || !plan_->allow_v1))) {
        refused(reply);
      }
    } catch (const Error& error) {
      if (!is_silence(error)) {
        throw;
      }
      token_failure_ = error.faults().front();
    }
  }

  Response ask(std::string_view role, std::optional<Milliseconds> limit = std::nullopt) {
    Fields headers;
    if (!token_.empty()) {
      headers.emplace_back("X-aws-ec2-metadata-token", token_.reveal());
    }
    return send("GET", std::string{kRolesPath}.append(role), std::move(headers), limit);
  }

  Response get(std::string_view role) {
    Response reply = ask(role);
    if (reply.status != kHttpUnauthorized) {
      return reply;
    }
    ask_for_token(token_timed_out() ? std::optional{kSlowTokenLimit} : std::nullopt);
    return token_.empty() ? reply : ask(role);
  }

  Response list_roles() {
    try {
      ask_for_token(kTokenProbeLimit);
      const bool is_silent = may_be_absent() && token_timed_out();
      if (token_.empty() && !plan_->allow_v1) {
        if (!is_silent) {
          ask_for_token(std::nullopt);
        }
        if (token_failure_) {
          fail(*token_failure_);
        }
      } else if (is_silent) {
        ask("", kRolesProbeLimit);  // any reply shows that the service is worth waiting for
      }
      return get("");
    } catch (const Error& error) {
      if (may_be_absent() && is_silence(error)) {
        no_role("did not answer");
      }
      throw;
    }
  }

  std::string role_name() {
    const Response reply = list_roles();
    if (reply.status == kHttpUnauthorized && token_failure_) {
      // A hop limit drops the reply; it does not break the connection.
      if (!token_timed_out()) {
        fail(*token_failure_);
      }
      no_role("demands IMDSv2 and sent no token, as when a hop limit of 1 keeps pods out");
    }
    if ((reply.status == 404 && !tells_of_maintenance(reply)) ||
        (reply.ok() && trim(reply.body).empty())) {
      no_role("says that the instance has no role");
    }
    const std::string_view role = trim(split(trim(reply.body), '\n').front());
    if (!reply.ok() || !is_made_of(role, "_+=,.@-/:")) {
      refused(reply);
    }
    return std::string{role};
  }

  // Other clouds have a service of their own at this address, which knows none of these paths.
  [[noreturn]] void refused(const Response& reply) const {
    if (reply.ok()) {
      fail_nonsense(kMetadataService, "is neither a token nor a role's name");
    }
    const Diagnostic fault = describe_failure(kMetadataService, reply, read_error_reply(reply));
    if (plan_->no_source && reply.status / 100 == 4 && !is_transient(reply) &&
        !tells_of_maintenance(reply)) {
      no_role(fmt::format("answered with status {}", reply.status));
    }
    fail(fault);
  }

  [[noreturn]] void no_role(std::string_view outcome) const {
    Diagnostic fault = plan_->no_source.value_or(
        Diagnostic{.code = Exit::kMissing,
                   .message = "there is no instance role to take credentials from",
                   .help = "attach an instance profile; pods need a metadata hop limit of 2"});
    fault.notes.push_back(
        fmt::format("{} at {} {}", kMetadataService.name, printable_url(plan_->url), outcome));
    fail(std::move(fault));
  }

  const MetadataPlan* plan_;
  Io* io_;
  Secret token_;
  std::optional<Diagnostic> token_failure_;
  bool answered_ = false;  // some request got a reply
};

std::string metadata_url(Config& config) {
  if (const Value url = config.get(kMetadataEndpoint, "ec2_metadata_service_endpoint")) {
    // The SDK drops a path, such as /latest.
    const std::size_t host = url.text.find("//");
    return url.text.substr(0, url.text.find_first_of("/?#", host + 2));
  }
  const Value version = config.get(kMetadataIpVersion, "ec2_metadata_service_endpoint_mode");
  return equals_ignoring_case(version.text, "IPv6") ? "http://[fd00:ec2::254]"
                                                    : "http://169.254.169.254";
}

}  // namespace

Login instance_metadata(Config& config, const std::optional<Diagnostic>& no_source) {
  if (config.is_on(kMetadataDisabled)) {
    Diagnostic fault = no_source.value_or(Diagnostic{
        .code = Exit::kMissing, .message = "the profile's credential_source is switched off"});
    fault.notes.emplace_back("AWS_EC2_METADATA_DISABLED rules out the instance metadata service");
    config.refuse(std::move(fault));
  }
  const MetadataPlan plan{
      .url = metadata_url(config),
      .allow_v1 = !config.is_on(kMetadataV1Disabled, "ec2_metadata_v1_disabled"),
      .no_source = no_source};
  return {.method = "instance",
          .source = {.identity = {.endpoint = printable_url(plan.url)},
                     .facts = {{"chosen as", no_source ? "the last resort" : "credential_source"}},
                     .key = machine_key({plan.url}),
                     .fetch = [plan](Io& io) {
                       return MetadataSession{plan, io}.fetch_keys();
                     }}};
}

}  // namespace k8s_auth::aws
