#include "k8s_auth/settings/settings.h"

#include <fmt/core.h>

#include <algorithm>

#include "k8s_auth/os/paths.h"
#include "k8s_auth/os/system.h"
#include "k8s_auth/util/text.h"

namespace k8s_auth {
namespace {

Value value_from(const Setting& setting, const Layer& layer, const Assignment& assignment) {
  return {.text = setting.is_verbatim() ? assignment.value : std::string{trim(assignment.value)},
          .origin = layer.origin_of(assignment),
          .source = (layer.holds_flags() ? "--" : "") + assignment.name,
          .is_in_stanza = layer.from_cluster && layer.rank != Layer::Rank::kFile};
}

bool may_supply(const Layer& layer, const Setting& setting) {
  return !(layer.from_cluster && setting.operator_only);
}

// `layers` count as one environment, so a stronger alias in any beats a weaker one in all.
void add_variables(const Setting& setting, std::span<const Layer> layers,
                   std::vector<Value>& found) {
  for (const std::string_view variable : setting.variables) {
    for (const Layer& layer : layers) {
      const Assignment* assignment =
          variable.empty() || !may_supply(layer, setting) ? nullptr : layer.find(variable);
      if (assignment != nullptr && assignment->value.empty() && setting.empty_is_unset) {
        break;
      }
      if (assignment != nullptr) {
        found.push_back(value_from(setting, layer, *assignment));
      }
    }
  }
}

// Variables that choose which code a program runs.
bool steers_loading(std::string_view name) {
  for (const std::string_view prefix : {"LD_", "DYLD_", "PYTHON", "PERL", "RUBY", "NODE_", "BASH",
                                        "OPENSSL_", "DOTNET_", "GIT_", "CLOUDSDK_PYTHON"}) {
    if (name.starts_with(prefix)) {
      return true;
    }
  }
  return contains(
      " PATH ENV IFS PS4 SHELLOPTS ZDOTDIR BROWSER GCONV_PATH LOCPATH GLIBC_TUNABLES CLASSPATH "
      "JAVA_TOOL_OPTIONS _JAVA_OPTIONS AZURE_EXTENSION_DIR AZURE_EXTENSION_SYS_DIR "
      "AZURE_EXTENSION_DEV_SOURCES SSLKEYLOGFILE PATHEXT COMSPEC SYSTEMROOT WINDIR PSMODULEPATH ",
      fmt::format(" {} ", name));
}

}  // namespace

const Assignment* Layer::find(std::string_view name) const {
  const auto last = std::find_if(assignments.rbegin(), assignments.rend(),
                                 [name](const Assignment& one) { return one.name == name; });
  return last == assignments.rend() ? nullptr : &*last;
}

std::string Layer::value_of(std::string_view name) const {
  const Assignment* assignment = find(name);
  return assignment == nullptr ? "" : assignment->value;
}

std::string Layer::origin_of(const Assignment& assignment) const {
  if (holds_flags()) {
    return "--" + assignment.name + (place.empty() ? "" : " in " + place);
  }
  return assignment.line > 0 ? fmt::format("{} at {}:{}", assignment.name, place, assignment.line)
                             : assignment.name + " in " + place;
}

Layer process_layer() {
  Layer layer{.rank = Layer::Rank::kProcess, .place = "the process environment"};
  for (const std::string_view text : process_environment()) {
    if (const std::size_t equals = text.find('='); equals != std::string_view::npos) {
      layer.assignments.push_back(
          {std::string{text.substr(0, equals)}, std::string{text.substr(equals + 1)}});
    }
  }
  return layer;
}

Settings Settings::with(Layer layer) const {
  auto layers = std::make_shared<std::vector<Layer>>(*layers_);
  const auto weaker = std::ranges::find_if(*layers, [&layer](const Layer& other) {
    return layer.rank == Layer::Rank::kFile ? other.rank >= layer.rank : other.rank > layer.rank;
  });
  layers->insert(weaker, std::move(layer));
  Settings made = *this;
  made.layers_ = std::move(layers);
  return made;
}

Settings Settings::redeclaring(const Setting& declared, const Setting& replacement) const {
  Settings made = *this;
  made.redeclared_.emplace(made.redeclared_.begin(), &declared, replacement);
  return made;
}

const Setting& Settings::in_force(const Setting& declared) const {
  const auto found = std::ranges::find(redeclared_, &declared, &Redeclaration::first);
  return found == redeclared_.end() ? declared : found->second;
}

std::vector<Value> Settings::candidates(const Setting& setting) const {
  std::vector<Value> flags;
  std::vector<Value> variables;
  for (auto layer = layers().begin(); layer != layers().end(); ++layer) {
    if (layer->holds_flags()) {
      if (const Assignment* flag = layer->find(setting.flag);
          flag != nullptr && may_supply(*layer, setting)) {
        flags.push_back(value_from(setting, *layer, *flag));
      }
    } else if (layer->rank == Layer::Rank::kFile) {
      add_variables(setting, {layer, 1}, variables);
    } else {
      add_variables(setting, {layer, layers().end()}, variables);
      break;
    }
  }
  if (setting.variables_beat_flag) {
    flags.swap(variables);
  }
  std::move(variables.begin(), variables.end(), std::back_inserter(flags));
  return flags;
}

Value Settings::peek(const Setting& declared) const {
  std::vector<Value> found = candidates(in_force(declared));
  return found.empty() ? Value{} : std::move(found.front());
}

Value Settings::peek_flag(const Setting& declared) const {
  const Value value = peek(declared);
  return value.is_flag() ? value : Value{};
}

std::vector<Value> Settings::all(const Setting& declared) const {
  const Setting& setting = in_force(declared);
  std::vector<Value> values;
  for (const Layer& layer : layers()) {
    for (const Assignment& assignment : layer.assignments) {
      if (layer.holds_flags() && may_supply(layer, setting) && assignment.name == setting.flag) {
        values.push_back(value_from(setting, layer, assignment));
      }
    }
    if (!values.empty()) {
      break;
    }
  }
  if (values.empty()) {
    values.push_back(peek(declared));
  }
  std::erase_if(values, [](const Value& value) { return !value; });
  return values;
}

bool is_switched_on(const Settings& settings, const Setting& setting) {
  return parse_boolean(settings.peek(setting).text).value_or(false);
}

std::string Settings::process_variable(std::string_view name) const {
  return has_process_environment() ? layers().back().value_of(name) : "";
}

bool Settings::has_process_environment() const {
  return !layers().empty() && layers().back().rank == Layer::Rank::kProcess;
}

bool Settings::run_by_kubernetes_client() const {
  return !process_variable("KUBERNETES_EXEC_INFO").empty() ||
         std::ranges::count(layers(), Layer::Rank::kClusterEnvironment, &Layer::rank) > 0;
}

std::string Settings::home() const {
  const std::string home = variables()(kHomeVariable);
  return home.empty() ? account_home() : home;
}

Variables Settings::variables() const {
  return [this](std::string_view name) {
    return peek({.variables = {name}, .kind = Kind::kPath}).text;
  };
}

std::vector<std::string> Settings::helper_environment() const {
  std::vector<std::string> environment;
  for (auto layer = layers().rbegin(); layer != layers().rend() && !layer->holds_flags(); ++layer) {
    for (const auto& [spelling, value, line] : layer->assignments) {
      const std::string name = variable_name(spelling);
      // A name with = in it would smuggle in another variable.
      if (!layer->from_cluster || (!steers_loading(name) && is_made_of(name, "_.-"))) {
        environment.push_back(fmt::format("{}={}", name, value));
      }
    }
  }
  return environment;
}

}  // namespace k8s_auth
