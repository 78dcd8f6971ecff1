#include "k8s_auth/generate/edited_kubeconfig.h"

#include <fmt/core.h>

#include <cerrno>
#include <cstdio>
#include <filesystem>
#include <memory>
#include <thread>

#include "k8s_auth/base/files.h"
#include "k8s_auth/base/render.h"
#include "k8s_auth/base/text.h"
#include "k8s_auth/base/yaml.h"
#include "k8s_auth/generate/manifests.h"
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
  while (!std::unique_ptr<FILE, int (*)(FILE*)>{std::fopen(name.c_str(), "wx"), std::fclose}) {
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
    static_cast<void>(std::remove(held_.c_str()));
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
  if (!may_write(path_)) {
    refuse_to_rewrite(path_, system_reason(errno));
  }
  if (std::error_code ignored; !std::filesystem::is_regular_file(path_, ignored)) {
    refuse_to_rewrite(path_, "it is not a regular file; `--kubeconfig -` converts a stream");
  }
}

void EditedKubeconfig::save() const {
  if (path_ != "-" && content_ == original_) {
    return;
  }
  const std::string text =
      (is_json_ ? to_printed_json(content_, 2) + "\n" : to_yaml_text(content_)) + unread_;
  if (path_ == "-") {
    print(text);
    return;
  }
  rewrite_file(path_, text);
}

}  // namespace k8s_auth::generate
