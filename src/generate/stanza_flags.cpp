#include "k8s_auth/generate/stanza_flags.h"

#include <algorithm>

#include "k8s_auth/base/files.h"
#include "k8s_auth/base/text.h"

namespace k8s_auth::generate {
namespace {

template <typename Predicate>
const Setting* first_setting(SettingTable table, Predicate matches) {
  const auto found = std::ranges::find_if(table, matches);
  return found == table.end() ? nullptr : *found;
}

struct SpelledFlag {
  const Setting* setting = nullptr;
  std::optional<std::string_view> attached_value;
};

SpelledFlag read_spelling(std::string_view argument, SettingTable table) {
  if (argument.starts_with("--")) {
    const std::size_t equals = argument.find('=');
    SpelledFlag flag{.setting = setting_for_flag(table, argument.substr(0, equals).substr(2))};
    if (equals != std::string_view::npos) {
      flag.attached_value = argument.substr(equals + 1);
    }
    return flag;
  }
  if (argument.size() < 2 || argument[0] != '-') {
    return {};
  }
  SpelledFlag flag{.setting = first_setting(
                       table, [&](const Setting* each) { return each->letter == argument[1]; })};
  if (argument.size() > 2) {
    flag.attached_value = argument.substr(argument[2] == '=' ? 3 : 2);
  }
  return flag;
}

}  // namespace

const Setting* setting_for_flag(SettingTable table, std::string_view flag) {
  return first_setting(table, [&](const Setting* each) {
    return !flag.empty() && (each->flag == flag || each->flag_alias == flag);
  });
}

const Setting* setting_for_variable(SettingTable table, std::string_view variable) {
  return first_setting(table, [&](const Setting* each) {
    return !variable.empty() && std::ranges::count(each->variables, variable) > 0;
  });
}

Layer known_flags(std::span<const std::string> arguments, SettingTable table) {
  Layer flags{.rank = Layer::Rank::kClusterArguments};
  for (std::size_t index = 0; index < arguments.size(); ++index) {
    const auto [setting, attached_value] = read_spelling(arguments[index], table);
    if (setting == nullptr) {
      continue;
    }
    Assignment flag{.name = std::string{setting->flag}};
    if (attached_value) {
      flag.value = *attached_value;
    } else if (setting->kind == Kind::kSwitch || setting->kind == Kind::kLevel) {
      flag.value = "true";
    } else if (++index < arguments.size()) {
      flag.value = arguments[index];
    }
    flags.assignments.push_back(std::move(flag));
  }
  return flags;
}

Layer typed_flags(const Settings& settings) {
  const auto found = std::ranges::find(settings.layers(), Layer::Rank::kCommandLine, &Layer::rank);
  return found == settings.layers().end() ? Layer{.rank = Layer::Rank::kCommandLine} : *found;
}

void append_flag(std::vector<std::string>& arguments, const Setting& setting,
                 const std::string& value) {
  const std::string flag = "--" + std::string{setting.flag};
  if (setting.kind != Kind::kSwitch) {
    arguments.insert(arguments.end(), {flag, value});
  } else if (parse_boolean(value).value_or(false)) {
    arguments.push_back(flag);
  }
}

bool runs_kubelogin(std::string_view command, std::span<const std::string> arguments) {
  const auto is_oidc_flag = [](const std::string& each) { return each.starts_with("--oidc-"); };
  if (contains(to_lower(command), "kubelogin")) {
    return std::ranges::none_of(arguments, is_oidc_flag);
  }
  return base_name(command) == "argocd-k8s-auth" && std::ranges::count(arguments, "get-token") > 0;
}

}  // namespace k8s_auth::generate
