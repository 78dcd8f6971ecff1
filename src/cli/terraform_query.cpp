#include <fmt/core.h>

#include "cli/output.h"
#include "k8s_auth/data/json.h"
#include "k8s_auth/os/console.h"
#include "k8s_auth/os/files.h"
#include "k8s_auth/settings/common.h"
#include "k8s_auth/util/text.h"

namespace k8s_auth::cli {

void add_terraform_query(SettingsReader& settings, SettingTable known) {
  for (const Setting* reader : {&kClusterSecret, &kKubeconfig, &kEnvFile}) {
    if (settings.peek(*reader).text == "-") {
      return;
    }
  }
  const std::string text = is_terminal(kStdin) ? ""
                                               : settings.files().read_text_input(
                                                     "-", {"Terraform's query", Exit::kInvalid});
  const Json query = trim(text).empty() ? Json::object() : parse_json(text, "Terraform's query");
  if (!query.is_object()) {
    fail({.code = Exit::kInvalid, .message = "Terraform's query is not a JSON object"});
  }
  Layer flags{.rank = Layer::Rank::kCommandLine, .place = "Terraform's query"};
  Layer variables{.rank = Layer::Rank::kFile, .place = flags.place};
  std::vector<std::string_view> names;
  for (const Setting* setting : known) {
    names.push_back(setting->flag);
  }
  for (const auto& [key, value] : query.get_ref<const Json::object_t&>()) {
    const std::string flag = replace_all(key, "_", "-");
    const bool is_known_flag =
        !flag.empty() && std::find(names.begin(), names.end(), flag) != names.end();
    if (value.is_null()) {
      continue;
    }
    if (!value.is_string() ||
        !(is_known_flag || (to_upper(key) == key && check_variable_name(key).empty()))) {
      const auto meant = likely_meant(flag, names);
      settings.note_fault(
          {.code = Exit::kInvalid,
           .message = fmt::format("\"{}\" in Terraform's query is not {}", key,
                                  value.is_string() ? "a setting" : "a string"),
           .help = meant && *meant != flag
                       ? fmt::format("did you mean {}?", replace_all(*meant, "-", "_"))
                       : "each key is a login flag, such as client_id, or a variable in capitals"});
      continue;
    }
    (is_known_flag ? flags : variables)
        .assignments.push_back({is_known_flag ? flag : key, value.get<std::string>()});
  }
  settings.continue_with(settings.with(std::move(flags)).with(std::move(variables)));
}

}  // namespace k8s_auth::cli
