#include <fmt/core.h>

#include <algorithm>

#include "generate/manifests.h"
#include "k8s_auth/data/json.h"
#include "k8s_auth/data/yaml.h"
#include "k8s_auth/doctor/examine.h"
#include "k8s_auth/generate/entry.h"
#include "k8s_auth/generate/settings.h"
#include "k8s_auth/identity/settings.h"
#include "k8s_auth/kube/cluster_secret.h"
#include "k8s_auth/kube/kubeconfig.h"
#include "k8s_auth/login/identity.h"
#include "k8s_auth/settings/flags.h"
#include "k8s_auth/util/unicode.h"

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

Json manifest_of(const Cluster& entry, Target target, SettingsReader& settings) {
  Json manifest = target == Target::kSecret ? secret_manifest(entry, settings)
                                            : kubeconfig_manifest(entry, settings);
  settings.raise_faults();
  return manifest;
}

// Reads the manifest back as its client would, and judges it as `doctor --lint` does.
std::vector<Diagnostic> lint_manifest(const Json& manifest, Target target) {
  const std::string where = "the new entry";
  std::vector<Cluster> clusters;
  if (target == Target::kSecret) {
    collect_cluster_secrets(manifest, where, clusters);
  } else {
    clusters.push_back(select_context({{where, manifest}}, ""));
  }
  const doctor::Plan plan{.depth = doctor::Depth::kLint, .for_argocd = target == Target::kSecret};
  doctor::Examination result = doctor::examine(&clusters.at(0), plan);
  std::vector<Diagnostic> findings;
  for (auto& [name, step] : result.steps) {
    std::ranges::move(step.diagnostics, std::back_inserter(findings));
  }
  return findings;
}

// A token that goes straight to the cluster needs an audience that no other cluster accepts.
void default_audience_to_server(std::span<const Diagnostic> findings, Cluster& entry) {
  const bool lacks_audience = std::ranges::any_of(findings, [](const Diagnostic& finding) {
    return finding.code == Exit::kMissing && finding.setting == identity::kAudience.name();
  });
  if (lacks_audience && entry.exec) {
    std::vector<std::string>& arguments = entry.exec->arguments;
    const Layer flags{.assignments = known_flags_in(arguments, identity::kSettings)};
    if (serves_any_audience(flags.value_of(identity::kFrom.flag))) {
      append_flag(arguments, identity::kAudience, entry.server);
    }
  }
}

// Lint only warns of a missing setting that a pod might have. Here it can still be typed.
void raise_findings(std::vector<Diagnostic> findings, SettingsReader& settings) {
  for (Diagnostic& finding : findings) {
    if (finding.is_fault() || finding.code == Exit::kMissing) {
      finding.severity = Severity::kFault;
      settings.note_fault(std::move(finding));
    } else {
      settings.tolerate(std::move(finding));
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
  Cluster entry = describe_entry(target, cloud, settings);
  if (!entry.acting_as.empty() && (target == Target::kSecret || format == "terraform")) {
    fail({.code = Exit::kInvalid,
          .message = fmt::format(
              "the context acts as another user, which {} cannot do",
              target == Target::kSecret ? "a cluster Secret" : "Terraform's provider block"),
          .help = "to use the login's own rights, take a context whose user has no `as`"});
  }
  default_audience_to_server(lint_manifest(manifest_of(entry, target, settings), target), entry);
  const Json manifest = manifest_of(entry, target, settings);
  raise_findings(lint_manifest(manifest, target), settings);

  if (format == "terraform") {
    return target == Target::kSecret ? secret_as_terraform(manifest, secret_config(entry))
                                     : provider_as_terraform(entry);
  }
  return format == "json" ? to_printed_json(manifest, 2) + "\n" : to_yaml_text(manifest);
}

}  // namespace k8s_auth::generate
