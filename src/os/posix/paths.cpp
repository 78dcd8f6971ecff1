#include "k8s_auth/os/paths.h"

#include <pwd.h>
#include <unistd.h>

#include <array>
#include <filesystem>

#include "k8s_auth/os/system.h"
#include "k8s_auth/util/text.h"

namespace k8s_auth {

constexpr std::string_view kHomeVariable = "HOME";
constexpr std::string_view kTemporaryVariable = "TMPDIR";
constexpr std::string_view kTemporaryFolder = "/tmp";
constexpr std::string_view kTopFolder = "/";

bool is_absolute(std::string_view path) { return path.starts_with('/'); }

bool has_folder(std::string_view name) { return contains(name, "/"); }

// A view into `path`, which <filesystem> cannot give.
std::string_view base_name(std::string_view path) { return path.substr(path.rfind('/') + 1); }

std::string parent_folder(std::string_view path) {
  const std::filesystem::path parent = std::filesystem::path{path}.parent_path();
  return parent.empty() ? "." : parent;
}

std::string absolute_path(const std::string& path) {
  std::error_code failed;
  std::string absolute = std::filesystem::absolute(path, failed);
  return failed ? path : absolute;
}

std::vector<std::string_view> split_path_list(std::string_view list) { return split(list, ':'); }

std::string account_home() {
  limit_name_services();
  passwd entry{};
  passwd* found = nullptr;
  std::array<char, 16384> texts{};
  getpwuid_r(geteuid(), &entry, texts.data(), texts.size(), &found);
  return found == nullptr ? "" : found->pw_dir;
}

std::string config_folder_in(const std::string& home) { return home + "/.config"; }

std::string cache_folder_in(const std::string& home) { return home + "/.cache"; }

std::string arc_agent_program() { return "/opt/azcmagent/bin/himds"; }

std::string arc_key_folder() { return "/var/opt/azcmagent/tokens"; }

}  // namespace k8s_auth
