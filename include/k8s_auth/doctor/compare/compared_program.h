#pragma once

#include <array>
#include <atomic>
#include <memory>
#include <mutex>
#include <span>
#include <string>
#include <vector>

#include "k8s_auth/doctor/checks/program.h"
#include "k8s_auth/settings/reader.h"

// The plugin that `doctor --compare` names, and running it as a client would.
namespace k8s_auth::doctor {

inline constexpr Setting kCompare{
    .flag = "compare",
    .help = "also run this plugin for each cluster, and fail where it logs in as someone else",
    .kind = Kind::kPath,
    .operator_only = true};

struct PluginRun {
  enum class Outcome { kToken, kFailed, kCutShort };

  Outcome outcome = Outcome::kFailed;
  Secret token;
  std::string how;  // when there is no token: "exits with code 20"
};

class ComparedProgram {
 public:
  ComparedProgram(FoundProgram program, Settings operators);

  [[nodiscard]] const std::string& path() const { return program_.path; }

  // Whether the stanza's `command` has this program's name. Its arguments are for no other.
  [[nodiscard]] bool serves(const ExecStanza& stanza) const;

  // The variables of a stanza that the program does not get, as they choose which code runs.
  [[nodiscard]] std::vector<std::string> withheld(const ExecStanza& stanza) const;

  // For a stanza that it serves, and that names one of our logins. The wait for a turn does not
  // count against `limit`.
  PluginRun run(const Cluster& cluster, Milliseconds limit);

 private:
  [[nodiscard]] std::vector<std::string> environment_for(const ExecStanza& stanza) const;

  FoundProgram program_;
  Settings operators_;
  // Each has one run at a time. Argo CD's own plugin takes about 100 MiB, in the controller's pod.
  std::array<std::mutex, 4> lanes_;
  std::atomic<std::size_t> runs_ = 0;
};

// Null without --compare. Throws when the program is missing, is this binary, or serves no cluster.
std::shared_ptr<ComparedProgram> program_to_compare(SettingsReader& settings,
                                                    std::span<const Cluster> clusters);

}  // namespace k8s_auth::doctor
