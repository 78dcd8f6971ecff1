#pragma once

#include <string>
#include <string_view>

#include "k8s_auth/os/process.h"
#include "k8s_auth/providers/common/login.h"
#include "k8s_auth/settings/reader.h"

// `gcp --gcloud`: the account that gcloud is signed in to.
namespace k8s_auth::gcp {

inline constexpr std::string_view kGcloudMethod = "gcloud";

// The properties of gcloud that decide whose token it prints.
struct GcloudChoice {
  std::string account;
  std::string impersonated;  // delegates first, with commas
  bool uses_file = false;    // of a token or a credential, in place of the account

  // Empty when the properties do not tell.
  [[nodiscard]] std::string identity() const;
};

// What gcloud would do, told from its variables and files without running it.
struct GcloudForecast {
  std::string identity;
  CacheKey key;
  std::string_view doubt;  // why there is no key
};

// `flags` is what `gcloud`'s arguments choose.
GcloudForecast forecast_gcloud(const Program& gcloud, const GcloudChoice& flags,
                               SettingsReader& settings);

bool asks_for_gcloud(const Settings& settings);

Login gcloud_login(SettingsReader& settings, const Io& io);

}  // namespace k8s_auth::gcp
