#include "k8s_auth/settings/kubeconfig.h"

#include "fuzz.h"
#include "k8s_auth/base/json.h"
#include "k8s_auth/base/unicode.h"
#include "k8s_auth/base/yaml.h"

void k8s_auth::try_input(std::string_view input) {
  Json files = Json::object();
  allow_diagnosis([&] {
    files["fuzz"] = parse_kubeconfig(decode_text(std::string{input}), "fuzz").content;
    select_context(files, "");
  });
  // `convert-kubeconfig` rewrites what it has read, and must lose nothing.
  for (const Json& content : files) {
    if (content.is_object()) {
      insist(parse_kubeconfig(to_yaml_text(content), "rewritten").content == content);
    }
  }
}
