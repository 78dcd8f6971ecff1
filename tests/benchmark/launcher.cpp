// Runs jobs and records what each one cost. A child inherits its parent's peak RSS, so the parent
// must be far smaller than Python.
//
//   launcher AT_ONCE JOBS COSTS
//   launcher --one COSTS PATH ARGUMENT...   (in its own environment; appends to COSTS)
//
// Each line of JOBS holds, between tabs, NAME=value pairs, then an absolute path and its arguments.
// Each line of COSTS holds a job's index, wait status, wall and CPU microseconds, and peak KiB.

#include <spawn.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace {

using Clock = std::chrono::steady_clock;
using File = std::unique_ptr<std::FILE, int (*)(std::FILE*)>;

struct Job {
  long index = 0;
  Clock::time_point started;
};

// Empty at the end of the file.
std::vector<std::string> read_words(std::FILE* file) {
  std::vector<std::string> words(1);
  for (int byte = std::fgetc(file); byte != EOF; byte = std::fgetc(file)) {
    if (byte == '\n') {
      return words;
    }
    if (byte == '\t') {
      words.emplace_back();
    } else {
      words.back() += static_cast<char>(byte);
    }
  }
  return {};
}

bool spawn(char** arguments, char** environment, long index, std::map<pid_t, Job>& running) {
  const Job job{.index = index, .started = Clock::now()};
  pid_t child = 0;
  if (posix_spawn(&child, *arguments, nullptr, nullptr, arguments, environment) != 0) {
    return false;
  }
  running[child] = job;
  return true;
}

bool start(std::vector<std::string>& words, long index, std::map<pid_t, Job>& running) {
  std::vector<char*> environment;
  std::vector<char*> arguments;
  for (std::string& word : words) {
    (arguments.empty() && !word.starts_with('/') ? environment : arguments).push_back(word.data());
  }
  environment.push_back(nullptr);
  arguments.push_back(nullptr);
  return spawn(arguments.data(), environment.data(), index, running);
}

long microseconds(const timeval& time) { return time.tv_sec * 1'000'000 + time.tv_usec; }

bool finish_one(std::map<pid_t, Job>& running, std::FILE* costs) {
  int status = 0;
  rusage usage{};
  const pid_t child = wait4(-1, &status, 0, &usage);
  const Clock::time_point ended = Clock::now();
  const Job job = running.at(child);
  running.erase(child);
  const long wall = (ended - job.started) / std::chrono::microseconds(1);
  const long cpu = microseconds(usage.ru_utime) + microseconds(usage.ru_stime);
  std::string line;
  for (const long figure : {job.index, long{status}, wall, cpu, usage.ru_maxrss}) {
    line += std::to_string(figure) + ' ';
  }
  return std::fputs((line + '\n').c_str(), costs) != EOF;
}

bool run_one(const char* costs_path, char** command) {
  const File costs(std::fopen(costs_path, "ae"), std::fclose);
  std::map<pid_t, Job> running;
  return costs && spawn(command, environ, 0, running) && finish_one(running, costs.get());
}

}  // namespace

int main(int argc, char** argv) {
  const std::span<char*> arguments(argv, static_cast<std::size_t>(argc));
  if (arguments.size() >= 4 && std::string_view{arguments[1]} == "--one") {
    return run_one(arguments[2], &arguments[3]) ? EXIT_SUCCESS : EXIT_FAILURE;
  }
  if (arguments.size() != 4) {
    return EXIT_FAILURE;
  }
  const std::size_t at_once = std::strtoul(arguments[1], nullptr, 10);
  const File jobs(std::fopen(arguments[2], "re"), std::fclose);
  const File costs(std::fopen(arguments[3], "we"), std::fclose);
  bool fine = jobs && costs;
  std::map<pid_t, Job> running;
  for (long index = 0; fine; ++index) {
    std::vector<std::string> words = read_words(jobs.get());
    if (words.empty()) {
      break;
    }
    fine = start(words, index, running) &&
           (running.size() < at_once || finish_one(running, costs.get()));
  }
  while (fine && !running.empty()) {
    fine = finish_one(running, costs.get());
  }
  return fine ? EXIT_SUCCESS : EXIT_FAILURE;
}
