#include "k8s_auth/os/process.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cerrno>
#include <csignal>
#include <system_error>

#include "k8s_auth/os/console.h"
#include "k8s_auth/os/files.h"
#include "os/primitives.h"

namespace k8s_auth {
namespace {

// What `kill` needs to end each running helper: its pid, negated when it leads a group.
using KillTargets = std::array<std::atomic<pid_t>, 256>;

KillTargets& kill_targets() {
  static KillTargets targets{};
  return targets;
}

struct Deferral {
  std::atomic<int> holders;
  std::atomic<int> signal_number;  // of the one that waits
};

Deferral& deferral() {
  static Deferral state{};
  return state;
}

void end_helpers_and_die(int signal_number) {
  for (const auto& target : kill_targets()) {
    if (const pid_t pid = target.load(); pid != 0) {
      kill(pid, SIGKILL);
    }
  }
  static_cast<void>(signal(signal_number, SIG_DFL));
  static_cast<void>(raise(signal_number));
}

extern "C" void stop_on_signal(int signal_number) {
  constexpr unsigned kLongestDeferral = 10;
  if (const int waiting = deferral().signal_number.exchange(signal_number); waiting != 0) {
    end_helpers_and_die(waiting);
  } else if (deferral().holders == 0) {
    end_helpers_and_die(signal_number);
  } else {
    alarm(kLongestDeferral);
  }
}

void handle_stop_signals() {
  for (const int signal_number : {SIGTERM, SIGINT, SIGHUP, SIGALRM}) {
    struct sigaction action {};
    if (sigaction(signal_number, nullptr, &action) == 0 && action.sa_handler == SIG_DFL) {
      action.sa_handler = stop_on_signal;
      action.sa_flags = SA_RESTART;
      sigaction(signal_number, &action, nullptr);
    }
  }
}

class Spawned : public Child {
 public:
  Spawned(pid_t pid, bool leads_group) : pid_(pid), target_(leads_group ? -pid : pid) {
    exchange_target(0, target_);
  }
  Spawned(const Spawned&) = delete;
  Spawned& operator=(const Spawned&) = delete;
  ~Spawned() override {
    kill(target_, SIGKILL);
    exchange_target(target_, 0);
    waitpid(pid_, nullptr, 0);
  }

  // Does not reap it, so that its pid cannot be reused before its group is ended.
  std::optional<int> await_status() override {
    wait_for_input({output.get(), errors.get()}, Milliseconds{output ? 50 : 1});
    siginfo_t info{};
    if (waitid(P_PID, static_cast<id_t>(pid_), &info, WEXITED | WNOHANG | WNOWAIT) != 0 ||
        info.si_pid == 0) {
      return std::nullopt;
    }
    return info.si_code == CLD_EXITED ? info.si_status : 128 + info.si_status;
  }

 private:
  static void exchange_target(pid_t from, pid_t to) {
    for (auto& target : kill_targets()) {
      if (pid_t expected = from; target.compare_exchange_strong(expected, to)) {
        return;
      }
    }
  }

