#include "k8s_auth/os/paths.h"

#include <algorithm>
#include <array>
#include <filesystem>
#include <mutex>

#include "k8s_auth/os/system.h"
#include "k8s_auth/util/text.h"
#include "os/primitives.h"

// This needs windows.h first.
#include <shlobj.h>

namespace k8s_auth {
namespace {

constexpr std::string_view kSeparators = "\\/";

bool is_separator(char character) { return character == '\\' || character == '/'; }

bool has_drive(std::string_view path) { return path.size() >= 2 && path[1] == ':'; }

std::string known_folder(int which) {
  std::array<wchar_t, MAX_PATH> path{};
  SHGetFolderPathW(nullptr, which, nullptr, SHGFP_TYPE_CURRENT, path.data());
  return narrow(path.data());
}

std::wstring full_path(const std::string& path) {
  return text_from([wide = widen(path)](wchar_t* text, DWORD size) {
    return GetFullPathNameW(wide.c_str(), size, text, nullptr);
  });
}

struct FileServers {
  std::mutex turn;
  bool are_limited = false;
  std::string named;  // text that holds their paths, as `comparable` gives it
};

FileServers& file_servers() {
  static FileServers servers;
  return servers;
}

std::string comparable(std::string_view text) {
  return replace_all(replace_all(to_lower(text), "/", "\\"), R"(\\?\unc\)", R"(\\)");
}

// A device may lead to a server too, so each one but NUL counts as a server.
bool is_on_shunned_server(std::wstring_view full) {
  if (!full.starts_with(LR"(\\)")) {
    return false;
  }
  const std::string path = comparable(narrow(full));
  const bool is_device = path.starts_with(R"(\\?\)") || path.starts_with(R"(\\.\)");
  const std::size_t end = path.find('\\', is_device ? 4 : 2);
  const std::scoped_lock turn{file_servers().turn};
  return file_servers().are_limited && path != R"(\\.\nul)" &&
         !contains(file_servers().named, end == std::string::npos ? path : path.substr(0, end + 1));
}

void note_file_servers_in(std::string_view text) {
  const std::scoped_lock turn{file_servers().turn};
  if (const std::string plain = comparable(text); !contains(file_servers().named, plain)) {
    file_servers().named += plain + "\\\n";
  }
}

}  // namespace

constexpr std::string_view kHomeVariable = "USERPROFILE";
constexpr std::string_view kCacheVariable = "LOCALAPPDATA";
constexpr std::string_view kTemporaryVariable = "TEMP";
constexpr std::string_view kProgramEnding = ".exe";

std::wstring native_path(const std::string& path) {
  constexpr std::size_t kLongestPlain = 240;  // a folder needs room for a name within the 260
  std::wstring full = path.empty() ? L"" : full_path(path);
  if (is_on_shunned_server(full)) {
    return L"";
  }
  if (full.size() < kLongestPlain || full.starts_with(LR"(\\?\)") || full.starts_with(LR"(\\.\)")) {
    return full;
  }
  return full.starts_with(LR"(\\)") ? LR"(\\?\UNC)" + full.substr(1) : LR"(\\?\)" + full;
}

std::string path_of(HANDLE file) {
  const std::string path = narrow(text_from([file](wchar_t* text, DWORD size) {
    return GetFinalPathNameByHandleW(file, text, size, VOLUME_NAME_DOS);
  }));
  constexpr std::string_view kOfShare = R"(\\?\UNC\)";
  constexpr std::string_view kOfDrive = R"(\\?\)";
  if (!path.starts_with(kOfShare)) {
    return path.substr(path.starts_with(kOfDrive) ? kOfDrive.size() : 0);
  }
  std::string on_server = R"(\\)" + path.substr(kOfShare.size());
  note_file_servers_in(on_server.substr(0, on_server.find('\\', 2)));  // a drive may have led there
  return on_server;
}

void shun_unnamed_file_servers() {
  note_file_servers_in(narrow(GetCommandLineW()) + "\n" + absolute_path(".") + "\n" +
                       running_binary());
  for (const std::string_view variable : process_environment()) {
    note_file_servers_in(variable);
  }
  const std::scoped_lock turn{file_servers().turn};
  file_servers().are_limited = true;
}

bool is_absolute(std::string_view path) {
  path.remove_prefix(has_drive(path) ? 2 : 0);
  return !path.empty() && is_separator(path.front());
}

bool has_folder(std::string_view name) {
  return has_drive(name) || std::ranges::any_of(name, is_separator);
}

std::string_view base_name(std::string_view path) {
  path.remove_prefix(has_drive(path) ? 2 : 0);
  return path.substr(path.find_last_of(kSeparators) + 1);
}

std::string parent_folder(std::string_view path) {
  const std::string parent = narrow(std::filesystem::path{widen(path)}.parent_path().native());
  return parent.empty() ? "." : parent;
}

std::string program_name(std::string_view path) {
  const std::string name = to_lower(base_name(path));
  const std::size_t dot = std::min(name.rfind('.'), name.size());
  return is_one_of(name.substr(dot), {".com", ".exe", ".bat", ".cmd"}) ? name.substr(0, dot) : name;
}

std::string in_folder(std::string_view folder, std::string_view rest) {
  return std::string{trim_end(folder, kSeparators)} + "\\" + replace_all(rest, "/", "\\");
}

std::string absolute_path(const std::string& path) {
  const std::string full = path.empty() || is_absolute(path) ? "" : narrow(full_path(path));
  return full.empty() ? path : full;
}

std::string plain_path(std::string_view path) {
  return narrow(std::filesystem::path{widen(path)}.lexically_normal().generic_wstring());
}

// An entry is quoted if it holds the separator.
std::vector<std::string_view> split_path_list(std::string_view list) {
  std::vector<std::string_view> entries;
  bool is_quoted = false;
  for (std::size_t at = 0, start = 0; at <= list.size(); ++at) {
    if (at == list.size() || (list[at] == ';' && !is_quoted)) {
      entries.push_back(trim(list.substr(start, at - start), "\""));
      start = at + 1;
    } else {
      is_quoted = is_quoted != (list[at] == '"');
    }
  }
  return entries;
}

std::string system_folder() { return narrow(text_from(GetSystemDirectoryW)); }

std::string top_folder() { return system_folder(); }

std::string temporary_folder() {
  return narrow(text_from([](wchar_t* text, DWORD size) { return GetTempPathW(size, text); }));
}

std::string account_home() { return known_folder(CSIDL_PROFILE); }

std::string cache_folder_in(const std::string& home) { return in_folder(home, "AppData/Local"); }

// kubectl takes the first of three homes that has a kubeconfig. With none, we only name the place.
std::string kubectl_home(const std::string& home, const Variables& variables) {
  const std::string as_on_unix = variables("HOME");
  const std::string drive = variables("HOMEDRIVE");
  const std::string path = variables("HOMEPATH");
  const std::string on_drive = drive.empty() || path.empty() ? "" : drive + path;
  for (const std::string& each : {as_on_unix, on_drive, home}) {
    if (!each.empty() && path_exists(in_folder(each, ".kube/config"))) {
      return each;
    }
  }
  return as_on_unix.empty() ? home : as_on_unix;
}

std::string vault_home(const std::string& home, const Variables& variables) {
  const std::string as_on_unix = variables("HOME");
  return as_on_unix.empty() ? home : as_on_unix;
}

std::string gcloud_home(const std::string& home, const Variables& variables) {
  const std::string roaming = variables("APPDATA");
  return in_folder(roaming.empty() ? in_folder(home, "AppData/Roaming") : roaming, "gcloud");
}

std::string arc_agent_program() {
  return in_folder(known_folder(CSIDL_PROGRAM_FILES), "AzureConnectedMachineAgent/himds.exe");
}

std::string arc_key_folder() {
  return in_folder(known_folder(CSIDL_COMMON_APPDATA), "AzureConnectedMachineAgent/Tokens");
}

}  // namespace k8s_auth
