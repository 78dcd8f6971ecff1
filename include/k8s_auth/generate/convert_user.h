#pragma once

#include <string>

#include "k8s_auth/base/json_fwd.h"
#include "k8s_auth/settings/reader.h"

namespace k8s_auth::generate {

inline constexpr Setting kAzureConfigDir{.flag = "azure-config-dir",
                                         .help = "the Azure CLI's folder, for the azurecli login",
                                         .kind = Kind::kPath};
inline constexpr Setting kKubeloginCommand{
    .flag = "exec-command",
    .help = "the program that converted users run (default: their own, or else kubelogin)",
    .kind = Kind::kPath};

// The flags of `get-token` that a stanza can hold.
SettingList get_token_flags();

// Rewrites kubeconfig users for the login that the command line asks for.
class UserConverter {
 public:
  // Throws when the command line is faulty. Warnings gather in `settings`.
  explicit UserConverter(SettingsReader& settings);

  // False, with `user` untouched, unless it has the old azure provider or runs kubelogin.
  bool convert(Json& user, const std::string& place);

 private:
  [[nodiscard]] Layer old_flags(const Json& user) const;
  [[nodiscard]] Layer new_flags(const Json& user, const std::string& place) const;
  void update_environment(Json& exec, const std::string& place);
  [[nodiscard]] const Setting& declared(std::string_view flag) const;

  SettingsReader& settings_;
  SettingList table_ = get_token_flags();
  Layer asked_;  // the login, and the typed flags that it takes
};

}  // namespace k8s_auth::generate
