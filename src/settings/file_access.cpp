#include "k8s_auth/settings/file_access.h"

#include <filesystem>

namespace k8s_auth {

void FileAccess::check_permission(const FileRole& role) const {
  if (refuses_) {
    fail({.code = Exit::kCredentialFile, .message = std::string{role.name} + " was not opened"});
  }
}

std::string FileAccess::read_file(const std::string& path, const FileRole& role) const {
  screen(path, "");
  check_permission(role);
  std::string text = k8s_auth::read_file(path, role, *deadline_);
  screen(path, text);
  return text;
}

std::string FileAccess::read_text_input(const std::string& path, const FileRole& role) const {
  check_permission(role);
  return k8s_auth::read_text_input(path, role, *deadline_);
}

std::optional<std::string> FileAccess::read_if_present(const std::string& path) const {
  return refuses_ ? std::nullopt : k8s_auth::read_if_present(path);
}

std::optional<std::string> FileAccess::read_bytes_if_present(const std::string& path) const {
  return refuses_ ? std::nullopt : k8s_auth::read_bytes_if_present(path);
}

std::vector<std::string> FileAccess::list_folder(const std::string& path) const {
  return refuses_ ? std::vector<std::string>{} : k8s_auth::list_folder(path);
}

bool FileAccess::has(const std::string& path) const { return !refuses_ && path_exists(path); }

bool FileAccess::lacks(const std::string& path) const { return !refuses_ && !path_exists(path); }

bool FileAccess::is_empty(const std::string& path) const {
  std::error_code unreadable;
  return !refuses_ && std::filesystem::file_size(path, unreadable) == 0;
}

}  // namespace k8s_auth
