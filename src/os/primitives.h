#pragma once

#include <curl/curl.h>

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "k8s_auth/os/console.h"
#include "k8s_auth/os/files.h"
#include "k8s_auth/os/process.h"
#include "native.h"  // of posix/ or windows/, as the build chooses

// What the shared sources of this layer need from each system's folder. After a call that fails,
// `last_failure` says why.
namespace k8s_auth {

Outcome last_failure();
inline Outcome outcome_of(bool succeeded) { return succeeded ? Outcome{} : last_failure(); }

// A file that this makes is private. No helper program inherits the handle.
enum class Use { kRead, kOverwrite, kAppend, kCreateNew };
Handle open_file(const std::string& path, Use use);
Handle::Native native_stream(Stream stream);

std::optional<std::size_t> size_if_regular(Handle::Native file);

// 0 at the end. A pipe or a terminal needs a `deadline`, and fails as timed out when that comes.
std::optional<std::size_t> read_some(Handle::Native file, std::span<char> room,
                                     const Deadline* deadline);

// What a socket or a pipe holds now: 0 at its end, and nothing while it is only silent.
std::optional<std::size_t> take_waiting(const Handle& source, std::span<char> room);

bool write_bytes(Handle::Native file, std::string_view bytes);
bool wait_for_disk(Handle::Native file);
bool remove_file(const std::string& path);

// How much a regular file can hold without taking more of the disk.
std::size_t room_in(Handle::Native file);

// These two replace a file by a rename. `ownership` fails if the file could not keep its owner.
Outcome replace_file(const std::string& path, std::string_view bytes, FileKind kind);
Outcome replace_keeping_rights(const std::string& path, std::string_view bytes, Outcome& ownership);

bool copy_rights(const std::string& original, const Handle& copy);
bool is_open_to_others(const std::string& path);
bool close_to_others(const std::string& path);

// Adds who may read the file, who we are, and what to do.
void explain_denial(const std::string& path, Diagnostic& fault);

// No helper program inherits it. `native.h` turns it into a `Handle` and back.
curl_socket_t open_socket(int family, int type, int protocol);

// So that it does not block, and takes its port alone, also just after an earlier run.
bool prepare_listener(const Handle& socket);

// Throws a shortage unless this many more can be opened now.
void require_handles(std::size_t count);

struct Pipe {
  Handle reader;
  Handle writer;
};

// A started helper. It is ended however its caller leaves.
class Child {
 public:
  virtual ~Child() = default;

  // Waits a moment, or less if something happens. Nothing while the helper runs.
  virtual std::optional<int> await_status() = 0;

  Handle output;
  Handle errors;
};

// One that `prompts` shares our stdin and stderr.
std::unique_ptr<Child> start_child(const std::string& path, const Program& program, bool prompts);

// The other way round: the shared sources define these for each system's folder.

std::optional<std::string> read_regular_file(const Handle& file, std::size_t limit);
bool overwrite_json(const Handle& file, std::string text);
std::string draft_name(const std::string& name);

// One entry for each name, in the order of the names.
std::vector<std::string> environment_of(const Program& program);
[[noreturn]] void fail_to_start(const Program& program, Outcome failure);

}  // namespace k8s_auth
