#include "k8s_auth/doctor/checks/variables.h"

#include <fmt/core.h>

#include "k8s_auth/login/providers.h"
#include "k8s_auth/util/text.h"

namespace k8s_auth::doctor {
namespace {

std::size_t evidence_for(const Provider& provider, const Settings& settings) {
  constexpr std::size_t kFlagWeight = 100;  // typed for this very run
  const bool variables_tell = provider.telltale == nullptr || settings.peek(*provider.telltale);
  std::size_t evidence = 0;
  for (const Setting* setting : provider.settings) {
    const Value value = settings.peek(*setting);
    if (value && value.source.starts_with("-")) {
      evidence += kFlagWeight;
    } else if (variables_tell && value && contains(value.source, "_")) {  // unlike HOME and PATH
      ++evidence;
    }
  }
  return evidence;
}

}  // namespace

std::vector<Diagnostic> exposed_secrets(const Settings& settings, const Provider& provider) {
  std::vector<Diagnostic> diagnostics;
  for (const Layer& layer : settings.layers()) {
    if (layer.rank != Layer::Rank::kClusterArguments) {
      continue;
    }
    for (const Setting* setting : provider.settings) {
      const Assignment* flag = layer.find(setting->flag);
      if (setting->kind == Kind::kSecret && flag != nullptr && !flag->value.empty()) {
        const std::string_view variable = setting->variables[0];
        diagnostics.push_back(
            {.severity = Severity::kWarning,
             .message =
                 fmt::format("--{} is in `args`, where the process list shows it", setting->flag),
             .setting = std::string{setting->name()},
             .origin = layer.origin_of(*flag),
             .help = variable.empty() ? "" : fmt::format("set {} in `env` instead", variable)});
      }
    }
  }
  return diagnostics;
}

const Provider& likely_provider(const Settings& settings) {
  const Provider* best = nullptr;
  std::size_t most = 0;
  for (const Provider* provider : clouds()) {
    const std::size_t evidence = evidence_for(*provider, settings);
    if (evidence >= most) {
      best = evidence > most ? provider : nullptr;
      most = evidence;
    }
  }
  if (best == nullptr) {
    fail({.code = Exit::kUsage,
          .message = "no login to examine was given or found in the environment",
          .help = "give a cluster Secret's file, --context, --in-cluster, or one of " +
                  list_clouds(" and ")});
  }
  return *best;
}

}  // namespace k8s_auth::doctor
