#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "k8s_auth/os/clock.h"
#include "k8s_auth/os/files.h"

namespace k8s_auth {

// The way to every file that a setting names. `doctor --lint` examines files from strangers, and
// hands out one that refuses: then no path is known to be there, nor to be missing.
class FileAccess {
 public:
  // A pipe is read until `deadline`, which must outlive this object.
  explicit FileAccess(const Deadline& deadline, bool refuses = false)
      : deadline_(&deadline), refuses_(refuses) {}

  // As their namesakes in os/files.h. A refusal throws 23, or gives nothing.
  [[nodiscard]] std::string read_file(const std::string& path, const FileRole& role) const;
  [[nodiscard]] std::string read_text_input(const std::string& path, const FileRole& role) const;
  [[nodiscard]] std::optional<std::string> read_if_present(const std::string& path) const;
  [[nodiscard]] std::optional<std::string> read_bytes_if_present(const std::string& path) const;
  [[nodiscard]] std::vector<std::string> list_folder(const std::string& path) const;

  [[nodiscard]] bool has(const std::string& path) const;
  [[nodiscard]] bool lacks(const std::string& path) const;
  [[nodiscard]] bool is_empty(const std::string& path) const;

  [[nodiscard]] const Deadline& deadline() const { return *deadline_; }

  // Sees each file that `read_file` reads and each secret setting, and throws if a login may not
  // use it. A file that may not be opened comes with no text.
  using Screen = std::function<void(const std::string& place, std::string_view text)>;
  Screen screen = [](const std::string& /*place*/, std::string_view /*text*/) {};

 private:
  void check_permission(const FileRole& role) const;

  const Deadline* deadline_;
  bool refuses_;
};

}  // namespace k8s_auth
