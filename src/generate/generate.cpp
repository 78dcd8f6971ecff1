#include <fmt/core.h>

#include "k8s_auth/base/json.h"
#include "k8s_auth/base/unicode.h"
#include "k8s_auth/base/yaml.h"
#include "k8s_auth/doctor/examine.h"
#include "k8s_auth/doctor/expiry.h"
#include "k8s_auth/generate/entry.h"
#include "k8s_auth/generate/manifests.h"
#include "k8s_auth/generate/settings.h"
#include "k8s_auth/settings/cluster_secret.h"
#include "k8s_auth/settings/kubeconfig.h"

namespace k8s_auth::generate {
namespace {

void check_typed_flags(Target target, const Settings& settings) {
  for (const Assignment& flag : typed_flags(settings).assignments) {
    if (target != Target::kSecret && setting_for_flag(kSecretOnlySettings, flag.name) != nullptr) {
      fail({.code = Exit::kUsage,
            .message = fmt::format("--{} is only for `generate secret`", flag.name)});
    }
    if (!is_utf8(flag.value)) {
      fail({.code = Exit::kInvalid, .message = fmt::format("--{} is not UTF-8 text", flag.name)});
    }
  }
}

// Reads the manifest back as its client would, and judges it as `doctor --lint` does.
void lint_manifest(const Json& manifest, Target target, SettingsReader& settings) {
  const std::string where = "the new entry";
  std::vector<Cluster> clusters;
  if (target == Target::kSecret) {
    collect_cluster_secrets(manifest, where, clusters);
  } else {
    clusters.push_back(select_context({{where, manifest}}, ""));
  }
  const doctor::Plan plan{.depth = doctor::Depth::kLint, .for_argocd = target == Target::kSecret};
  doctor::SharedExchanges none;
  doctor::Examination result = doctor::examine(&clusters.at(0), plan, none);
  doctor::warn_of_expiries(doctor::parse_notice(doctor::kExpiresWithin.fallback).value(), result);
  for (const auto& [stage, step] : result.steps) {
    for (const Diagnostic& diagnostic : step.diagnostics) {
      if (!diagnostic.is_fault()) {
        settings.tolerate(diagnostic);
      } else {
        settings.note_fault(diagnostic);
      }
    }
  }
  settings.raise_faults();
}

}  // namespace

std::string generate_entry(Target target, const Provider* cloud, SettingsReader& settings) {
  check_typed_flags(target, settings);
  const std::string format = settings.get(kFormat).text;
  if (target != Target::kSecret && format == "terraform" && settings.is_on(kClusterInfo)) {
    fail({.code = Exit::kUsage,
          .message = "Terraform's provider block has no place for --provide-cluster-info"});
  }
  const Cluster entry = describe_entry(target, cloud, settings);
  if (!entry.acting_as.empty() && (target == Target::kSecret || format == "terraform")) {
    fail({.code = Exit::kInvalid,
          .message = fmt::format(
              "the context acts as another user, which {} cannot do",
              target == Target::kSecret ? "a cluster Secret" : "Terraform's provider block"),
          .help = "to use the login's own rights, take a context whose user has no `as`"});
  }
  const Json manifest = target == Target::kSecret ? secret_manifest(entry, settings)
                                                  : kubeconfig_manifest(entry, settings);
  settings.raise_faults();
  lint_manifest(manifest, target, settings);

  if (format == "terraform") {
    return target == Target::kSecret ? secret_as_terraform(manifest, secret_config(entry))
                                     : provider_as_terraform(entry);
  }
  return format == "json" ? to_printed_json(manifest, 2) + "\n" : to_yaml_text(manifest);
}

}  // namespace k8s_auth::generate
