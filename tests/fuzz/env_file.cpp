#include "k8s_auth/settings/settings.h"

#include "fuzz.h"
#include "k8s_auth/settings/placeholder.h"
#include "k8s_auth/util/unicode.h"

void k8s_auth::try_input(std::string_view input) {
  allow_diagnosis([input] {
    for (const Assignment& assignment : parse_env_file(decode_text(std::string{input}), "fuzz")) {
      find_placeholder(assignment.value);
      insist(is_utf8(escape_controls(assignment.value)));
    }
  });
}
