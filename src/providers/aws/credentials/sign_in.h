#pragma once

#include <string>

#include "k8s_auth/data/json_fwd.h"
#include "k8s_auth/providers/common/io.h"
#include "k8s_auth/settings/reader.h"

// What the logins of people share.
namespace k8s_auth::aws {

// Kept keys with less life left than this are renewed.
Seconds least_life(SettingsReader& settings);

// Replaces `earlier` in a file of the AWS CLI's. Its mode and a link to it stay.
void save_sign_in(const std::string& path, const Json& earlier, const Json& sign_in, Io& io);

}  // namespace k8s_auth::aws
