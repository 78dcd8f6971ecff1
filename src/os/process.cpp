#include "k8s_auth/os/process.h"

#include <fmt/core.h>

#include <map>

#include "k8s_auth/os/network.h"
#include "k8s_auth/os/system.h"
#include "os/primitives.h"

namespace k8s_auth {
namespace {

void drain(Handle& reader, std::string& bytes, const Program& program) {
  read_waiting(reader, bytes);
  if (bytes.size() > kSizeLimit) {
    fail({.code = Exit::kInvalid,
          .message = fmt::format("the output of {} is larger than the limit of {}", program.name,
                                 describe_size(kSizeLimit))});
  }
}

std::string name_in(std::string_view entry) {
  return variable_name(entry.substr(0, entry.find('=')));
}

}  // namespace

std::optional<std::string> Program::variable(std::string_view wanted) const {
  std::optional<std::string> value;
  for (const std::string& entry : environment) {
    if (entry.size() > wanted.size() && name_in(entry) == wanted) {
      value = entry.substr(wanted.size() + 1);
    }
  }
  return value;
}

std::vector<std::string> environment_of(const Program& program) {
  std::map<std::string, std::string> by_name;
  for (const std::string& entry : program.environment) {
    by_name[name_in(entry)] = entry;
  }
  std::vector<std::string> entries;
  entries.reserve(by_name.size());
  for (auto& [name, entry] : by_name) {
    entries.push_back(std::move(entry));
  }
  return entries;
}

void fail_to_start(const Program& program, Outcome failure) {
  failure.throw_if_shortage();
  fail({.code = Exit::kCredentialFile,
        .message = fmt::format("cannot start {}: {}", program.name, failure.reason()),
        .help = "check that it is an executable for this machine"});
}

ProgramResult run_program(const Program& program, Deadline& deadline) {
  const auto path = find_program(program);
  if (!path) {
    fail({.code = Exit::kCredentialFile,
          .message = fmt::format("{} was not found: it is not installed, or not on the PATH",
                                 program.name),
          .help = "install it where this program runs, or use a login that needs no helper"});
  }
  const auto child = start_child(*path, program, program.may_prompt && is_terminal(kStdin));
  const Deadline limit = deadline.binding() ? deadline.within(program.limit)
                                            : Deadline{deadline.clock(), program.limit};
  ProgramResult result;
  // Its exit is the end: something that it left running may hold the pipes open for ever.
  for (std::optional<int> status; !status; result.status = status.value_or(0)) {
    if (limit.passed()) {
      const bool is_own_limit = limit.length() == program.limit;
      limit.expire("waiting for " + program.name,
                   fmt::format("run it by hand to see what it waits for, or {}",
                               is_own_limit ? program.limit_help : "raise --timeout"));
    }
    status = child->await_status();
    drain(child->output, result.output, program);
    drain(child->errors, result.errors, program);
    if (status == 0 && child->output && result.output.empty() && result.errors.empty()) {
      status.reset();  // the answer is still on its way, through a child such as `tee`
    }
  }
  if (!deadline.binding() && deadline.passed()) {
    deadline = deadline.renewed();
  }
  return result;
}

}  // namespace k8s_auth
