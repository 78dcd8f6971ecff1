#include <fmt/core.h>

#include <algorithm>

#include "k8s_auth/crypto/digest.h"
#include "k8s_auth/data/json.h"
#include "k8s_auth/oauth/refresh.h"
#include "k8s_auth/os/files.h"
#include "k8s_auth/os/system.h"
#include "k8s_auth/providers/common/reply.h"
#include "k8s_auth/util/text.h"
#include "k8s_auth/util/url.h"
#include "providers/aws/credentials/chain.h"
#include "providers/aws/credentials/credentials.h"
#include "providers/aws/settings.h"

namespace k8s_auth::aws {
namespace {

constexpr std::string_view kSsoName = "IAM Identity Center";
constexpr std::int64_t kLongestSignIn = 366L * 24 * 3600;
constexpr const char* kLineage = "argocdK8sAuthLineage";

struct SsoPlan {
  std::string profile;
  std::string account;
  std::string role;
  std::string sign_in_file;  // where `aws sso login` leaves its token
  Endpoint portal;
  std::optional<Endpoint> oidc;  // a legacy profile cannot refresh
};

std::string sign_in_remedy(const SsoPlan& plan) {
  return fmt::format("run `{}`",
                     for_users_shell("aws sso login --profile " + shell_quote(plan.profile)));
}

[[noreturn]] void need_sign_in(const SsoPlan& plan, std::string_view state) {
  fail({.code = Exit::kNeedsPerson,
        .message = fmt::format("the SSO sign-in of profile {} {}", plan.profile, state),
        .origin = plan.sign_in_file,
        .help = sign_in_remedy(plan)});
}

bool has_lapsed(const Json& sign_in, TimePoint now) {
  return parse_time(text_at(sign_in, "expiresAt")).value_or(now) <= now;
}

// One that is valid, or that can be refreshed.
Json read_sign_in(const SsoPlan& plan, TimePoint now, const FileAccess& files) {
  if (files.lacks(plan.sign_in_file)) {
    need_sign_in(plan, "is missing");
  }
  Json sign_in =
      parse_object_or_null(files.read_file(plan.sign_in_file, {.name = "the SSO sign-in"}));
  if (text_at(sign_in, "accessToken").empty() || !parse_time(text_at(sign_in, "expiresAt"))) {
    fail({.code = Exit::kCredentialFile,
          .message = "the SSO sign-in is not JSON with accessToken and expiresAt",
          .origin = plan.sign_in_file,
          .help = sign_in_remedy(plan)});
  }
  if (has_lapsed(sign_in, now) && (!plan.oidc || text_at(sign_in, "refreshToken").empty())) {
    need_sign_in(plan, "has expired");
  }
  return sign_in;
}

Json call_sso(const SsoPlan& plan, const Request& request, Io& io) {
  const Service service{kSsoName, known_errors()};
  const Response response = io.send(request);
  if (response.ok()) {
    return json_reply(service, response);
  }
  ErrorReply said = read_error_reply(response);
  if (const std::string type = response.header("x-amzn-errortype"); !type.empty()) {
    said.code = type.substr(0, type.find(':'));
  }
  said.correlation_id = response.header("x-amzn-requestid");
  Diagnostic fault = describe_failure(service, response, said);
  if (fault.code == Exit::kNeedsPerson || said.code == "ExpiredTokenException") {
    fault.code = Exit::kNeedsPerson;
    fault.message = fmt::format("the SSO sign-in of profile {} has ended", plan.profile);
    fault.help = sign_in_remedy(plan);
  }
  fail(std::move(fault));
}

std::string token_digest(const Json& sign_in) {
  return to_hex(sha256(text_at(sign_in, "accessToken")));
}

// Nothing in the file names the person, so a sign-in is known by the first access token that we
// saw. Our refreshes hand that on, tied to their own token: one that another program wrote starts
// anew.
std::string sign_in_id(const Json& sign_in) {
  const Json& lineage = member(sign_in, kLineage);
  const std::string current = token_digest(sign_in);
  return text_at(lineage, "current") == current ? text_at(lineage, "first") : current;
}

void take_tokens(const Json& reply, TimePoint asked_at, Json& sign_in) {
  const std::string id = sign_in_id(sign_in);
  if (const Secret token{text_at(reply, "accessToken")}; !token.empty()) {
    const Seconds life{
        std::clamp<std::int64_t>(integer_at(reply, "expiresIn").value_or(0), 0, kLongestSignIn)};
    sign_in["accessToken"] = token.reveal();
    sign_in["expiresAt"] = format_time(asked_at + life);
    sign_in[kLineage] = {{"first", id}, {"current", token_digest(sign_in)}};
  }
  if (const Secret rotated{text_at(reply, "refreshToken")}; !rotated.empty()) {
    sign_in["refreshToken"] = rotated.reveal();
  }
}

Json refreshed_sign_in(const SsoPlan& plan, const Endpoint& oidc, Io& io) {
  const LockFile lock = lock_for_refresh([&] { return LockFile{plan.sign_in_file}; }, io.deadline);
  Json sign_in = read_sign_in(plan, io.now(), FileAccess{io.deadline});
  if (!has_lapsed(sign_in, io.now())) {
    return sign_in;
  }
  const Secret client_secret{text_at(sign_in, "clientSecret")};
  const Secret refresh_token{text_at(sign_in, "refreshToken")};
  const Json body{{"clientId", text_at(sign_in, "clientId")},
                  {"clientSecret", client_secret.reveal()},
                  {"refreshToken", refresh_token.reveal()},
                  {"grantType", "refresh_token"}};
  Io careful = oauth::for_refresh(io, [&, asked_at = io.now()](const Json& reply) {
    const Json earlier = sign_in;
    take_tokens(reply, asked_at, sign_in);
    save_sign_in(plan.sign_in_file, earlier, sign_in, io);
  });
  const Request request = oidc.configured(json_post(oidc.url + "/token", to_json_text(body)));
  required_secret({.name = kSsoName}, call_sso(plan, request, careful), "accessToken");
  return sign_in;
}

Token fetch_sso_keys(const SsoPlan& plan, Io& io) {
  Json sign_in = read_sign_in(plan, io.now(), FileAccess{io.deadline});
  if (plan.oidc && has_lapsed(sign_in, io.now())) {
    sign_in = refreshed_sign_in(plan, *plan.oidc, io);
  }
  const Secret access_token{text_at(sign_in, "accessToken")};
  const Request request{.url = with_query(plan.portal.url + "/federation/credentials",
                                          {{"account_id", plan.account}, {"role_name", plan.role}}),
                        .headers = {{"x-amz-sso_bearer_token", access_token.reveal()}},
                        .repeatable = true};
  Json keys = member(call_sso(plan, plan.portal.configured(request), io), "roleCredentials");
  if (const auto milliseconds = integer_at(keys, "expiration")) {
    keys["expiration"] = format_time(from_epoch(*milliseconds / 1000));
  }
  return read_live_keys(keys, {.name = kSsoName}, io.now());
}

SsoPlan plan_sso(Config& config, const SectionRef& profile) {
  const Value session_name = config.read(profile, "sso_session");
  const SectionRef session =
      session_name ? config.section("sso-session", session_name.text) : profile;
  if (!session.exists()) {
    config.refuse(session_name, "names no section of the config file",
                  fmt::format("add [{}], with sso_region and sso_start_url", session.heading));
  }
  const Value start_url = config.require(session, "sso_start_url");
  const Region region =
      read_region(config, config.require(session, "sso_region", check_region).text);
  SsoPlan plan{
      .profile = profile.name,
      .account = config.require(profile, "sso_account_id").text,
      .role = config.require(profile, "sso_role_name").text,
      .sign_in_file = fmt::format("{}/.aws/sso/cache/{}.json", config.settings().home(),
                                  to_hex(sha1(session_name ? session_name.text : start_url.text))),
      .portal = find_endpoint(config, {"portal.sso", "sso", &kSsoEndpoint}, region)};
  if (session_name) {
    plan.oidc = find_endpoint(config, {"oidc", "sso_oidc", &kSsoOidcEndpoint}, region);
  }
  return plan;
}

}  // namespace

bool has_sso(const SectionRef& profile) {
  return std::ranges::any_of(
      std::array{"sso_session", "sso_start_url", "sso_region", "sso_account_id", "sso_role_name"},
      [&](const char* key) { return profile.has(key); });
}

Login sso(Config& config, const SectionRef& profile, TimePoint now) {
  const SsoPlan plan = plan_sso(config, profile);
  config.settings().raise_faults();  // they come before a missing sign-in
  const Json sign_in = read_sign_in(plan, now, config.settings().files());

  CacheKey key{plan.account, plan.role, sign_in_id(sign_in)};
  plan.portal.extend(key);
  return {.method = "sso",
          .source = {.identity = {.account = plan.account + "/" + plan.role,
                                  .description =
                                      fmt::format("{} in account {}", plan.role, plan.account),
                                  .endpoint = printable_url(plan.portal.url)},
                     .facts = {{"sign-in", plan.sign_in_file},
                               {"expires", text_at(sign_in, "expiresAt")}},
                     .key = std::move(key),
                     .fetch = [plan](Io& io) { return fetch_sso_keys(plan, io); }},
          .costly = true,
          .keeper = {.place = plan.sign_in_file,
                     .login_command = "aws sso login --profile " + shell_quote(plan.profile),
                     .logout_command = "aws sso logout"}};
}

}  // namespace k8s_auth::aws
