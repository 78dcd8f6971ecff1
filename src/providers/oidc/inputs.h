#pragma once

#include <optional>
#include <string>
#include <vector>

#include "k8s_auth/settings/reader.h"
#include "k8s_auth/util/encoding.h"

// Reading settings as int128's kubelogin reads its flags.
namespace k8s_auth::oidc {

inline constexpr std::string_view kClientCredentials = "client-credentials";
inline constexpr std::string_view kTokenExchange = "token-exchange";

// --grant-type, with `auto` decided.
std::string grant_of(const Settings& settings);
bool is_for_machines(std::string_view grant);

// Turns the flags about the cache into our common ones.
Settings adapt_settings(SettingsReader& reader);

// KEY=VALUE items between commas. Nothing when an item is not that.
std::optional<Fields> parse_pairs(std::string_view text);

// These join all the values of a flag that is repeated.
std::vector<std::string> read_list(SettingsReader& settings, const Setting& setting);
Fields read_pairs(SettingsReader& settings, const Setting& setting);

// Adds `more`, each in the place of any field of its name.
void set_fields(Fields& fields, const Fields& more);

// Notes 22 for a flag, or one value of it, that we cannot honour.
void refuse(SettingsReader& settings, const Setting& setting, std::string_view reason,
            std::string_view help, std::string_view only_value = "");

}  // namespace k8s_auth::oidc
