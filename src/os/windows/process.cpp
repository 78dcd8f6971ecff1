#include "k8s_auth/os/process.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <mutex>

#include "k8s_auth/util/text.h"
#include "os/primitives.h"

// These need windows.h first.
#include <objbase.h>
#include <shellapi.h>

namespace k8s_auth {
namespace {

using Streams = std::array<HANDLE, 3>;

struct Deferral {
  std::atomic<int> holders;
  std::atomic<bool> is_stop_waiting;
};

Deferral& deferral() {
  static Deferral state{};
  return state;
}

// It runs on a thread of its own, and the process ends when it returns.
BOOL WINAPI await_holders(DWORD /*event*/) {
  constexpr DWORD kLongestDeferral = 10'000;
  if (!deferral().is_stop_waiting.exchange(true) && deferral().holders > 0) {
    Sleep(kLongestDeferral);
  }
  return FALSE;
}

Pipe make_pipe(const Program& program) {
  constexpr DWORD kRoom = 65536;
  HANDLE reader = nullptr;
  HANDLE writer = nullptr;
  if (CreatePipe(&reader, &writer, nullptr, kRoom) == 0) {
    fail_to_start(program, last_failure());
  }
  return {Handle{reader}, Handle{writer}};
}

Handle inheritable(HANDLE original) {
  HANDLE copy = nullptr;
  DuplicateHandle(GetCurrentProcess(), original, GetCurrentProcess(), &copy, 0, TRUE,
                  DUPLICATE_SAME_ACCESS);
  return Handle{copy};
}

// Of our handles, it inherits only `streams`. It waits to be resumed.
PROCESS_INFORMATION create_process(const std::string& path, const Program& program,
                                   const Streams& streams, DWORD flags) {
  const CommandLine line = command_line_for(path, program);
  std::wstring environment;
  for (const std::string& entry : environment_of(program)) {
    environment.append(widen(entry.c_str())).push_back(L'\0');  // NOLINT(*-cstr): ends at a NUL
  }
  environment.push_back(L'\0');

  const std::array copies{inheritable(streams[0]), inheritable(streams[1]),
                          inheritable(streams[2])};
  Streams passed{copies[0].get(), copies[1].get(), copies[2].get()};
  STARTUPINFOEXW start{.StartupInfo = {.cb = sizeof start,
                                       .dwFlags = STARTF_USESTDHANDLES,
                                       .hStdInput = passed[0],
                                       .hStdOutput = passed[1],
                                       .hStdError = passed[2]}};
  const auto count = std::remove(passed.begin(), passed.end(), nullptr) - passed.begin();
  SIZE_T size = 0;
  InitializeProcThreadAttributeList(nullptr, 1, 0, &size);
  const Local<void> attributes{LocalAlloc(LPTR, size)};
  start.lpAttributeList = static_cast<LPPROC_THREAD_ATTRIBUTE_LIST>(attributes.get());
  PROCESS_INFORMATION started{};
  if (!attributes || InitializeProcThreadAttributeList(start.lpAttributeList, 1, 0, &size) == 0 ||
      UpdateProcThreadAttribute(start.lpAttributeList, 0, PROC_THREAD_ATTRIBUTE_HANDLE_LIST,
                                passed.data(), count * sizeof(HANDLE), nullptr, nullptr) == 0 ||
      CreateProcessW(
          widen(line.application).c_str(), widen(line.text).data(), nullptr, nullptr, TRUE,
          flags | CREATE_SUSPENDED | CREATE_UNICODE_ENVIRONMENT | EXTENDED_STARTUPINFO_PRESENT,
          environment.data(), program.folder.empty() ? nullptr : widen(program.folder).c_str(),
          &start.StartupInfo, &started) == 0) {
    fail_to_start(program, last_failure());
  }
  return started;
}

// Windows ends all that is in a job when its last handle closes, also if we are killed.
class Job : public Child {
 public:
  // What a helper starts while it prompts, such as a browser, may stay.
  Job(const PROCESS_INFORMATION& started, bool prompts) : process_(started.hProcess) {
    const Handle thread{started.hThread};
    JOBOBJECT_EXTENDED_LIMIT_INFORMATION limits{};
    limits.BasicLimitInformation.LimitFlags =
        JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE | (prompts ? JOB_OBJECT_LIMIT_SILENT_BREAKAWAY_OK : 0);
    SetInformationJobObject(job_.get(), JobObjectExtendedLimitInformation, &limits, sizeof limits);
    AssignProcessToJobObject(job_.get(), process_.get());
    ResumeThread(thread.get());
  }

