#include <fmt/core.h>

#include "k8s_auth/settings/placeholder.h"
#include "k8s_auth/util/text.h"
#include "providers/aws/credentials/chain.h"
#include "providers/aws/credentials/credentials.h"
#include "providers/aws/settings.h"

namespace k8s_auth::aws {
namespace {

void inspect_secret(const Value& secret, Source& source) {
  if (const auto placeholder = find_placeholder(secret.text)) {
    source.hints.push_back(
        {.severity = Severity::kWarning,
         .message = fmt::format("{} looks like {}", secret.source, placeholder->description),
         .origin = secret.origin,
         .help = std::string{placeholder->remedy}});
  } else if (secret.text.find_first_of(kWhitespace) != std::string::npos) {
    source.hints.push_back(
        {.severity = Severity::kWarning,
         .message = secret.source + " holds a space or a line break",
         .origin = secret.origin,
         .help = "store it again without that character, as `printf %s` or `echo -n` does"});
  }
}

Login static_keys(const Value& id, const Value& secret, const Value& session_token) {
  const sigv4::Keys keys{id.text, Secret{secret.text}, Secret{session_token.text}};
  Source source{.identity = {.account = id.text},
                .facts = {{"access key", fmt::format("{}, from {}", id.text, id.origin)}},
                .known_by = KnownBy::kResult,
                .fetch = [keys](Io& io) {
                  return Token{keys, io.now() + kUnstatedLife};
                }};
  inspect_secret(secret, source);
  inspect_secret(session_token, source);
  if (id.text.starts_with("ASIA") && !session_token) {
    source.hints.push_back({.severity = Severity::kWarning,
                            .message = "the access key is a temporary one, with no session token",
                            .origin = id.origin,
                            .help = "supply the session token that was issued with it"});
  } else if (id.text.starts_with("AKIA") && session_token) {
    source.hints.push_back({.severity = Severity::kWarning,
                            .message = "the access key is a long-term one, with a session token",
                            .origin = session_token.origin,
                            .help = "remove the session token, which belongs to another key"});
  }
  return {.method = "keys", .source = std::move(source)};
}

}  // namespace

std::optional<Login> keys_from_variables(SettingsReader& settings) {
  const Value id = settings.peek(kAccessKeyId);
  const Value secret = settings.peek(kSecretAccessKey);
  if (id && secret) {
    const Value checked_id = settings.get(kAccessKeyId);
    const Value checked_secret = settings.get(kSecretAccessKey);
    Login login = static_keys(checked_id, checked_secret, settings.get(kSessionToken));
    login.source.is_from_settings = true;
    return login;
  }
  if (id || secret) {
    const Value& present = id ? id : secret;
    settings.warn({.message = fmt::format("{} is ignored, as {} is not set", present.source,
                                          (id ? kSecretAccessKey : kAccessKeyId).name()),
                   .origin = present.origin});
  }
  return std::nullopt;
}

std::optional<Login> keys_from_profile(Config& config, const SectionRef& profile) {
  const Value id = config.read(profile, "aws_access_key_id");
  const Value secret = config.raw(profile, "aws_secret_access_key");
  if (id && secret) {
    return static_keys(id, secret, config.raw(profile, "aws_session_token"));
  }
  if (id && secret.origin.empty()) {
    config.refuse(id, "has no aws_secret_access_key beside it");
  }
  if (secret && id.origin.empty()) {
    config.refuse(secret, "has no aws_access_key_id beside it");
  }
  if (id || secret) {
    const Value& empty = id ? secret : id;
    config.settings().warn({.message = empty.source + " is empty, so the access key is ignored",
                            .origin = empty.origin});
  }
  return std::nullopt;
}

}  // namespace k8s_auth::aws
