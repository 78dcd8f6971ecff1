#pragma once

// winsock2.h must come before windows.h.
#include <winsock2.h>
#include <ws2tcpip.h>

#include <windows.h>

#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "k8s_auth/os/files.h"
#include "k8s_auth/os/handle.h"
#include "k8s_auth/os/process.h"

// What the sources for Windows share, and no other layer sees.
namespace k8s_auth {

struct Handle::Native {
  Native(HANDLE handle) : value(handle) {}
  operator HANDLE() const { return value; }
  HANDLE value;
};

inline constexpr DWORD kErrorIsFolder = 336;  // ERROR_DIRECTORY_NOT_SUPPORTED, which MinGW lacks
inline constexpr DWORD kErrorShunnedServer = APPLICATION_ERROR_MASK | 1;

SOCKET native_socket(const Handle& socket);
Handle adopt_socket(SOCKET socket);
bool is_socket(const Handle& handle);

// For what the system allocates with `LocalAlloc`.
template <typename Content>
using Local = std::unique_ptr<Content, decltype([](Content* block) { LocalFree(block); })>;

std::wstring widen(std::string_view text);
std::string narrow(std::wstring_view text);

// For a call that is given a buffer and its size, and returns the length that it wrote or needs.
template <typename Call>
std::wstring text_from(const Call& call) {
  std::wstring text;
  DWORD length = MAX_PATH;
  while (length >= text.size() && length != 0) {
    text.resize(std::size_t{length} * 2);
    length = call(text.data(), static_cast<DWORD>(text.size()));
  }
  text.resize(length);
  return text;
}

// In the form that has no limit of 260 characters. Empty if it is on a shunned server.
std::wstring native_path(const std::string& path);
std::string path_of(HANDLE file);
std::string system_folder();

// `CreateFileW`, which lets others read, write and replace the file unless `sharing` says less.
inline constexpr DWORD kShareAll = FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE;
Handle create_file(const std::string& path, DWORD access, DWORD disposition, DWORD flags = 0,
                   DWORD sharing = kShareAll);
Handle open_place(const std::string& path, DWORD access, bool follows_link = true);

FileStatus status_of(const Handle& file);
std::vector<std::string> list_some(const std::string& folder, std::size_t most);

// A file's times are counted from 1601.
inline constexpr std::int64_t kTicksPerSecond = 10'000'000;
inline constexpr std::int64_t kSecondsBefore1970 = 11'644'473'600;

// Fills a new file beside `path`, and renames it to that.
using FinishDraft = std::function<bool(const Handle& draft)>;
Outcome replace_by_draft(const std::string& path, std::string_view bytes,
                         const FinishDraft& finish);

// Makes a new file or folder this user's alone.
SECURITY_ATTRIBUTES* private_attributes();
bool inherit_rights(const Handle& file);  // from its folder, as an ordinary file does
Outcome copy_owner(const std::string& original, const Handle& copy);

// Who owns a file, and what others may do with it. Administrators and the system itself can take
// any right, and so are not counted as others.
struct Rights {
  std::string owner;  // a SID
  bool is_ours = false;
  bool is_systems = false;
  bool others_read = true;
  bool others_write = true;
};
Rights rights_of(const Handle& file);

// What starts a program, with arguments that reach it as they are.
struct CommandLine {
  std::string application;
  std::string text;
};
CommandLine command_line_for(const std::string& path, const Program& program);

}  // namespace k8s_auth
