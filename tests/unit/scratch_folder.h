#pragma once

#include <gtest/gtest.h>

#include <filesystem>
#include <string>

#include "k8s_auth/os/system.h"
#include "k8s_auth/util/encoding.h"

namespace k8s_auth {

// Declare it before whatever holds its files open: Windows removes none of those.
class ScratchFolder {
 public:
  ScratchFolder() { std::filesystem::create_directories(path); }
  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;
  ~ScratchFolder() {
    std::error_code ignored;
    std::filesystem::remove_all(path, ignored);
  }

  const std::string path = testing::TempDir() + "home-" + to_hex(random_bytes(8));
};

}  // namespace k8s_auth
