#include "k8s_auth/kube/kubeconfig.h"

#include "data/yaml_outline.h"
#include "fuzz.h"
#include "k8s_auth/data/json.h"
#include "k8s_auth/data/yaml.h"
#include "k8s_auth/data/yaml_editor.h"
#include "k8s_auth/util/unicode.h"

void k8s_auth::try_input(std::string_view input) {
  Json files = Json::object();
  allow_diagnosis([&] {
    files["fuzz"] = parse_kubeconfig(decode_text(std::string{input}), "fuzz").content;
    select_context(files, "");
  });
  for (const Json& content : files) {
    insist(parse_kubeconfig(to_yaml_text(content), "rewritten").content == content);

    // The editor may refuse, but must never give other values.
    Json wanted = content;
    wanted.erase("kind");
    wanted["users"] =
        Json::array({{{"name", "a"}, {"user", {{"exec", {{"args", {"b", "# c"}}}}}}}});
    std::optional<std::string> edited;
    allow_diagnosis([&] { edited = edit_yaml(decode_text(std::string{input}), wanted, "fuzz"); });
    insist(!edited || same_values(read_outline(*edited, "edited").value, wanted));
  }
}
