#include "providers/aws/credentials/chain.h"

#include <fmt/core.h>

#include "k8s_auth/util/unicode.h"
#include "providers/aws/credentials/mfa.h"

namespace k8s_auth::aws {
namespace {

constexpr std::string_view kAmbientRole = "the container's or the instance's role";

// Whom the chosen profile logs in as. Equal texts mean the same identity.
std::string profile_identity(const Config& config) {
  const SectionRef profile = config.chosen_profile();
  const auto place_of = [&](std::string_view key) {
    return fmt::format("the {} of {}", key, escape_controls(config.raw(profile, key).origin));
  };
  if (profile.has("role_arn")) {
    return place_of("role_arn");
  }
  if (profile.has("aws_access_key_id") && profile.has("aws_secret_access_key")) {
    return place_of("aws_access_key_id");
  }
  for (const std::string_view key : {"sso_role_name", "login_session", "credential_process"}) {
    if (profile.has(key)) {
      return place_of(key);
    }
  }
  return std::string{kAmbientRole};
}

}  // namespace

std::optional<Config> rescue_by_older_sdk(Config& config, const Io& io) {
  const Value& name = config.profile_name();
  const SectionRef profile = config.chosen_profile();
  const bool is_unknown = name && name.source != "AWS_DEFAULT_PROFILE" && !profile.exists();
  const bool needs_mfa = profile.has("role_arn") && profile.has("mfa_serial") &&
                         !is_at_terminal(config.settings(), io);
  if (!config.settings().has_process_environment() || !(is_unknown || needs_mfa)) {
    return std::nullopt;
  }

  Config older = config.as_older_sdk();
  const std::string identity = profile_identity(older);
  // Any other name may be misspelt, and going on without it would log in as the node.
  const bool may_be_empty = profile.name == "default" || is_path(profile.name);
  if ((identity == kAmbientRole && !may_be_empty) || older.chosen_profile().has("mfa_serial")) {
    return std::nullopt;
  }

  Diagnostic warning =
      is_unknown
          ? config.unknown_profile(name)
          : Diagnostic{.message = "nobody is there to type the code for the role's mfa_serial",
                       .origin = config.raw(profile, "mfa_serial").origin,
                       .help =
                           "remove role_arn and mfa_serial from the profile, or insist on the role "
                           "with --credential-order go-sdk"};
  warning.message += fmt::format("; using {}, as Argo CD up to 3.3 does", identity);
  config.settings().warn(std::move(warning));
  return older;
}

std::optional<Diagnostic> compare_with_older_sdk(const Config& config) {
  const std::string current = profile_identity(config);
  const std::string older = profile_identity(config.as_older_sdk());
  if (current == older) {
    return std::nullopt;
  }
  return Diagnostic{
      .severity = Severity::kWarning,
      .message = fmt::format("Argo CD up to 3.3 would use {}, but 3.4 and this plugin use {}",
                             older, current),
      .help =
          "if you replace the older plugin, check that this identity is the one you want. That "
          "plugin takes [profile NAME] in the credentials file too, and reads the config file, "
          "roles and AWS_DEFAULT_PROFILE only with AWS_SDK_LOAD_CONFIG=1"};
}

}  // namespace k8s_auth::aws
