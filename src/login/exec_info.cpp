#include "k8s_auth/login/exec_info.h"

#include "k8s_auth/data/json.h"
#include "k8s_auth/util/text.h"
#include "k8s_auth/util/url.h"

namespace k8s_auth {

ExecInfo read_exec_info(const Settings& settings) {
  const std::string text = settings.process_variable("KUBERNETES_EXEC_INFO");
  if (trim(text).empty()) {
    return {};
  }
  const Json info = parse_object_or_null(text);
  const Json& spec = member(info, "spec");
  return {
      .present = true,
      .api_version = text_at(info, "apiVersion"),
      .interactive = !member(spec, "interactive").is_boolean() || is_true_at(spec, "interactive"),
      .server = printable_url(text_at(member(spec, "cluster"), "server")),
      .malformed = info.is_null()};
}

}  // namespace k8s_auth
