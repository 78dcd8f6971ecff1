#include <fmt/core.h>

#include <algorithm>

#include "k8s_auth/crypto/digest.h"
#include "k8s_auth/crypto/jws.h"
#include "k8s_auth/data/json.h"
#include "k8s_auth/log/log.h"
#include "k8s_auth/oauth/refresh.h"
#include "k8s_auth/os/system.h"
#include "k8s_auth/providers/common/reply.h"
#include "k8s_auth/util/encoding.h"
#include "k8s_auth/util/text.h"
#include "k8s_auth/util/url.h"
#include "providers/aws/credentials/chain.h"
#include "providers/aws/credentials/credentials.h"
#include "providers/aws/settings.h"

namespace k8s_auth::aws {
namespace {

constexpr std::string_view kSignInName = "AWS Sign-In";
constexpr std::int64_t kLongestKeyLife = 24L * 3600;

struct LoginPlan {
  std::string profile;
  std::string file;
  Endpoint endpoint;
  Seconds least_life;

  [[nodiscard]] std::string remedy() const {
    return fmt::format("run `{}`", for_users_shell("aws login --profile " + shell_quote(profile)));
  }

  [[noreturn]] void refuse(Exit code, std::string_view state) const {
    fail({.code = code,
          .message = fmt::format("the sign-in of profile {} {}", profile, state),
          .origin = file,
          .help = remedy()});
  }
};

Json read_login_file(const LoginPlan& plan, const FileAccess& files) {
  if (files.lacks(plan.file)) {
    plan.refuse(Exit::kNeedsPerson, "is missing");
  }
  return parse_object_or_null(files.read_file(plan.file, {.name = "the sign-in of `aws login`"}));
}

// Keys with the end that `expiresAt` states, in the form that `read_keys` takes.
Json stated_keys(const Json& sign_in) {
  Json keys = object_at(sign_in, "accessToken");
  keys["Expiration"] = text_at(keys, "expiresAt");
  return keys;
}

Token kept_keys(const LoginPlan& plan, const Json& sign_in, TimePoint now) {
  try {
    return read_keys(stated_keys(sign_in), {}, now);
  } catch (const Error&) {
    plan.refuse(Exit::kCredentialFile, "is not JSON with keys and expiresAt in accessToken");
  }
}

// RFC 9449: the refresh token works only together with the key that `aws login` made.
Secret dpop_proof(const LoginPlan& plan, const Json& sign_in, const std::string& url,
                  TimePoint now) {
  const auto key = SigningKey::from_pem(Secret{text_at(sign_in, "dpopKey")}.reveal());
  if (!key || key->algorithm() != "ES256") {
    plan.refuse(Exit::kCredentialFile, "has no P-256 key in dpopKey, so it cannot be refreshed");
  }
  return key->sign_jwt(
      {{"typ", "dpop+jwt"}, {"jwk", key->public_jwk()}},
      {{"jti", random_uuid()}, {"htm", "POST"}, {"htu", url}, {"iat", to_epoch(now)}});
}

Request refresh_request(const LoginPlan& plan, const Json& sign_in, TimePoint now) {
  const Secret refresh_token{text_at(sign_in, "refreshToken")};
  if (refresh_token.empty()) {
    plan.refuse(Exit::kNeedsPerson, "has no refresh token");
  }
  const Json body{{"clientId", text_at(sign_in, "clientId")},
                  {"grantType", "refresh_token"},
                  {"refreshToken", refresh_token.reveal()}};
  Request request = json_post(plan.endpoint.url + "/v1/token", to_json_text(body));
  request.headers.emplace_back("DPoP", dpop_proof(plan, sign_in, request.url, now).reveal());
  return plan.endpoint.configured(std::move(request));
}

// The reply's keys, as the file holds them.
Json issued_keys(const Json& reply, TimePoint asked_at) {
  Json keys = object_at(reply, "accessToken");
  if (const auto life = integer_at(reply, "expiresIn")) {
    keys["expiresAt"] =
        format_time(asked_at + Seconds{std::clamp<std::int64_t>(*life, 0, kLongestKeyLife)});
  }
  return keys;
}

Token refresh_keys(const LoginPlan& plan, const Json& earlier, Io& io) {
  const TimePoint asked_at = io.now();
  const auto keys_in = [&](const Json& reply) {
    return read_live_keys(stated_keys({{"accessToken", issued_keys(reply, asked_at)}}),
                          {.name = kSignInName}, asked_at);
  };
  const Io careful = oauth::for_refresh(io, [&](const Json& reply) {
    Json sign_in = earlier;
    if (const Secret rotated{text_at(reply, "refreshToken")}; !rotated.empty()) {
      sign_in["refreshToken"] = rotated.reveal();
    }
    try {
      keys_in(reply);
      sign_in["accessToken"].update(issued_keys(reply, asked_at));
    } catch (const Error&) {
      log::debug("the reply has no usable keys, so only its refresh token is kept");
    }
    save_sign_in(plan.file, earlier, sign_in, io);
  });
  const Response response = careful.send(refresh_request(plan, earlier, asked_at));
  const Service service{kSignInName, known_errors()};
  if (response.ok()) {
    return keys_in(json_reply(service, response));
  }
  ErrorReply said = read_error_reply(response);
  said.correlation_id = response.header("x-amzn-requestid");
  Diagnostic fault = describe_failure(service, response, said);
  if (is_refusal(fault) ? said.code != "INSUFFICIENT_PERMISSIONS"
                        : fault.code == Exit::kNeedsPerson) {
    fault.help = plan.remedy();
  }
  fail(std::move(fault));
}

Token refreshed_keys(const LoginPlan& plan, Io& io) {
  const LockFile lock = lock_for_refresh([&] { return LockFile{plan.file}; }, io.deadline);
  const Json sign_in = read_login_file(plan, FileAccess{io.deadline});
  const Token keys = kept_keys(plan, sign_in, io.now());
  return keys.expires_at > io.now() + plan.least_life ? keys : refresh_keys(plan, sign_in, io);
}

Token live_keys(const LoginPlan& plan, const Token& kept, Io& io) {
  try {
    return kept.expires_at > io.now() + plan.least_life ? kept : refreshed_keys(plan, io);
  } catch (Error& error) {
    if (!is_outage(error.first()) || kept.expires_at <= io.now()) {
      throw;
    }
    error.first().message.insert(0, "using keys that expire soon, as they could not be renewed: ");
    io.warn(error.first());
    return kept;
  }
}

}  // namespace

// The file is the only cache of these keys, so a logout or a new login takes effect at once.
Login login_session(Config& config, const SectionRef& profile, const Region& region) {
  SettingsReader& settings = config.settings();
  const std::string session = config.require(profile, "login_session").text;
  const Value folder = settings.get(kLoginFolder);
  const LoginPlan plan{
      .profile = profile.name,
      .file =
          fmt::format("{}/{}.json", folder ? folder.text : settings.home() + "/.aws/login/cache",
                      to_hex(sha256(session))),
      .endpoint = find_endpoint(config, kSignInApi, region),
      .least_life = least_life(settings)};
  settings.raise_faults();  // they come before a missing sign-in
  const Token kept = kept_keys(plan, read_login_file(plan, settings.files()), {});
  return {
      .method = "login",
      .source = {.identity = {.account = session, .endpoint = printable_url(plan.endpoint.url)},
                 .facts = {{"sign-in", plan.file}, {"keys expire", format_time(kept.expires_at)}},
                 .known_by = KnownBy::kResult,
                 .fetch = [plan, kept](Io& io) { return live_keys(plan, kept, io); }},
      .keeper = {.place = plan.file,
                 .login_command = "aws login --profile " + shell_quote(plan.profile),
                 .logout_command = "aws logout --profile " + shell_quote(plan.profile)}};
}

}  // namespace k8s_auth::aws
