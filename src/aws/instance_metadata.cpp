#include <fmt/core.h>

#include "k8s_auth/aws/credentials.h"
#include "k8s_auth/aws/settings.h"
#include "k8s_auth/aws/sources.h"
#include "k8s_auth/base/json.h"
#include "k8s_auth/base/text.h"
#include "k8s_auth/provider/reply.h"

namespace k8s_auth::aws {
namespace {

constexpr Service kMetadataService{.name = "the instance metadata service"};
constexpr std::string_view kRolesPath = "/latest/meta-data/iam/security-credentials/";
constexpr int kUnauthorized = 401;

// Off EC2 nothing answers at all, and two such waits must end within 2 s.
constexpr Milliseconds kProbeLimit{800};
constexpr Milliseconds kCallLimit{5000};

// While IAM is down, an instance's keys are honoured past their stated expiry.
constexpr Seconds kOutageGrace{300};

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
    const Json reply = json_reply(kMetadataService, get(percent_encode(role), kCallLimit));
    if (const std::string code = text_at(reply, "Code"); !equals_ignoring_case(code, "Success")) {
      fail({.code = code.empty() ? Exit::kProviderDown : Exit::kRefused,
            .message = "the instance metadata service has no credentials for the instance's role",
            .provider_code = code,
            .reply = text_at(reply, "Message"),
            .help = "check that the role exists and trusts ec2.amazonaws.com"});
    }
    Token keys = read_keys(reply, {.name = kMetadataService.name}, io_->now());
    if (keys.expires_at <= io_->now()) {
      io_->warn({.message = fmt::format("the instance's credentials expired at {}; trying them",
                                        format_time(keys.expires_at))});
      keys.expires_at = io_->now() + kOutageGrace;
    }
    keys.identity = "instance role " + role;
    return keys;
  }

 private:
  [[nodiscard]] Response send(std::string method, std::string_view path, Fields headers,
                              Milliseconds limit) const {
    Request request =
        local_request(std::move(method), plan_->url + std::string{path}, std::move(headers));
    request.retry.attempts = 3;
    request.retry.first_pause = Milliseconds{50};
    return io_->transport(request, io_->deadline.within(limit));
  }

  [[nodiscard]] bool is_silence(const Error& error) const {
    return error.code() == Exit::kNetwork && !io_->deadline.passed();
  }

  // Leaves the token empty where IMDSv1 may still work.
  void open() {
    token_ = {};
    try {
      const Response reply = send("PUT", "/latest/api/token",
                                  {{"X-aws-ec2-metadata-token-ttl-seconds", "300"}}, kProbeLimit);
      answered_ = true;
      if (reply.ok() && is_made_of(trim(reply.body), "+/=-_.")) {
        token_ = Secret{std::string{trim(reply.body)}};
      } else if (reply.status == 400 || !plan_->allow_v1) {
        refused(reply);
      }
    } catch (const Error& error) {
      if (!is_silence(error) || !plan_->allow_v1) {
        throw;
      }
      token_failure_ = error.faults().front();
    }
  }

  Response get(std::string_view role, Milliseconds limit) {
    const auto ask = [&] {
      Fields headers;
      if (!token_.empty()) {
        headers.emplace_back("X-aws-ec2-metadata-token", token_.reveal());
      }
      return send("GET", std::string{kRolesPath}.append(role), std::move(headers), limit);
    };
    Response reply = ask();
    if (reply.status != kUnauthorized) {
      return reply;
    }
    open();
    return token_.empty() ? reply : ask();
  }

  Response list_roles() {
    try {
      open();
      return get("", answered_ || !plan_->no_source ? kCallLimit : kProbeLimit);
    } catch (const Error& error) {
      if (plan_->no_source && !answered_ && is_silence(error)) {
        no_role("did not answer");
      }
      throw;
    }
  }

  std::string role_name() {
    const Response reply = list_roles();
    if (reply.status == kUnauthorized && !answered_) {
      // A hop limit drops the reply; it does not break the connection.
      if (!token_failure_.own_deadline) {
        fail(token_failure_);
      }
      no_role("demands IMDSv2 and sent no token, as when a hop limit of 1 keeps pods out");
    }
    if (reply.status == 404 || (reply.ok() && trim(reply.body).empty())) {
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
    const Diagnostic fault = describe_failure(kMetadataService, reply, read_complaint(reply));
    if (plan_->no_source && reply.status / 100 == 4 && !is_transient(reply)) {
      no_role(fmt::format("answered with status {}", reply.status));
    }
    fail(fault);
  }

  [[noreturn]] void no_role(std::string_view finding) const {
    Diagnostic fault = plan_->no_source.value_or(
        Diagnostic{.code = Exit::kMissing,
                   .message = "there is no instance role to take credentials from",
                   .help = "attach an instance profile; pods need a metadata hop limit of 2"});
    fault.notes.push_back(
        fmt::format("{} at {} {}", kMetadataService.name, printable_url(plan_->url), finding));
    fail(std::move(fault));
  }

  const MetadataPlan* plan_;
  Io* io_;
  Secret token_;
  Diagnostic token_failure_;
  bool answered_ = false;  // a request for a token got some reply
};

std::string metadata_url(Config& config) {
  if (const Value url = config.get(kMetadataEndpoint, "ec2_metadata_service_endpoint")) {
    return std::string{trim_end(url.text, "/")};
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
  CacheKey key = machine_key();
  key.push_back(plan.url);
  // Where no file may be opened, the chain ends here only because its other sources are unseen.
  return {.method = config.settings().may_open_files() ? "instance" : "credential chain",
          .endpoint = plan.url,
          .endpoint_is_local = true,
          .cache_key = std::move(key),
          .exchange = [plan](Io& io) {
            return MetadataSession{plan, io}.fetch_keys();
          }};
}

}  // namespace k8s_auth::aws
