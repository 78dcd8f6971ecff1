#pragma once

#include <string>

#include "k8s_auth/base/clock.h"
#include "k8s_auth/base/json.h"

namespace k8s_auth::generate {

// The file PATH.lock, which kubectl creates while it writes PATH.
class KubectlLock {
 public:
  KubectlLock(const std::string& path, const Deadline& deadline);
  KubectlLock(const KubectlLock&) = delete;
  KubectlLock& operator=(const KubectlLock&) = delete;
  KubectlLock(KubectlLock&&) = delete;
  KubectlLock& operator=(KubectlLock&&) = delete;
  ~KubectlLock();

 private:
  std::string held_;
};

// A kubeconfig that is edited in place. `-` is read from stdin and saved to stdout.
class EditedKubeconfig {
 public:
  EditedKubeconfig(std::string path, const Deadline& deadline);

  [[nodiscard]] const std::string& path() const { return path_; }
  Json& content() { return content_; }

  // Throws when `save` would have to replace a file that it must not.
  void check_writable() const;

  // Keeps the file's mode, its owner and any link to it. An unchanged file is left alone.
  void save() const;

 private:
  std::string path_;
  KubectlLock lock_;
  bool is_json_ = false;
  Json original_;
  Json content_;
  std::string unread_;  // later documents, which kubectl ignores and we keep as they are
};

}  // namespace k8s_auth::generate