  pid_t pid_;
  pid_t target_;
};

Pipe make_pipe() {
  std::array<int, 2> ends{-1, -1};
  if (!open_pipe(ends)) {
    throw_if_shortage(errno);
    fail({.message = "cannot make a pipe: " + system_reason(errno)});
  }
  fcntl(ends[0], F_SETFL, O_NONBLOCK);
  return {Descriptor{ends[0]}, Descriptor{ends[1]}};
}

// Any pipe has room for so few bytes.
Descriptor pipe_holding(std::string_view bytes) {
  Pipe pipe = make_pipe();
  write_bytes(pipe.writer.get(), bytes);
  return std::move(pipe.reader);
}

std::vector<char*> as_pointers(std::vector<std::string>& texts) {
  std::vector<char*> pointers(texts.size() + 1);
  std::transform(texts.begin(), texts.end(), pointers.begin(),
                 [](std::string& text) { return text.data(); });
  return pointers;
}

// `streams` become its descriptors 0 to 2, with -1 for the null device. Returns an `errno`.
int spawn(const std::string& path, const Program& program, std::array<int, 3> streams,
          bool own_group, pid_t& pid) {
  static_cast<void>(signal(SIGCHLD, SIG_DFL));  // if it came ignored, no status could be read
  std::vector<std::string> arguments = program.arguments;
  std::vector<std::string> environment = environment_of(program);
  posix_spawn_file_actions_t actions{};
  posix_spawn_file_actions_init(&actions);
  for (int number = 0; const int stream : streams) {
    if (stream < 0) {
      posix_spawn_file_actions_addopen(&actions, number, "/dev/null", O_RDWR, 0);
    } else {
      posix_spawn_file_actions_adddup2(&actions, stream, number);
    }
    ++number;
  }
  if (!program.folder.empty()) {
    posix_spawn_file_actions_addchdir_np(&actions, program.folder.c_str());
  }
  posix_spawnattr_t attributes{};
  posix_spawnattr_init(&attributes);
  sigset_t restored{};
  sigemptyset(&restored);
  sigaddset(&restored, SIGPIPE);
  sigaddset(&restored, SIGXFSZ);
  posix_spawnattr_setsigdefault(&attributes, &restored);
  posix_spawnattr_setflags(&attributes,
                           static_cast<short>(POSIX_SPAWN_SETSIGDEF | isolating_spawn_flags() |
                                              (own_group ? POSIX_SPAWN_SETPGROUP : 0)));
  const auto start = [&](const char* file) {
    return posix_spawn(&pid, file, &actions, &attributes, as_pointers(arguments).data(),
                       as_pointers(environment).data());
  };
  int reason = start(path.c_str());
  if (reason == ENOEXEC) {  // as in a shell, a file with no #! line is a shell script
    arguments.front() = path;
    arguments.insert(arguments.begin(), "sh");
    reason = start("/bin/sh");
  }
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  return reason;
}

}  // namespace

std::vector<std::string> shell_arguments(const std::string& line) {
  return {"/bin/sh", "-c", line};
}

std::optional<std::string> find_program(const Program& program) {
  const std::string& name = program.arguments.at(0);
  if (has_folder(name)) {
    return path_exists(name) ? std::optional{name} : std::nullopt;
  }
  const std::string folders = program.variable("PATH").value_or("/usr/local/bin:/usr/bin:/bin");
  for (const std::string_view folder : split_path_list(folders)) {
    // As in Go, a program is never taken from the working directory.
    const std::string path = fmt::format("{}/{}", folder, name);
    if (is_absolute(folder) && access(path.c_str(), X_OK) == 0 && !is_folder(path)) {
      return path;
    }
  }
  return std::nullopt;
}

std::unique_ptr<Child> start_child(const std::string& path, const Program& program, bool prompts) {
  Pipe output = make_pipe();
  Pipe errors = make_pipe();
  const Descriptor input = program.input.empty() ? Descriptor{} : pipe_holding(program.input);
  std::array<int, 3> streams{input.get(), output.writer.get(), errors.writer.get()};
  if (prompts) {
    streams = {kStdin, output.writer.get(), kStderr};
  }
  // A stop that came before the pid is noted would leave the helper running.
  const DeferredStop until_noted;
  pid_t pid = 0;
  // Only the terminal's own process group may read from it.
  const int reason = spawn(path, program, streams, !prompts, pid);
  if (reason == EAGAIN) {
    throw std::system_error{reason, std::generic_category()};  // as a thread that cannot start
  }
  if (reason != 0) {
    fail_to_start(program, Outcome{reason});
  }
  auto child = std::make_unique<Spawned>(pid, !prompts);
  child->output = std::move(output.reader);
  child->errors = std::move(errors.reader);
  return child;
}

bool launch_program(const Program& program) {
  const auto path = find_program(program);
  pid_t pid = 0;
  if (!path || spawn(*path, program, {-1, -1, -1}, true, pid) != 0) {
    return false;
  }
  for (const Deadline moment{real_clock(), Milliseconds{500}}; !moment.passed();
       moment.clock().sleep(Milliseconds{10})) {
    if (int status = 0; waitpid(pid, &status, WNOHANG) == pid) {
      return status == 0;
    }
  }
  return true;
}

bool open_link(const std::string& url, const std::vector<std::string>& environment) {
  return std::ranges::any_of(link_openers(), [&](const std::string& name) {
    return launch_program({.name = name, .arguments = {name, url}, .environment = environment});
  });
}

DeferredStop::DeferredStop() {
  if (deferral().holders++ == 0 && deferral().signal_number != 0) {
    end_helpers_and_die(deferral().signal_number);  // another thread is doing so already
  }
  handle_stop_signals();
}

DeferredStop::~DeferredStop() {
  if (--deferral().holders == 0 && deferral().signal_number != 0) {
    end_helpers_and_die(deferral().signal_number);
  }
}

}  // namespace k8s_auth
