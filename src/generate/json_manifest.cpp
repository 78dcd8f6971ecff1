#include "k8s_auth/generate/json_manifest.h"

#include <fmt/core.h>

#include "k8s_auth/base/json.h"
#include "k8s_auth/base/text.h"

namespace k8s_auth::generate {

// JSON allows these characters as they are, but YAML folds them as line breaks or refuses them.
std::string to_json_manifest(const Json& manifest) {
  std::string text = replace_all(to_json_text(manifest, 2), "\x7f", "\\u007f");
  for (unsigned control = 0x80; control <= 0x9f; ++control) {
    text = replace_all(text, std::string{'\xc2', static_cast<char>(control)},
                       fmt::format("\\u{:04x}", control));
  }
  return replace_all(replace_all(text, "\u2028", "\\u2028"), "\u2029", "\\u2029") + "\n";
}

}  // namespace k8s_auth::generate
