#include <algorithm>

#include "k8s_auth/aws/provider.h"
#include "k8s_auth/aws/settings.h"

namespace k8s_auth::aws {
namespace {

// `aws eks update-kubeconfig` writes --role, an abbreviation that the CLI accepts.
constexpr std::array kAwsCliFlags{
    ForeignFlag{{.flag = "cluster-name"}, "cluster-name"},
    ForeignFlag{{.flag = "cluster-id"}, "cluster-id"},
    ForeignFlag{{.flag = "role-arn", .letter = 'r', .flag_alias = "role"}, "role-arn"},
    ForeignFlag{{.flag = "region"}, "region"},
    ForeignFlag{{.flag = "profile"}, "profile"},
    ForeignFlag{{.flag = "output"}, ""},
    ForeignFlag{{.flag = "no-cli-pager", .kind = Kind::kSwitch}, ""},
};

constexpr std::array kAuthenticatorFlags{
    ForeignFlag{{.flag = "cluster-id", .letter = 'i'}, "cluster-name"},
    ForeignFlag{{.flag = "role", .letter = 'r'}, "role-arn"},
    ForeignFlag{{.flag = "region"}, "region"},
    ForeignFlag{{.flag = "external-id", .letter = 'e'}, "external-id"},
    ForeignFlag{{.flag = "session-name", .letter = 's'}, "session-name"},
    ForeignFlag{{.flag = "cache", .kind = Kind::kSwitch}, ""},
};

bool runs_aws_cli(const ExecStanza& stanza) {
  return runs_program(stanza, "aws") && std::ranges::count(stanza.arguments, "get-token") > 0;
}

bool runs_eks_plugin(const ExecStanza& stanza) {
  return runs_aws_cli(stanza) || runs_program(stanza, "aws-iam-authenticator");
}

Layer eks_flags(const ExecStanza& stanza, SettingsReader& /*settings*/) {
  return runs_aws_cli(stanza) ? translate_flags(stanza, kAwsCliFlags)
                              : translate_flags(stanza, kAuthenticatorFlags);
}

// Argo CD's own plugin has this flag too.
bool is_profile(const StanzaLogin& /*login*/, const Setting& setting) {
  return &setting == &kProfile;
}

}  // namespace

StanzaRules stanza_rules() {
  return {.replaces = runs_eks_plugin, .translate = eks_flags, .keeps_flag = is_profile};
}

}  // namespace k8s_auth::aws
