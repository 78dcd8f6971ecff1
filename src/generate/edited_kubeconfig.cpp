#include "k8s_auth/generate/edited_kubeconfig.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <climits>
#include <cstdlib>
#include <thread>

#include "k8s_auth/base/files.h"
#include "k8s_auth/base/log.h"
#include "k8s_auth/base/render.h"
#include "k8s_auth/base/text.h"
#include "k8s_auth/base/yaml.h"
#include "k8s_auth/generate/json_manifest.h"
#include "k8s_auth/settings/kubeconfig.h"

namespace k8s_auth::generate {
namespace {

constexpr FileRole kEditedFile{
    .name = "the kubeconfig", .unreadable = Exit::kInvalid, .limit = kManifestLimit};
constexpr Seconds kLockPatience{3};

[[noreturn]] void refuse_to_rewrite(const std::string& path, std::string_view reason) {
  fail({.code = Exit::kInvalid, .message = fmt::format("cannot rewrite {}: {}", path, reason)});
}

}  // namespace

KubectlLock::KubectlLock(const std::string& path, const Deadline& deadline) {
  if (path == "-") {
    return;
  }
  const std::string name = path + ".lock";
  while (!Descriptor{::open(name.c_str(), O_CREAT | O_EXCL | O_CLOEXEC, 0)}) {
    if (errno != EEXIST) {
      return;  // a read-only folder, whose files can still be read
    }
    if (deadline.passed()) {
      fail({.code = Exit::kInvalid,
            .message = fmt::format("another program is writing {}", path),
            .help = fmt::format("if none is, remove {}", name)});
    }
    std::this_thread::sleep_for(Milliseconds{10});
  }
  held_ = name;
}

KubectlLock::~KubectlLock() {
  if (!held_.empty()) {
    ::unlink(held_.c_str());
  }
}

EditedKubeconfig::EditedKubeconfig(std::string path, const Deadline& deadline)
    : path_(std::move(path)), lock_(path_, deadline.within(kLockPatience)) {
  const std::string text = read_text_input(path_, kEditedFile, deadline);
  KubeconfigFile file = parse_kubeconfig(text, path_);
  if (file.has_more_json) {
    refuse_to_rewrite(path_, "it holds several JSON objects, and kubectl reads only the first");
  }
  is_json_ = trim(text).starts_with('{');
  original_ = content_ = std::move(file.content);
  unread_ = file.unread;
}

void EditedKubeconfig::check_writable() const {
  if (path_ == "-" || content_ == original_) {
    return;
  }
  struct stat status {};
  if (::stat(path_.c_str(), &status) != 0 || ::access(path_.c_str(), W_OK) != 0) {
    refuse_to_rewrite(path_, system_reason(errno));
  }
  if (!S_ISREG(status.st_mode)) {
    refuse_to_rewrite(path_, "it is not a regular file; `--kubeconfig -` converts a stream");
  }
}

void EditedKubeconfig::save() const {
  if (path_ != "-" && content_ == original_) {
    return;
  }
  const std::string text =
      (is_json_ ? to_json_manifest(content_) : to_yaml_text(content_)) + unread_;
  if (path_ == "-") {
    print(text);
    return;
  }
  std::array<char, PATH_MAX> target{};
  struct stat status {};
  if (::realpath(path_.c_str(), target.data()) == nullptr || ::stat(target.data(), &status) != 0) {
    refuse_to_rewrite(path_, system_reason(errno));
  }
  write_atomically(target.data(), text, status.st_mode & ACCESSPERMS);
  if (::lchown(target.data(), status.st_uid, status.st_gid) != 0) {
    log::warning(
        {.message = fmt::format("{} could not keep its owner: {}", path_, system_reason(errno))});
  }
}

}  // namespace k8s_auth::generate
