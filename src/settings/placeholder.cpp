#include "k8s_auth/settings/placeholder.h"

#include <algorithm>
#include <array>

#include "k8s_auth/util/text.h"

namespace k8s_auth {
namespace {

struct PlaceholderSyntax {
  std::string_view opening;
  std::array<std::string_view, 6> clues;  // one must appear too, if there are any
  Placeholder placeholder;
};

constexpr Placeholder kFromGuide{"a placeholder from a guide", "replace it with the real value"};
constexpr Placeholder kMissingKey{
    "what a Go template (Vault Agent, Helm) prints for a missing key",
    "check the key's name in the template; Vault's KV v2 keeps values under .Data.data"};
constexpr Placeholder kTerraformText{
    "an unrendered Terraform expression",
    "build the text with jsonencode() or templatefile(); file() renders nothing", true};
constexpr Placeholder kAnyTemplate{
    "an unrendered template (Helm, Vault Agent, Argo Workflows or the like)",
    "render it before use, or write the value itself", true, Topic::kTemplate};
constexpr Placeholder kShellVariable{
    "an unexpanded shell or envsubst variable",
    "neither Argo CD nor kubectl expands variables: write the value itself, or run envsubst first"};

// The first match wins, so the particular comes before the general.
constexpr std::array<PlaceholderSyntax, 18> kPlaceholderSyntaxes{{
    {"${{",
     {},
     {"an unrendered GitHub Actions expression",
      "GitHub renders these only in workflow files: pass the value in through env", true}},
    {kToCome, {}, kAnyTemplate},
    {"{{",
     {"{{=", "inputs.", "workflow.", "steps.", "tasks.", "{{item"},
     {"an unrendered Argo Workflows expression",
      "Argo Workflows leaves a tag that it cannot resolve in place: check the parameter's name, "
      "and that no literal {{ or }} stands inside {{= }}",
      true}},
    {"{{",
     {"with secret", ".data."},
     {"an unrendered Vault Agent template",
      "check that the Vault injector handled this pod, and read the file that it renders", true}},
    {"{{",
     {".values", ".release", ".chart", "include "},
     {"an unrendered Helm template",
      "Helm renders templates and not values: pass it through tpl, or use helm template", true}},
    {"{{", {}, kAnyTemplate},
    {"<no value>", {}, kMissingKey},
    {"<nil>", {}, kMissingKey},
    {"${", {"${var.", "${local.", "${module.", "${data.", "${each.", "${azurerm_"}, kTerraformText},
    {"%{", {}, kTerraformText},
    {"${", {}, kShellVariable},
    {"$(",
     {},
     {"an unexpanded Kubernetes or Azure Pipelines $(VAR) reference",
      "Kubernetes expands these only in a container's own command, args and env, and only when the "
      "variable is defined: write the value itself"}},
    {"<path:",
     {},
     {"an unrendered argocd-vault-plugin placeholder",
      "have argocd-vault-plugin render this manifest", true}},
    {"<", {" "}, kFromGuide},
    {"<",
     {">"},
     {"a placeholder from a guide, or one that argocd-vault-plugin did not render",
      "replace it with the real value; argocd-vault-plugin needs the annotation "
      "avp.kubernetes.io/path"}},
    {"fill in ", {}, kFromGuide},
    {"/path/to/", {}, kFromGuide},
    {"replace_me", {}, kFromGuide},
}};

// $NAME at the start of the text, or of one of a path's or a URL's parts.
bool has_bare_variable(std::string_view text) {
  for (auto at = text.find('$'); at != std::string_view::npos; at = text.find('$', at + 1)) {
    const bool starts_part = at == 0 || text[at - 1] == '/' || text[at - 1] == ':';
    if (starts_part && at + 1 < text.size() && is_made_of(text.substr(at + 1, 1), "_") &&
        !is_digit(text[at + 1])) {
      return true;
    }
  }
  return false;
}

}  // namespace

std::optional<Placeholder> find_placeholder(std::string_view text) {
  const std::string lower = to_lower(text);
  for (const auto& [opening, clues, placeholder] : kPlaceholderSyntaxes) {
    const auto appears = [&lower](std::string_view clue) {
      return !clue.empty() && contains(lower, clue);
    };
    if (contains(lower, opening) && (opening != "<" || contains(lower, ">")) &&
        (clues[0].empty() || std::any_of(clues.begin(), clues.end(), appears))) {
      return placeholder;
    }
  }
  return has_bare_variable(text) ? std::optional{kShellVariable} : std::nullopt;
}

}  // namespace k8s_auth
