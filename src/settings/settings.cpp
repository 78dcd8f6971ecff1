#include "k8s_auth/settings/settings.h"

#include <fmt/core.h>

#include <algorithm>

#include "k8s_auth/base/log.h"
#include "k8s_auth/base/text.h"
#include "k8s_auth/settings/placeholder.h"
#include "k8s_auth/settings/validation.h"

namespace k8s_auth {
namespace {

Value value_from(const Setting& setting, const Layer& layer, const Assignment& assignment) {
  const bool verbatim = setting.is_verbatim();
  return {.text = verbatim ? assignment.value : std::string{trim(assignment.value)},
          .origin = layer.origin_of(assignment),
          .source = (layer.holds_flags() ? "--" : "") + assignment.name};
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

void Settings::add(Layer layer) {
  const auto weaker = std::find_if(layers_.begin(), layers_.end(), [&layer](const Layer& other) {
    return layer.rank == Layer::Rank::kFile ? other.rank >= layer.rank : other.rank > layer.rank;
  });
  layers_.insert(weaker, std::move(layer));
}

void Settings::redeclare(const Setting& declared, const Setting& replacement) {
  std::erase_if(redeclared_, [&declared](const auto& entry) { return entry.first == &declared; });
  redeclared_.emplace_back(&declared, replacement);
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
  for (auto layer = layers_.begin(); layer != layers_.end(); ++layer) {
    if (layer->holds_flags()) {
      if (const Assignment* flag = layer->find(setting.flag);
          flag != nullptr && may_supply(*layer, setting)) {
        flags.push_back(value_from(setting, *layer, *flag));
      }
    } else if (layer->rank == Layer::Rank::kFile) {
      add_variables(setting, {layer, 1}, variables);
    } else {
      add_variables(setting, {layer, layers_.end()}, variables);
      break;
    }
  }
  if (setting.variables_beat_flag) {
    flags.swap(variables);
  }
  std::move(variables.begin(), variables.end(), std::back_inserter(flags));
  return flags;
}

Value Settings::peek(const Setting& setting) const {
  std::vector<Value> found = candidates(in_force(setting));
  return found.empty() ? Value{} : std::move(found.front());
}

Value Settings::observe(const Setting& declared) {
  const Setting& setting = in_force(declared);
  const std::vector<Value> found = candidates(setting);
  Value value = found.empty() ? Value{} : found.front();
  const auto hidden = std::span{found}.subspan(found.empty() ? 0 : 1);
  const auto flag =
      std::find_if(hidden.begin(), hidden.end(), [](const Value& one) { return one.is_flag(); });
  if (flag != hidden.end() && !value.is_flag() && flag->text != value.text) {
    warn({.message = fmt::format("{} overrides {}, which differs", value.source, flag->source),
          .setting = std::string{setting.name()},
          .origin = value.origin,
          .help = "as in kubelogin, variables beat flags; unset it, or pass "
                  "--disable-environment-override"});
  }
  if (!value && !setting.fallback.empty()) {
    value = {.text = std::string{setting.fallback}, .origin = "default"};
    record(setting, value, found);
  } else {
    record(setting, value, hidden);
  }
  return value;
}

Value Settings::get(const Setting& declared) {
  Value value = observe(declared);
  if (!value.source.empty() && value) {
    validate(in_force(declared), value);
  }
  return value;
}

Value Settings::require(const Setting& setting) {
  Value value = get(setting);
  if (!value) {
    reject(setting, value, describe_missing(in_force(setting), value, layers_));
  }
  return value;
}

bool Settings::is_on(const Setting& setting) {
  const std::string text = get(setting).text;
  return parse_switch(text).value_or(parse_integer(text) > 0);
}

Milliseconds Settings::duration(const Setting& setting) {
  return std::max(Milliseconds{0}, parse_duration(get(setting).text).value_or(Milliseconds{0}));
}

std::vector<Value> Settings::all(const Setting& declared) const {
  const Setting& setting = in_force(declared);
  std::vector<Value> values;
  for (const Layer& layer : layers_) {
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

void Settings::validate(const Setting& setting, const Value& value) {
  if (setting.kind == Kind::kSecret) {
    suspect(setting, value, Secret{value.text}.reveal());
  }
  if (auto fault = find_fault(setting, value, may_open_files_)) {
    reject(setting, value, *std::move(fault));
  }
}

void Settings::record(const Setting& setting, const Value& value, std::span<const Value> hidden) {
  const auto shown = [&setting](const Value& one) {
    return Value{shown_value(setting, one.text), one.origin, one.source};
  };
  Reading reading{.name = std::string{setting.name()}, .value = shown(value)};
  std::transform(hidden.begin(), hidden.end(), std::back_inserter(reading.hidden), shown);
  const auto known =
      std::find_if(readings_.begin(), readings_.end(),
                   [&reading](const Reading& one) { return one.name == reading.name; });
  if (known != readings_.end()) {
    *known = std::move(reading);
    return;
  }
  if (!value.origin.empty()) {
    log::debug("{} = \"{}\" ({})", reading.name, reading.value.text, value.origin);
  }
  readings_.push_back(std::move(reading));
}

void Settings::suspect(const Setting& setting, const Value& where, std::string_view secret) {
  std::string_view oddity;
  if (const auto placeholder = find_placeholder(secret)) {
    oddity = placeholder->description;
  } else if (trim(secret) != secret) {
    oddity = "a value with a stray space or line break at one end";
  }
  if (oddity.empty()) {
    return;
  }
  std::string note =
      fmt::format("the secret from {} looks like {}",
                  where.origin.empty() ? std::string{setting.name()} : where.origin, oddity);
  if (std::find(suspicions_.begin(), suspicions_.end(), note) == suspicions_.end()) {
    suspicions_.push_back(std::move(note));
  }
}

void Settings::reject(const Setting& setting, const Value& value, Diagnostic fault) {
  if (fault_of(setting) == nullptr) {
    fault.setting = setting.name();
    fault.origin = fault.origin.empty() ? value.origin : fault.origin;
    note_fault(std::move(fault));
  }
}

void Settings::note_fault(Diagnostic fault) {
  fault.code = fault.code == Exit::kOk ? Exit::kInvalid : fault.code;
  faults_.push_back(std::move(fault));
}

Diagnostic* Settings::fault_of(const Setting& setting) {
  const auto fault =
      std::find_if(faults_.begin(), faults_.end(),
                   [&setting](const Diagnostic& one) { return one.setting == setting.name(); });
  return fault == faults_.end() ? nullptr : &*fault;
}

void Settings::raise_faults() const {
  if (!faults_.empty()) {
    throw Error{faults_};
  }
}

void Settings::warn(Diagnostic warning) {
  if (std::none_of(warnings_.begin(), warnings_.end(),
                   [&warning](const Diagnostic& one) { return one.message == warning.message; })) {
    warnings_.push_back(std::move(warning));
  }
}

std::vector<Diagnostic> Settings::take_warnings() { return std::exchange(warnings_, {}); }

}  // namespace k8s_auth
