#include "k8s_auth/os/system.h"

#include <array>
#include <cstdlib>
#include <ctime>

#include "k8s_auth/util/powershell.h"
#include "k8s_auth/util/text.h"
#include "os/primitives.h"

// These need windows.h first.
#include <bcrypt.h>
#include <shellapi.h>
#include <winternl.h>

namespace k8s_auth {

// What `main` is given has lost every character that the system's code page lacks.
std::vector<std::string> process_arguments(int count, char** /*arguments*/) {
  const Local<wchar_t*> words{CommandLineToArgvW(GetCommandLineW(), &count)};
  std::vector<std::string> arguments;
  for (const wchar_t* word : std::span{words.get(), words ? static_cast<std::size_t>(count) : 0}) {
    arguments.push_back(narrow(word));
  }
  return arguments;
}

std::vector<std::string_view> process_environment() {
  static const std::vector<std::string> known = [] {
    const std::unique_ptr<wchar_t, decltype(&FreeEnvironmentStringsW)> block{
        GetEnvironmentStringsW(), FreeEnvironmentStringsW};
    std::vector<std::string> entries;
    for (const wchar_t* at = block.get(); at != nullptr && *at != 0; at += wcslen(at) + 1) {
      // One with no name is a drive's working directory.
      std::string entry = narrow(at);
      if (const std::size_t sign = entry.find('='); sign != 0) {
        entries.push_back(entry.replace(0, sign, variable_name(entry.substr(0, sign))));
      }
    }
    return entries;
  }();
  return {known.begin(), known.end()};
}

std::string variable_name(std::string_view name) { return to_upper(name); }

void forget_variable(const char* name) { _putenv_s(name, ""); }

std::string for_users_shell(std::string_view commands) { return as_powershell(commands); }

std::string host_name() {
  std::array<wchar_t, 256> name{};
  auto size = static_cast<DWORD>(name.size());
  GetComputerNameExW(ComputerNameDnsHostname, name.data(), &size);
  return narrow(name.data());
}

std::string random_bytes(std::size_t count) {
  std::vector<UCHAR> bytes(count);
  if (BCryptGenRandom(nullptr, bytes.data(), static_cast<ULONG>(count),
                      BCRYPT_USE_SYSTEM_PREFERRED_RNG) != 0) {
    fail({.message = "Windows gives no random numbers"});
  }
  return {bytes.begin(), bytes.end()};
}

TimePoint from_local_time(TimePoint as_if_utc) {
  const std::time_t seconds = to_epoch(as_if_utc);
  std::tm parts{};
  static_cast<void>(gmtime_s(&parts, &seconds));
  parts.tm_isdst = -1;
  return from_epoch(std::mktime(&parts));
}

Seconds time_since_boot() { return std::chrono::floor<Seconds>(Milliseconds{GetTickCount64()}); }

// The time of the start. Setting the clock moves it, which only costs a cached token.
std::string boot_id() {
  SYSTEM_TIMEOFDAY_INFORMATION times{};
  NtQuerySystemInformation(SystemTimeOfDayInformation, &times, sizeof times, nullptr);
  return std::to_string(times.BootTime.QuadPart / kTicksPerSecond);
}

std::string product_name() {
  std::array<wchar_t, 256> name{};
  DWORD size = sizeof name;
  return RegGetValueW(HKEY_LOCAL_MACHINE, LR"(HARDWARE\DESCRIPTION\System\BIOS)",
                      L"SystemProductName", RRF_RT_REG_SZ, nullptr, name.data(), &size) == 0
             ? narrow(name.data())
             : "";
}

std::string running_binary() {
  return narrow(
      text_from([](wchar_t* text, DWORD size) { return GetModuleFileNameW(nullptr, text, size); }));
}

// A crash makes no report, which would hold our memory, and no library comes from the folder that
// we lie in, which may be Downloads.
void harden_process() {
  SetErrorMode(SEM_FAILCRITICALERRORS | SEM_NOGPFAULTERRORBOX);
  SetDefaultDllDirectories(LOAD_LIBRARY_SEARCH_SYSTEM32);
}

}  // namespace k8s_auth
