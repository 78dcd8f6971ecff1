#pragma once

#include <functional>
#include <string>
#include <vector>

#include "k8s_auth/providers/common/login.h"
#include "k8s_auth/settings/reader.h"

namespace k8s_auth::gcp {

// Whether the hardware or the DNS says that this is Google's cloud, where a metadata server that
// does not answer yet is worth waiting for.
bool shows_signs_of_google(const Deadline& deadline);
using GoogleSigns = std::function<bool(const Deadline&)>;

class MetadataServer {
 public:
  explicit MetadataServer(SettingsReader& settings);

  [[nodiscard]] const std::string& url() const { return url_; }

  // One that GCE_METADATA_HOST names is taken to be there.
  [[nodiscard]] bool is_there(Io& io, const GoogleSigns& signs) const;

  // `path` lies under the default service account. A server that is starting is waited for.
  [[nodiscard]] Response ask(std::string_view path, Io& io) const;

 private:
  std::string url_;
  bool is_named_ = false;
};

// The last resort. Where there is no such server, its source throws 21 and lists `looked_for`.
Login metadata_login(SettingsReader& settings, std::vector<std::string> looked_for,
                     GoogleSigns signs);

}  // namespace k8s_auth::gcp
