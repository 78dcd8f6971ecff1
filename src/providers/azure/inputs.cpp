#include "providers/azure/inputs.h"

#include "k8s_auth/util/text.h"

namespace k8s_auth::azure {

void Sourced::blame(Diagnostic& fault) const {
  if (setting != nullptr) {
    fault.setting = setting->name();
    fault.origin = value.origin;
  }
}

Sourced read_sourced(SettingsReader& settings, const Setting& setting) {
  return {&setting, settings.get(setting)};
}

Sourced or_missing(SettingsReader& settings, const Setting& setting, Sourced value) {
  if (value || (value.setting != nullptr && settings.fault_of(*value.setting) != nullptr)) {
    return value;
  }
  return {&setting, settings.require(setting)};
}

bool is_switched_on(const Settings& settings, const Setting& setting) {
  return parse_boolean(settings.peek(setting).text).value_or(false);
}

bool is_guid(std::string_view text) {
  return text.size() == 36 && split(text, '-').size() == 5 && is_made_of(text, "-");
}

}  // namespace k8s_auth::azure
