#include <fmt/core.h>

#include <algorithm>

#include "k8s_auth/providers/aws/provider.h"
#include "providers/aws/settings.h"

namespace k8s_auth::aws {
namespace {

// `eks get-token` makes its own STS client, which the global flags for connections do not reach.
constexpr std::array kAwsCliFlags{
    ForeignFlag{{.flag = "cluster-name"}, "cluster-name"},
    ForeignFlag{{.flag = "cluster-id"}, "cluster-id"},
    ForeignFlag{{.flag = "role-arn", .letter = 'r'}, "role-arn"},
    ForeignFlag{{.flag = "region"}, "region"},
    ForeignFlag{{.flag = "profile"}, "profile"},
    ForeignFlag{{.flag = "output"}, ""},
    ForeignFlag{{.flag = "color"}, ""},
    ForeignFlag{{.flag = "endpoint-url"}, ""},
    ForeignFlag{{.flag = "ca-bundle"}, ""},
    ForeignFlag{{.flag = "cli-read-timeout"}, ""},
    ForeignFlag{{.flag = "cli-connect-timeout"}, ""},
    ForeignFlag{{.flag = "cli-binary-format"}, ""},
    ForeignFlag{{.flag = "cli-error-format"}, ""},
    ForeignFlag{{.flag = "debug", .kind = Kind::kSwitch}, ""},
    ForeignFlag{{.flag = "no-verify-ssl", .kind = Kind::kSwitch}, ""},
    ForeignFlag{{.flag = "no-paginate", .kind = Kind::kSwitch}, ""},
    ForeignFlag{{.flag = "no-cli-pager", .kind = Kind::kSwitch}, ""},
    ForeignFlag{{.flag = "no-cli-auto-prompt", .kind = Kind::kSwitch}, ""},
};
constexpr std::size_t kOwnFlagsOfGetToken = 3;  // the others are global

constexpr std::array kAuthenticatorFlags{
    ForeignFlag{{.flag = "cluster-id", .letter = 'i'}, "cluster-name"},
    ForeignFlag{{.flag = "role", .letter = 'r'}, "role-arn"},
    ForeignFlag{{.flag = "region"}, "region"},
    ForeignFlag{{.flag = "external-id", .letter = 'e'}, "external-id"},
    ForeignFlag{{.flag = "session-name", .letter = 's'}, "session-name"},
    ForeignFlag{{.flag = "log-format", .letter = 'l'}, ""},
    ForeignFlag{{.flag = "log-verbosity", .letter = 'v'}, ""},
    ForeignFlag{{.flag = "feature-gates"}, ""},
    ForeignFlag{{.flag = "cache", .kind = Kind::kSwitch}, ""},
};

bool has_argument(const ExecStanza& stanza, std::string_view word) {
  return std::ranges::count(stanza.arguments, word) > 0;
}

bool runs_aws_cli(const ExecStanza& stanza) {
  return runs_program(stanza, "aws") && has_argument(stanza, "eks") &&
         has_argument(stanza, "get-token");
}

bool runs_eks_plugin(const ExecStanza& stanza) {
  return runs_aws_cli(stanza) ||
         (runs_program(stanza, "aws-iam-authenticator") && has_argument(stanza, "token"));
}

void add_flag(Layer& flags, const Setting& setting, std::string value) {
  flags.assignments.push_back({.name = std::string{setting.flag}, .value = std::move(value)});
}

// The CLI takes any clear abbreviation, and tries its global flags first: --r is --region, and
// --role, which `aws eks update-kubeconfig` writes, is --role-arn.
std::string spell_out(const std::string& argument) {
  if (!argument.starts_with("--")) {
    return argument;
  }
  const std::string start = argument.substr(2, argument.find('=') - 2);
  const auto fits = [&](const ForeignFlag& flag) { return flag.theirs.flag.starts_with(start); };
  const std::span all{kAwsCliFlags};
  const auto global = all.subspan(kOwnFlagsOfGetToken);
  const auto tried = std::ranges::any_of(global, fits) ? global : all.subspan(0);
  if (std::ranges::count_if(tried, fits) != 1) {
    return argument;
  }
  return fmt::format("--{}{}", std::ranges::find_if(tried, fits)->theirs.flag,
                     argument.substr(2 + start.size()));
}

Layer aws_cli_flags(ExecStanza stanza) {
  std::ranges::transform(stanza.arguments, stanza.arguments.begin(), spell_out);
  Layer flags = translate_flags(stanza, kAwsCliFlags);
  for (const Assignment& flag : flags.assignments) {
    if (flag.value.starts_with("file://")) {
      fail({.code = Exit::kInvalid,
            .message = fmt::format("the AWS CLI reads --{} from a file, and this program does not",
                                   flag.name),
            .help = "write the value itself instead of file://"});
    }
  }
  if (flags.find(kRoleArn.flag) != nullptr) {
    add_flag(flags, kSessionName, "EKSGetTokenAuth");  // a cluster may map {{SessionName}}
  } else if (has_argument(stanza, "--role-arn") || has_argument(stanza, "--role-arn=")) {
    fail({.code = Exit::kInvalid,
          .message = "--role-arn is empty, which the AWS CLI refuses",
          .help = "name the role, or remove the flag"});
  }
  add_flag(flags, kCredentialOrder, "aws-cli");
  return flags;
}

constexpr auto kAuthenticatorVariables = std::to_array<std::pair<const char*, const char*>>(
    {{"--role=", "DEFAULT_ROLE"}, {"--cluster-id=", "KUBERNETES_AWS_AUTHENTICATOR_CLUSTER_ID"}});

Layer authenticator_flags(ExecStanza stanza, const Settings& settings) {
  // As flags in front, the variables give way to the stanza's own flags.
  const Layer variables{.assignments = stanza.environment};
  for (const auto& [flag, name] : kAuthenticatorVariables) {
    const Assignment* own = variables.find(name);
    stanza.arguments.insert(stanza.arguments.begin(),
                            flag + (own != nullptr ? own->value : settings.process_variable(name)));
  }
  Layer flags = translate_flags(stanza, kAuthenticatorFlags);
  add_flag(flags, kCredentialOrder, "go-sdk");
  return flags;
}

Layer eks_flags(const ExecStanza& stanza, SettingsReader& settings) {
  return runs_aws_cli(stanza) ? aws_cli_flags(stanza) : authenticator_flags(stanza, settings);
}

// Argo CD's own plugin has this flag too.
bool is_profile(const StanzaLogin& /*login*/, const Setting& setting) {
  return &setting == &kProfile;
}

// They have become flags, or meant nothing to the context's plugin.
void forget_authenticators_variables(StanzaLogin& login, const Layer& /*typed*/) {
  for (const auto& [flag, name] : kAuthenticatorVariables) {
    login.forget({.variables = {name}});
  }
}

void check_fit_for_pod(StanzaLogin& login, SettingsReader& settings) {
  const Settings written = login.as_settings();
  if (!written.peek(kAccessKeyId) != !written.peek(kSecretAccessKey)) {
    fail({.code = Exit::kMissing,
          .message = "the entry would hold half an access key, and so log in as the pod",
          .help = "give both AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or neither"});
  }
  // Argo CD's own plugin has no such flag, so it stays only where it decides the identity: in its
  // own order, the pod's role would beat the profile.
  const bool names_profile =
      written.peek(kProfile) || written.peek(kConfigFile) || written.peek(kCredentialsFile);
  if (typed_flags(settings).find(kCredentialOrder.flag) == nullptr &&
      !(names_profile && written.peek(kCredentialOrder).text == "aws-cli")) {
    std::erase_if(login.flags.assignments,
                  [](const Assignment& flag) { return flag.name == kCredentialOrder.flag; });
  }
}

}  // namespace

StanzaRules stanza_rules() {
  return {.replaces = runs_eks_plugin,
          .translate = eks_flags,
          .prepare = forget_authenticators_variables,
          .check_fit_for_pod = check_fit_for_pod,
          .keeps_flag = is_profile};
}

}  // namespace k8s_auth::aws
