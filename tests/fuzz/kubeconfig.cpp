#include "k8s_auth/settings/kubeconfig.h"

#include "fuzz.h"
#include "k8s_auth/base/edit_plan.h"
#include "k8s_auth/base/json.h"
#include "k8s_auth/base/unicode.h"
#include "k8s_auth/base/yaml.h"
#include "k8s_auth/base/yaml_editor.h"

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
