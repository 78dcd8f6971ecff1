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
constexpr std::string_view kCacheVariable = "XDG_CACHE_HOME";
constexpr std::string_view kProgramEnding;

std::string temporary_folder() { return "/tmp"; }

std::string top_folder() { return "/"; }

bool is_absolute(std::string_view path) { return path.starts_with('/'); }

bool has_folder(std::string_view name) { return contains(name, "/"); }

// A view into `path`, which <filesystem> cannot give.
std::string_view base_name(std::string_view path) { return path.substr(path.rfind('/') + 1); }

std::string parent_folder(std::string_view path) {
  const std::filesystem::path parent = std::filesystem::path{path}.parent_path();
  return parent.empty() ? "." : parent;
}

std::string program_name(std::string_view path) { return std::string{base_name(path)}; }

std::string in_folder(std::string_view folder, std::string_view rest) {
  return std::string{folder}.append("/").append(rest);
}

std::string plain_path(std::string_view path) {
  return std::filesystem::path{path}.lexically_normal();
}

std::string absolute_path(const std::string& path) {
  std::error_code failed;
  std::string absolute = std::filesystem::absolute(path, failed);
  return failed ? path : absolute;
}

// Here a path leads only to a server that is mounted.
void shun_unnamed_file_servers() {}

std::vector<std::string_view> split_path_list(std::string_view list) { return split(list, ':'); }

std::string account_home() {
  start_name_services();
  passwd entry{};
  passwd* found = nullptr;
  std::array<char, 16384> texts{};
  getpwuid_r(geteuid(), &entry, texts.data(), texts.size(), &found);
  return found == nullptr ? "" : found->pw_dir;
}

std::string kubectl_home(const std::string& home, const Variables& /*variables*/) { return home; }

std::string vault_home(const std::string& home, const Variables& /*variables*/) { return home; }

std::string gcloud_home(const std::string& home, const Variables& /*variables*/) {
  return home + "/.config/gcloud";
}

std::string cache_folder_in(const std::string& home) { return home + "/.cache"; }

std::string arc_agent_program() { return "/opt/azcmagent/bin/himds"; }

std::string arc_key_folder() { return "/var/opt/azcmagent/tokens"; }

}  // namespace k8s_auth
