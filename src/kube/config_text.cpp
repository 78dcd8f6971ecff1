#include <fmt/core.h>

#include "k8s_auth/data/json.h"
#include "k8s_auth/data/yaml.h"
#include "k8s_auth/kube/cluster_rules.h"
#include "k8s_auth/kube/cluster_secret.h"
#include "k8s_auth/settings/placeholder.h"
#include "k8s_auth/util/text.h"

namespace k8s_auth {
namespace {

struct RelaxedJson {
  std::string text;
  bool had_comment = false;
  bool had_trailing_comma = false;
};

// The length of the comment that starts `text`; 0 when none does.
std::size_t comment_length(std::string_view text) {
  if (text.starts_with("/*")) {
    return std::min(text.find("*/", 2), text.size() - 2) + 2;
  }
  return text.starts_with('#') || text.starts_with("//") ? std::min(text.find('\n'), text.size())
                                                         : 0;
}

RelaxedJson relax_json(std::string_view text) {
  RelaxedJson relaxed;
  for (bool in_string = false; !text.empty();) {
    std::size_t length = in_string && text[0] == '\\' ? std::min<std::size_t>(2, text.size()) : 1;
    if (const std::size_t comment = in_string ? 0 : comment_length(text); comment > 0) {
      relaxed.had_comment = true;
      length = comment;
    } else {
      const bool closes = !in_string && (text[0] == '}' || text[0] == ']');
      if (closes && trim_end(relaxed.text, kWhitespace).ends_with(',')) {
        relaxed.text.resize(relaxed.text.rfind(','));
        relaxed.had_trailing_comma = true;
      }
      in_string = in_string != (text[0] == '"');
      relaxed.text += text.substr(0, length);
    }
    text.remove_prefix(length);
  }
  return relaxed;
}

// What its author meant by text that is not JSON; `flaw` receives what is wrong with it.
Json salvage_config(std::string_view text, std::string& flaw) {
  const RelaxedJson relaxed = relax_json(text);
  Json config = parse_object_or_null(relaxed.text);
  if (config.is_object()) {
    flaw = relaxed.had_comment ? "it has comments" : "it has a trailing comma";
    flaw += relaxed.had_comment && relaxed.had_trailing_comma ? " and a trailing comma" : "";
    return config;
  }
  if (trim(text).starts_with('{')) {
    return nullptr;
  }
  // A file has many configs, so aliases must not make one larger than its text.
  InputTally tally{.values = kValueLimit - std::min(kValueLimit, text.size()),
                   .copied_bytes = kManifestLimit - std::min(kManifestLimit, text.size())};
  try {
    const auto take = [&config](Json document, int /*line*/) { config = std::move(document); };
    read_documents(text, "config", take, tally, 0);
  } catch (const Error&) {
    return nullptr;
  }
  flaw = "it is YAML";
  return is_bare_config(config) ? config : Json{};
}

}  // namespace

void read_config_text(std::string_view text, Cluster& cluster) {
  if (text.empty()) {
    return;
  }
  if (text.starts_with("\xEF\xBB\xBF")) {
    add_diagnostic(cluster, Severity::kFault,
                   "Argo CD will drop this Secret: config starts with a byte-order mark",
                   "save it as UTF-8 without one");
  }
  Json config;
  try {
    config = parse_json(text, "config");
  } catch (Error& error) {
    Diagnostic& fault = error.first();
    std::string flaw;
    config = salvage_config(text, flaw);
    cluster.unreadable = config.is_null();
    if (!cluster.unreadable) {
      fault.notes.push_back(std::exchange(fault.message, "config is not strict JSON: " + flaw));
    } else if (const auto placeholder = find_placeholder(text);
               placeholder && placeholder->is_expression) {
      fault.notes.push_back(fmt::format("it holds {}", placeholder->description));
      fault.help = placeholder->remedy;
    }
    fault.message = "Argo CD will drop this Secret: " + fault.message;
    fault.origin = cluster.place;
    cluster.diagnostics.push_back(std::move(fault));
  }
  read_config(config, cluster);
}

}  // namespace k8s_auth
