#include "k8s_auth/settings/settings.h"

#include <algorithm>

#include "k8s_auth/util/text.h"

namespace k8s_auth {
namespace {

Value value_from(const Setting& setting, const Layer& layer, const Assignment& assignment) {
  const bool verbatim = setting.is_verbatim();
  return {.text = verbatim ? assignment.value : std::string{trim(assignment.value)},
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

}  // namespace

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
  for (const auto& [original, replacement] : redeclared_) {
    if (original == &declared) {
      return replacement;
    }
  }
  return declared;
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

}  // namespace k8s_auth
