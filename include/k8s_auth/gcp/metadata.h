#pragma once

#include <functional>
#include <string>
#include <vector>

#include "k8s_auth/provider/login.h"
#include "k8s_auth/settings/settings.h"

namespace k8s_auth::gcp {

// Whether the hardware or the DNS says that this is Google's cloud, where a metadata server that
// does not answer yet is worth waiting for.
bool shows_signs_of_google(const Deadline& deadline);
using GoogleSigns = std::function<bool(const Deadline&)>;

// The last resort. Where there is no such server, its exchange throws 21 and lists `looked_for`.
Login metadata_login(Settings& settings, std::vector<std::string> looked_for, GoogleSigns signs);

}  // namespace k8s_auth::gcp
