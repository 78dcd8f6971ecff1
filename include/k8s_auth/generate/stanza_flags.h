#pragma once

#include <span>
#include <string>
#include <string_view>

#include "k8s_auth/settings/reader.h"

// The flags in an exec stanza, and those on our own command line.
namespace k8s_auth::generate {

// Null when the table has none.
const Setting* setting_for_flag(SettingTable table, std::string_view flag);
const Setting* setting_for_variable(SettingTable table, std::string_view variable);

// The flags that `table` knows, in any of pflag's spellings. Other arguments are passed over.
Layer known_flags(std::span<const std::string> arguments, SettingTable table);

// What was typed, with no variable and no default.
Layer typed_flags(const Settings& settings);

// Appends `--flag value`, or a bare `--flag` for a switch that is on.
void append_flag(std::vector<std::string>& arguments, const Setting& setting,
                 const std::string& value);

// Azure's kubelogin, or we in its place. Another project's OIDC plugin has the same name.
bool runs_kubelogin(std::string_view command, std::span<const std::string> arguments);

}  // namespace k8s_auth::generate
