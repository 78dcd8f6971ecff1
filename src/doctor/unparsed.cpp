#include "doctor/unparsed.h"

#include <string>

#include "k8s_auth/data/json.h"
#include "k8s_auth/data/yaml.h"
#include "k8s_auth/util/text.h"

namespace k8s_auth::doctor {
namespace {

// Whether `test` holds for what follows any mention of `word` on its line. The first mention may
// be in a comment.
template <typename Test>
bool any_mention(std::string_view text, std::string_view word, const Test& test) {
  constexpr std::size_t kReach = 80;
  for (auto at = text.find(word); at != std::string_view::npos; at = text.find(word, at + 1)) {
    const std::string_view rest = text.substr(at + word.size(), kReach);
    if (test(rest.substr(0, rest.find_first_of("\n#,")))) {
      return true;
    }
  }
  return false;
}

// An expression that starts a line stands for whole lines, and any other for a word.
std::string without_expressions(std::string_view text) {
  std::string plain;
  for (auto at = text.find("{{"); at != std::string_view::npos; at = text.find("{{")) {
    const std::size_t end = text.find("}}", at);
    if (end == std::string_view::npos) {
      break;
    }
    const std::string_view before = trim_end(text.substr(0, at), " \t");
    const bool starts_line = before.empty() ? plain.empty() : before.ends_with('\n');
    plain.append(text.substr(0, at)).append(starts_line ? "#" : "x");
    text.remove_prefix(end + 2);
  }
  return replace_all(plain.append(text), "{%", "#");  // Jinja's statements
}

}  // namespace

bool may_hold_cluster_secret(std::string_view text) {
  const std::string narrow = replace_all(text, {"\0", 1}, "");  // UTF-16 with no byte-order mark
  const bool has_sign =
      any_mention(narrow, "secret-type", [](auto value) { return !contains(value, "repo"); }) ||
      contains(narrow, "execProviderConfig") || contains(narrow, "awsAuthConfig") ||
      contains(narrow, "tlsClientConfig");
  // A selector has the label too, but makes no Secret.
  return has_sign && (!contains(narrow, "kind") || any_mention(narrow, "kind", [](auto value) {
           return contains(value, "Secret") || contains(value, "Object") || contains(value, "{{");
         }));
}

bool is_text_template(std::string_view text, InputTally& tally) {
  if (!contains(text, "{{")) {
    return false;
  }
  try {
    read_documents(
        without_expressions(text), "the template", [](const Json& /*document*/, int /*line*/) {},
        tally, 0);
    return true;
  } catch (const Error&) {
    return false;
  }
}

}  // namespace k8s_auth::doctor
