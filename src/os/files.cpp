#include "k8s_auth/os/files.h"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>

#include "k8s_auth/os/private_folder.h"
#include "k8s_auth/util/unicode.h"
#include "os/primitives.h"

namespace k8s_auth {
namespace {

enum class ReadEnd { kComplete, kFailed, kTooLarge, kLate };

// With no `deadline`, only a regular file is read.
ReadEnd read_all(Handle::Native file, std::size_t limit, const Deadline* deadline,
                 std::string& bytes) {
  const auto size = size_if_regular(file);
  if (!size && deadline == nullptr) {
    return ReadEnd::kFailed;
  }
  if (size > limit) {
    return ReadEnd::kTooLarge;
  }
  bytes.resize(size > 0U ? *size + 1 : 4096);
  for (std::size_t length = 0; length <= limit;) {
    if (length == bytes.size()) {
      bytes.resize(length * 4 > limit ? limit + 1 : length * 2);
    }
    const auto count = read_some(file, std::span{bytes}.subspan(length), size ? nullptr : deadline);
    if (!count) {
      return !size && last_failure().is(std::errc::timed_out) ? ReadEnd::kLate : ReadEnd::kFailed;
    }
    if (*count == 0) {
      bytes.resize(length);
      return ReadEnd::kComplete;
    }
    length += *count;
  }
  return ReadEnd::kTooLarge;
}

[[noreturn]] void fail_unreadable(const std::string& path, const FileRole& role, Outcome failure) {
  failure.throw_if_shortage();
  Diagnostic fault{.code = role.unreadable,
                   .topic = failure.is(std::errc::is_a_directory) ? Topic::kFolder : Topic::kOther};
  if (failure.is(std::errc::no_such_file_or_directory) || failure.is(std::errc::not_a_directory)) {
    fault.message = fmt::format("{} {} does not exist", role.name, path);
    fault.help = "check the path, and that the file is mounted where this program runs";
  } else {
    fault.message = fmt::format("cannot read {} {}: {}", role.name, path, failure.reason());
  }
  if (failure.is(std::errc::permission_denied)) {
    explain_denial(path, fault);
  }
  fail(std::move(fault));
}

std::string read_opened(Handle::Native file, const std::string& path, const FileRole& role,
                        const Deadline& deadline) {
  std::string bytes;
  switch (read_all(file, role.limit, &deadline, bytes)) {
    case ReadEnd::kFailed:
      fail_unreadable(path, role, last_failure());
    case ReadEnd::kLate:
      deadline.expire(fmt::format("waiting for {} {} to be written", role.name, path),
                      "check the program that writes it, or raise --timeout");
    case ReadEnd::kTooLarge:
      fail({.code = Exit::kInvalid,
            .message = fmt::format("{} {} is larger than the limit of {}", role.name, path,
                                   describe_size(role.limit)),
            .help = "check that this is the right file",
            .topic = Topic::kTooLarge});
    case ReadEnd::kComplete:
      break;
  }
  if (role.keeps_encoding) {
    return bytes;
  }
  std::string text = decode_text(std::move(bytes));
  if (has_utf16_mark(text)) {
    fail({.code = role.unreadable,
          .message = fmt::format("{} {} starts as UTF-16, but is damaged", role.name, path),
          .help = "save it again, as UTF-8"});
  }
  return text;
}

// A rename would put a file in the place of /dev/stdout or /dev/null.
void refuse_special_file(const std::string& path) {
  if (const FileStatus status = status_of(path, Links::kKeep);
      status.type != FileStatus::Type::kUnknown && !status.is_regular()) {
    fail({.code = Exit::kInvalid,
          .message = fmt::format("cannot write {}: it is {}", path,
                                 is_link(path) ? "a symbolic link" : "not a regular file"),
          .help = "name a regular file, or one that does not exist yet"});
  }
}

void require_written(const std::string& path, Outcome written) {
  if (!written) {
    fail({.code = Exit::kInvalid,
          .message = fmt::format("cannot write {}: {}", path, written.reason()),
          .help = "check that its folder exists, is writable and has room"});
  }
}

}  // namespace

std::optional<std::string> read_regular_file(const Handle& file, std::size_t limit) {
  std::string bytes;
  if (!file || read_all(file.get(), limit, nullptr, bytes) != ReadEnd::kComplete) {
    return std::nullopt;
  }
  return bytes;
}

std::string draft_name(const std::string& name) {
  return fmt::format("{}.{}-{}.tmp", name, own_process_id(),
                     std::chrono::steady_clock::now().time_since_epoch().count());
}

std::string read_file(const std::string& path, const FileRole& role, const Deadline& deadline) {
  const Handle file = open_file(path, Use::kRead);
  if (!file) {
    fail_unreadable(path, role, last_failure());
  }
  return read_opened(file.get(), path, role, deadline);
}

std::string read_text_input(const std::string& path, const FileRole& role,
                            const Deadline& deadline) {
  return path == "-" ? read_opened(native_stream(kStdin), "on stdin", role, deadline)
                     : read_file(path, role, deadline);
}

std::optional<std::string> read_if_present(const std::string& path, std::size_t limit) {
  auto bytes = read_bytes_if_present(path, limit);
  return bytes ? std::optional{decode_text(*std::move(bytes))} : std::nullopt;
}

std::optional<std::string> read_bytes_if_present(const std::string& path, std::size_t limit) {
  const Handle file = open_file(path, Use::kRead);
  if (!file) {
    last_failure().throw_if_shortage();  // a file taken for absent could select another identity
  }
  return read_regular_file(file, limit);
}

void write_atomically(const std::string& path, std::string_view bytes, FileKind kind) {
  refuse_special_file(path);
  require_written(path, replace_file(path, bytes, kind));
}

std::optional<Diagnostic> rewrite_file(const std::string& path, std::string_view bytes) {
  const std::string target = real_path(path);
  if (target.empty()) {
    write_atomically(path, bytes, FileKind::kPrivate);
    return std::nullopt;
  }
  refuse_special_file(target);
  Outcome ownership;
  require_written(target, replace_keeping_rights(target, bytes, ownership));
  if (!ownership) {
    return Diagnostic{.message =
                          fmt::format("{} could not keep its owner: {}", path, ownership.reason())};
  }
  return std::nullopt;
}

bool overwrite_json(const Handle& file, std::string text) {
  const auto size = size_if_regular(file.get());
  if (!size || text.size() > room_in(file.get())) {
    return false;
  }
  text.resize(std::max(text.size(), *size), ' ');
  return write_bytes(file.get(), text) && wait_for_disk(file.get());
}

bool overwrite_json(const std::string& path, std::string text) {
  return overwrite_json(open_file(path, Use::kOverwrite), std::move(text));
}

std::string with_home(std::string path, const std::string& home) {
  if (path == "~" || path.starts_with("~/") || path.starts_with(in_folder("~", ""))) {
    path.replace(0, 1, home);
  }
  return path;
}

bool is_folder(const std::string& path) {
  return status_of(path).type == FileStatus::Type::kFolder;
}

bool is_link(const std::string& path) {
  return status_of(path, Links::kKeep).type == FileStatus::Type::kLink;
}

void make_folders(const std::string& path) {
  std::error_code ignored;
  std::filesystem::create_directories(native_path(path), ignored);
}

void remove_empty_folder(const std::string& path) {
  std::error_code ignored;
  std::filesystem::remove(native_path(path), ignored);
}

}  // namespace k8s_auth
