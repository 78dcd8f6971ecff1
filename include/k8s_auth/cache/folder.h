#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "k8s_auth/base/files.h"

namespace k8s_auth {

// Where the cache may live, in order of preference. Empty ones are skipped.
struct CachePlaces {
  std::string chosen;  // --cache-dir
  std::string xdg_cache_home;
  std::string home;
  std::string temporary;
};

// Our folder, known to be this user's alone. Everything in it is reached through the open
// descriptor, so that nobody can swap the folder after the check.
class CacheFolder {
 public:
  enum class Missing { kCreate, kSkip };

  // The first usable place. `problems` receives why each earlier one was not.
  static std::optional<CacheFolder> open(const CachePlaces& places, Missing missing,
                                         std::vector<std::string>& problems);

  [[nodiscard]] const std::string& path() const { return path_; }
  [[nodiscard]] bool is_temporary() const { return temporary_; }
  [[nodiscard]] const Descriptor& descriptor() const { return descriptor_; }

  // Invalid when it is missing or unsafe.
  [[nodiscard]] Descriptor subfolder(const char* name, Missing missing) const;

 private:
  CacheFolder(Descriptor descriptor, std::string path, bool temporary)
      : descriptor_(std::move(descriptor)), path_(std::move(path)), temporary_(temporary) {}

  Descriptor descriptor_;
  std::string path_;
  bool temporary_;
};

}  // namespace k8s_auth
