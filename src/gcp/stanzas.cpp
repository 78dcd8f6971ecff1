#include "k8s_auth/base/text.h"
#include "k8s_auth/gcp/provider.h"

namespace k8s_auth::gcp {
namespace {

constexpr std::string_view kGkeDefaultCredentials = "use_application_default_credentials";
constexpr std::array kGkeFlags{
    ForeignFlag{{.flag = kGkeDefaultCredentials, .kind = Kind::kSwitch}, kGkeDefaultCredentials},
    ForeignFlag{{.flag = "impersonate_service_account"}, "impersonate-service-account"},
    ForeignFlag{{.flag = "account"}, ""},
    ForeignFlag{{.flag = "project"}, ""},
};

bool runs_gke_plugin(const ExecStanza& stanza) {
  return runs_program(stanza, "gke-gcloud-auth-plugin");
}

Layer gke_flags(const ExecStanza& stanza, SettingsReader& settings) {
  Layer flags = translate_flags(stanza, kGkeFlags);
  if (parse_boolean(flags.value_of(kGkeDefaultCredentials)).value_or(false)) {
    return {};  // that plugin then ignores its other flags
  }
  std::erase_if(flags.assignments,
                [](const Assignment& flag) { return flag.name == kGkeDefaultCredentials; });
  settings.warn({.message = "the context uses gcloud's account, but the new entry uses Application "
                            "Default Credentials, which may be another identity"});
  return flags;
}

}  // namespace

StanzaRules stanza_rules() { return {.replaces = runs_gke_plugin, .translate = gke_flags}; }

}  // namespace k8s_auth::gcp
