#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "k8s_auth/login/diagnosis.h"
#include "k8s_auth/login/providers.h"
#include "k8s_auth/util/text.h"

namespace k8s_auth {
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

// A process has many variables that are not meant for us, so there the evidence must be stronger.
bool is_likely_slip(const Settings& settings, const Layer& layer, std::string_view written,
                    std::string_view meant) {
  if (layer.rank != Layer::Rank::kProcess) {
    return layer.find(meant) == nullptr;
  }
  const auto is_shared = [&](std::string_view prefix) {
    return !prefix.empty() && written.starts_with(prefix) && meant.starts_with(prefix);
  };
  return settings.peek({.variables = {meant}}).origin.empty() &&
         (is_shared("ARGOCD_K8S_AUTH_") ||
          std::ranges::any_of(providers(), [&](const Provider* each) {
            return std::ranges::any_of(each->variable_prefixes, is_shared);
          }));
}

// Its words in order of the alphabet, less the provider's prefix.
std::vector<std::string_view> words_of(std::string_view name, const Provider& provider) {
  const auto* prefix = std::ranges::find_if(provider.variable_prefixes, [&](std::string_view each) {
    return !each.empty() && name.starts_with(each);
  });
  if (prefix == provider.variable_prefixes.end()) {
    return {};
  }
  auto words = split(name.substr(prefix->size()), '_');
  std::ranges::sort(words);
  return words;
}

// A slip of the fingers, or of memory: AWS_ACCESS_SECRET_KEY, or AZURE_ in the place of AAD_.
std::optional<std::string_view> meant_variable(std::string_view name,
                                               std::span<const std::string_view> candidates,
                                               const Provider& provider) {
  const auto words = words_of(name, provider);
  const auto same = std::ranges::find_if(candidates, [&](std::string_view candidate) {
    return !words.empty() && words_of(candidate, provider) == words;
  });
  return same != candidates.end() ? *same : likely_meant(name, candidates);
}

// `start` is what an item has before any value. Only a known flag's name is ever quoted, as the
// rest may be a secret.
Verdict judge_item(std::string_view item, std::string_view start, SettingTable known) {
  const auto* letter = std::ranges::find_if(start, is_alphanumeric);
  const std::string_view dashes{start.begin(), letter};
  const std::string_view name{letter, start.end()};
  if (name.empty() || setting_for_flag(known, name) == nullptr) {
    return {};
  }
  if (dashes != "--") {
    return Advice{fmt::format("an item of `args` has {} without two plain hyphens before it", name),
                  fmt::format("type it again as --{}", name)};
  }
  if (item.substr(start.size()).starts_with(' ')) {
    return Advice{
        fmt::format("one item of `args` holds --{} and a space, and no shell splits it", name),
        "make each flag and each value an item of its own"};
  }
  return {};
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
      const auto meant = meant_variable(variable.name, candidates, provider);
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

Verdict botched_argument(const Evidence& evidence) {
  if (evidence.cluster == nullptr || !evidence.cluster->exec || evidence.provider == nullptr) {
    return {};
  }
  const SettingList known = settings_of(evidence.provider);
  bool is_value = false;
  for (const std::string_view item : evidence.cluster->exec->arguments) {
    if (std::exchange(is_value, false)) {
      continue;
    }
    const std::size_t end = item.find_first_of(" =", item.find_first_not_of(' '));
    if (Verdict advice = judge_item(item, item.substr(0, end), known)) {
      return advice;
    }
    const Setting* flag =
        item.starts_with("--") ? setting_for_flag(known, item.substr(2)) : nullptr;
    is_value = flag != nullptr && flag->takes_value();
  }
  return {};
}

}  // namespace k8s_auth
