#include "k8s_auth/os/handle.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <bit>
#include <future>
#include <thread>

#include "k8s_auth/os/resources.h"
#include "k8s_auth/util/text.h"
#include "os/primitives.h"

namespace k8s_auth {
namespace {

// A handle's lowest bit is the program's to use. Sockets have their own way to close.
constexpr std::uintptr_t kSocketMark = 1;

constexpr auto kMeanings = std::to_array<std::pair<int, std::errc>>({
    {ERROR_FILE_NOT_FOUND, std::errc::no_such_file_or_directory},
    {ERROR_PATH_NOT_FOUND, std::errc::no_such_file_or_directory},
    {ERROR_INVALID_DRIVE, std::errc::no_such_file_or_directory},
    {ERROR_INVALID_NAME, std::errc::no_such_file_or_directory},
    {kErrorIsFolder, std::errc::is_a_directory},
    {ERROR_ACCESS_DENIED, std::errc::permission_denied},
    {ERROR_FILE_EXISTS, std::errc::file_exists},
    {ERROR_DELETE_PENDING, std::errc::file_exists},
    {ERROR_TIMEOUT, std::errc::timed_out},
    {ERROR_NOT_ENOUGH_MEMORY, std::errc::not_enough_memory},
    {ERROR_OUTOFMEMORY, std::errc::not_enough_memory},
    {ERROR_NO_SYSTEM_RESOURCES, std::errc::not_enough_memory},
    {ERROR_COMMITMENT_LIMIT, std::errc::not_enough_memory},
    {WSAENOBUFS, std::errc::not_enough_memory},
    {ERROR_TOO_MANY_OPEN_FILES, std::errc::too_many_files_open},
    {WSAEMFILE, std::errc::too_many_files_open},
});

DWORD one_transfer(std::size_t size) {
  return static_cast<DWORD>(std::min<std::size_t>(size, kMebibyte));
}

struct Chunk {
  std::string bytes;
  DWORD failure = 0;
};

// A console gives UTF-16, of which each unit takes at most three bytes.
Chunk read_chunk(HANDLE file, std::size_t most) {
  DWORD count = 0;
  if (DWORD mode = 0; GetConsoleMode(file, &mode) != 0) {
    std::wstring typed(std::clamp<std::size_t>(most / 3, 1, 8192), L'\0');
    ReadConsoleW(file, typed.data(), static_cast<DWORD>(typed.size()), &count, nullptr);
    typed.resize(count);
    return {narrow(typed.substr(0, typed.find(L'\x1a')))};  // Ctrl-Z ends the input
  }
  std::string bytes(one_transfer(most), '\0');
  if (ReadFile(file, bytes.data(), one_transfer(most), &count, nullptr) == 0 &&
      GetLastError() != ERROR_BROKEN_PIPE) {
    return {.failure = GetLastError()};
  }
  return {bytes.substr(0, count)};
}

// Not every kind of handle can be waited for, so the read is on a thread that can be left behind.
Chunk read_chunk_by(const Deadline& deadline, HANDLE file, std::size_t most) {
  HANDLE copy = nullptr;
  if (DuplicateHandle(GetCurrentProcess(), file, GetCurrentProcess(), &copy, 0, FALSE,
                      DUPLICATE_SAME_ACCESS) == 0) {
    return {.failure = GetLastError()};
  }
  std::packaged_task task{[own = Handle{copy}, most] { return read_chunk(own.get(), most); }};
  auto chunk = task.get_future();
  std::thread{std::move(task)}.detach();
  if (!deadline.passed() && chunk.wait_for(deadline.remaining()) == std::future_status::ready) {
    return chunk.get();
  }
  CancelIoEx(file, nullptr);
  return {.failure = ERROR_TIMEOUT};
}

}  // namespace

std::wstring widen(std::string_view text) {
  std::wstring wide(text.size(), L'\0');
  wide.resize(MultiByteToWideChar(CP_UTF8, 0, text.data(), static_cast<int>(text.size()),
                                  wide.data(), static_cast<int>(wide.size())));
  return wide;
}

std::string narrow(std::wstring_view text) {
  std::string bytes(text.size() * 3, '\0');
  bytes.resize(WideCharToMultiByte(CP_UTF8, 0, text.data(), static_cast<int>(text.size()),
                                   bytes.data(), static_cast<int>(bytes.size()), nullptr, nullptr));
  return bytes;
}

std::string Outcome::reason() const {
  if (is(std::errc::is_a_directory)) {
    return "it is a folder";
  }
  if (code_ == kErrorShunnedServer) {
    return "Windows would sign in as you to its server, which only --connect allows";
  }
  std::array<wchar_t, 512> text{};
  FormatMessageW(
      FORMAT_MESSAGE_FROM_SYSTEM | FORMAT_MESSAGE_IGNORE_INSERTS | FORMAT_MESSAGE_MAX_WIDTH_MASK,
      nullptr, static_cast<DWORD>(code_), 0, text.data(), static_cast<DWORD>(text.size()), nullptr);
  // The words are in the user's language, and the number can be searched for in any.
  const std::string words = to_lower(trim(narrow(text.data()), " .\r\n"));
  return std::string{trim(fmt::format("{} (Windows error {})", words, code_))};
}

bool Outcome::is(std::errc kind) const {
  return std::ranges::count(kMeanings, std::pair{code_, kind}) > 0;
}

Outcome last_failure() {
  const DWORD code = GetLastError();
  return Outcome{static_cast<long>(code == 0 ? ERROR_GEN_FAILURE : code)};
}

// Some calls fail with a null handle, and others with -1.
Handle::Handle(Native native)
    : value_(native.value == nullptr ? kNone : std::bit_cast<std::intptr_t>(native.value)) {}

// -1 would also stand for this process.
Handle::Native Handle::get() const { return *this ? std::bit_cast<HANDLE>(value_) : nullptr; }

Handle adopt_socket(SOCKET socket) { return Handle{std::bit_cast<HANDLE>(socket | kSocketMark)}; }

SOCKET native_socket(const Handle& socket) {
  return std::bit_cast<SOCKET>(socket.get().value) & ~kSocketMark;
}

bool is_socket(const Handle& handle) {
  return (std::bit_cast<SOCKET>(handle.get().value) & kSocketMark) != 0;
}

Handle::~Handle() {
  const DWORD reason = GetLastError();  // callers report the failure that made them give up
  if (is_socket(*this)) {
    closesocket(native_socket(*this));
  } else if (*this) {
    CloseHandle(get());
  }
  SetLastError(reason);
}

std::optional<std::size_t> read_some(Handle::Native file, std::span<char> room,
                                     const Deadline* deadline) {
  if (deadline == nullptr) {
    DWORD count = 0;
    return ReadFile(file, room.data(), one_transfer(room.size()), &count, nullptr) != 0
               ? std::optional<std::size_t>{count}
               : std::nullopt;
  }
  const Chunk chunk = read_chunk_by(*deadline, file, room.size());
  SetLastError(chunk.failure);
  return chunk.failure == 0 ? std::optional{chunk.bytes.copy(room.data(), room.size())}
                            : std::nullopt;
}

bool write_bytes(Handle::Native file, std::string_view bytes) {
  for (DWORD count = 0; !bytes.empty(); bytes.remove_prefix(count)) {
    if (WriteFile(file, bytes.data(), one_transfer(bytes.size()), &count, nullptr) == 0) {
      return false;
    }
  }
  return true;
}

// A process may have 16 million handles, so only memory can run out.
void require_handles(std::size_t /*count*/) {}

// A thread's stack takes memory only as it is used, and all threads share one heap.
void make_threads_small() {}

}  // namespace k8s_auth