  // Pipes cannot be waited for, so the moment is short.
  std::optional<int> await_status() override {
    constexpr DWORD kMoment = 5;
    DWORD status = 0;
    if (has_ended_) {
      Sleep(kMoment);
    }
    has_ended_ = WaitForSingleObject(process_.get(), kMoment) == WAIT_OBJECT_0 &&
                 GetExitCodeProcess(process_.get(), &status) != 0;
    return has_ended_ ? std::optional{static_cast<int>(status)} : std::nullopt;
  }

 private:
  Handle process_;
  Handle job_{CreateJobObjectW(nullptr, nullptr)};
  bool has_ended_ = false;
};

// `az` alone is a script for Git Bash, which lies beside az.cmd.
std::optional<std::string> with_program_ending(const std::string& path, std::string_view endings) {
  if (is_program_file(path)) {
    return path;
  }
  for (const std::string_view ending : split(endings, ';')) {
    if (std::string whole = path + to_lower(ending); is_program_file(whole)) {
      return whole;
    }
  }
  return std::nullopt;
}

}  // namespace

std::optional<std::string> find_program(const Program& program) {
  const std::string& name = program.arguments.at(0);
  const std::string endings = program.variable("PATHEXT").value_or(".com;.exe;.bat;.cmd");
  if (has_folder(name)) {
    return with_program_ending(name, endings);
  }
  const std::string folders = program.variable("PATH").value_or("");
  for (const std::string_view folder : split_path_list(folders)) {
    // As in Go, a program is never taken from the working directory.
    if (auto path = is_absolute(folder) ? with_program_ending(in_folder(folder, name), endings)
                                        : std::nullopt) {
      return path;
    }
  }
  return std::nullopt;
}

std::unique_ptr<Child> start_child(const std::string& path, const Program& program, bool prompts) {
  Pipe output = make_pipe(program);
  Pipe errors = make_pipe(program);
  Pipe input = make_pipe(program);
  write_bytes(input.writer.get(), program.input);
  Streams streams{input.reader.get(), output.writer.get(), errors.writer.get()};
  if (prompts) {
    streams = {native_stream(kStdin), output.writer.get(), native_stream(kStderr)};
  }
  // A stop that came before the helper is in its job would leave it behind.
  const DeferredStop until_in_job;
  auto child = std::make_unique<Job>(
      create_process(path, program, streams, prompts ? 0 : CREATE_NO_WINDOW), prompts);
  child->output = std::move(output.reader);
  child->errors = std::move(errors.reader);
  return child;
}

bool launch_program(const Program& program) {
  const auto path = find_program(program);
  const Handle nothing = create_file("NUL", GENERIC_READ | GENERIC_WRITE, OPEN_EXISTING);
  PROCESS_INFORMATION started{};
  try {
    started = create_process(path.value_or(""), program,
                             {nothing.get(), nothing.get(), nothing.get()}, CREATE_NO_WINDOW);
  } catch (const Error&) {
    return false;
  }
  const Handle process{started.hProcess};
  ResumeThread(Handle{started.hThread}.get());
  constexpr DWORD kFirstMoments = 500;
  DWORD status = 0;
  return WaitForSingleObject(process.get(), kFirstMoments) != WAIT_OBJECT_0 ||
         (GetExitCodeProcess(process.get(), &status) != 0 && status == 0);
}

// Windows would also open a file or start a program this way, so only a web page is passed on.
bool open_link(const std::string& url, const std::vector<std::string>& /*environment*/) {
  const std::string start = to_lower(url.substr(0, 8));
  if ((!start.starts_with("https://") && !start.starts_with("http://")) ||
      url.find_first_of("\" ") != std::string::npos) {
    return false;
  }
  const std::wstring link = widen(url);
  CoInitializeEx(nullptr, COINIT_APARTMENTTHREADED | COINIT_DISABLE_OLE1DDE);
  SHELLEXECUTEINFOW request{.cbSize = sizeof request,
                            .fMask = SEE_MASK_NOASYNC | SEE_MASK_FLAG_NO_UI,
                            .lpVerb = L"open",
                            .lpFile = link.c_str(),
                            .nShow = SW_SHOWNORMAL};
  return ShellExecuteExW(&request) != 0;
}

DeferredStop::DeferredStop() {
  static std::once_flag handled;
  std::call_once(handled, [] { SetConsoleCtrlHandler(await_holders, TRUE); });
  if (deferral().holders++ == 0 && deferral().is_stop_waiting) {
    ExitProcess(CONTROL_C_EXIT);  // another thread is doing so already
  }
}

DeferredStop::~DeferredStop() {
  if (--deferral().holders == 0 && deferral().is_stop_waiting) {
    ExitProcess(CONTROL_C_EXIT);
  }
}

}  // namespace k8s_auth
