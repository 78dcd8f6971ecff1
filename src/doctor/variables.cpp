#include "k8s_auth/doctor/variables.h"

#include <fmt/core.h>

#include <algorithm>

#include "k8s_auth/base/text.h"
#include "k8s_auth/login/providers.h"

namespace k8s_auth::doctor {
namespace {

std::vector<std::string_view> variables_of(const Provider* provider) {
  std::vector<std::string_view> names;
  for (const Setting* setting : settings_of(provider)) {
    std::ranges::copy_if(setting->variables, std::back_inserter(names),
                         [](std::string_view name) { return !name.empty(); });
  }
  return names;
}

bool is_read_by_a_login(std::string_view name) {
  static const std::vector<std::string_view> known = [] {
    std::vector<std::string_view> names;
    for (const Provider* provider : providers()) {
      std::ranges::copy(variables_of(provider), std::back_inserter(names));
    }
    std::ranges::sort(names);
    return names;
  }();
  return std::ranges::binary_search(known, name);
}

bool is_set_anywhere(const Settings& settings, std::string_view name) {
  return std::ranges::any_of(settings.layers(),
                             [&](const Layer& layer) { return layer.find(name) != nullptr; });
}

// A process has many variables that are not meant for us, so there the evidence must be stronger.
bool is_likely_slip(const Settings& settings, const Layer& layer, std::string_view written,
                    std::string_view meant) {
  if (layer.rank != Layer::Rank::kProcess) {
    return layer.find(meant) == nullptr;
  }
  const auto is_shared = [&](std::string_view prefix) {
    return !prefix.empty() && written.starts_with(prefix) && meant.starts_with(prefix);
  };
  return !is_set_anywhere(settings, meant) &&
         (is_shared("ARGOCD_K8S_AUTH_") ||
          std::ranges::any_of(providers(), [&](const Provider* each) {
            return std::ranges::any_of(each->variable_prefixes, is_shared);
          }));
}

std::size_t evidence_for(const Provider& provider, const Settings& settings) {
  constexpr std::size_t kFlagWeight = 100;  // typed for this very run
  std::size_t evidence = 0;
  for (const Setting* setting : provider.settings) {
    const Value value = settings.peek(*setting);
    if (value && value.source.starts_with("-")) {
      evidence += kFlagWeight;
    } else if (value && contains(value.source, "_")) {  // HOME and PATH tell nothing
      ++evidence;
    }
  }
  return evidence;
}

}  // namespace

std::vector<Diagnostic> misspelt_variables(const Settings& settings, const Provider& provider) {
  std::vector<Diagnostic> diagnostics;
  std::vector<std::string_view> candidates;
  for (const Layer& layer : settings.layers()) {
    for (const Assignment& variable : layer.assignments) {
      if (layer.holds_flags() || is_read_by_a_login(variable.name)) {
        continue;
      }
      if (candidates.empty()) {
        candidates = variables_of(&provider);
      }
      const auto meant = likely_meant(variable.name, candidates);
      if (meant && is_likely_slip(settings, layer, variable.name, *meant)) {
        diagnostics.push_back({.severity = Severity::kWarning,
                               .message = fmt::format("no login reads \"{}\"", variable.name),
                               .origin = layer.origin_of(variable),
                               .help = fmt::format("did you mean {}?", *meant)});
      }
    }
  }
  return diagnostics;
}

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
          .message = "nothing says which login to examine",
          .help = "give a cluster Secret's file, --context, --in-cluster, or one of " +
                  list_clouds(" and ")});
  }
  return *best;
}

}  // namespace k8s_auth::doctor
