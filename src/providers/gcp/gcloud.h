#pragma once

#include <string_view>

#include "k8s_auth/providers/common/login.h"
#include "k8s_auth/settings/reader.h"

// `gcp --gcloud`: the account that gcloud is signed in to.
namespace k8s_auth::gcp {

inline constexpr std::string_view kGcloudMethod = "gcloud";

bool asks_for_gcloud(const Settings& settings);

Login gcloud_login(SettingsReader& settings, const Io& io);

}  // namespace k8s_auth::gcp
