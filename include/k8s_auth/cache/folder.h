#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "k8s_auth/os/files.h"
#include "k8s_auth/os/private_folder.h"

namespace k8s_auth {

class Keyring;

// Where the cache may live, in order of preference. Empty ones are skipped.
struct CachePlaces {
  std::string chosen;     // --cache-dir
  std::string of_system;  // XDG_CACHE_HOME or LOCALAPPDATA
  std::string home;
  std::string temporary;
};

class CacheFolder : public PrivateFolder {
 public:
  // The first usable place. `problems` receives why each earlier one was not.
  static std::optional<CacheFolder> open(const CachePlaces& places, Missing missing,
                                         std::vector<std::string>& problems);

  [[nodiscard]] const std::string& path() const { return path_; }
  [[nodiscard]] bool is_temporary() const { return temporary_; }

  Keyring* keyring = nullptr;  // without one, what is encrypted stays closed

 private:
  CacheFolder(PrivateFolder folder, std::string path, bool temporary)
      : PrivateFolder(std::move(folder)), path_(std::move(path)), temporary_(temporary) {}

  std::string path_;
  bool temporary_;
};

}  // namespace k8s_auth
