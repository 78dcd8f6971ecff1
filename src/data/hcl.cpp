#include "k8s_auth/data/hcl.h"

#include <fmt/core.h>

#include <algorithm>

#include "k8s_auth/data/json.h"
#include "k8s_auth/util/text.h"
#include "k8s_auth/util/unicode.h"

namespace k8s_auth::generate {
namespace {

std::string hcl_string(std::string_view text) {
  std::string literal = "\"";
  for (const char character : text) {
    const auto code = static_cast<unsigned char>(character);
    if (character == '"' || character == '\\') {
      literal += {'\\', character};
    } else if (character == '\n') {
      literal += "\\n";
    } else if (code < ' ' || code == 0x7f) {
      literal += fmt::format("\\u{:04x}", code);
    } else if (character == '{' && (literal.ends_with("$$") || literal.ends_with("%%"))) {
      literal += "\\u007b";  // parsers disagree on what $$${ means
    } else if (character == '{' && (literal.ends_with('$') || literal.ends_with('%'))) {
      literal += {literal.back(), character};
    } else {
      literal += character;
    }
  }
  return escape_runner_commands_in_strings(literal) + '"';
}

std::string hcl_key(const std::string& name) {
  // A bare `for` would open a comprehension.
  const bool is_bare =
      !name.empty() && is_made_of(name, "_") && !is_digit(name[0]) && name != "for";
  return is_bare ? name : hcl_string(name);
}

bool fits_one_line(const HclItem& item) { return !item.is_block && !contains(item.text, "\n"); }

}  // namespace

// NOLINTBEGIN(misc-no-recursion): only our own manifests come here, three levels deep at most.
std::string hcl_value(const Json& value) {
  if (value.is_object()) {
    return hcl_braces(hcl_attributes(value));
  }
  if (value.is_array()) {
    std::vector<std::string> items;
    for (const Json& item : value) {
      items.push_back(hcl_value(item));
    }
    return fmt::format("[{}]", join(items, ", "));
  }
  return value.is_string() ? hcl_string(value.get_ref<const std::string&>()) : to_json_text(value);
}

HclBody hcl_attributes(const Json& object) {
  HclBody body;
  for (const auto& [key, value] : object.items()) {
    body.push_back({.name = hcl_key(key), .text = hcl_value(value)});
  }
  return body;
}
// NOLINTEND(misc-no-recursion)

// The `=` signs of neighbouring one-line attributes line up.
std::string hcl_braces(const HclBody& body) {
  std::string lines;
  for (auto group = body.begin(); group != body.end();) {
    const auto end =
        fits_one_line(*group) ? std::find_if_not(group, body.end(), fits_one_line) : group + 1;
    std::size_t width = 0;
    for (auto item = group; item != end; ++item) {
      width = std::max(width, item->name.size());
    }
    for (; group != end; ++group) {
      lines += fmt::format("\n{:<{}} {}{}", group->name, width, group->is_block ? "" : "= ",
                           group->text);
    }
  }
  return body.empty() ? "{}" : "{" + replace_all(lines, "\n", "\n  ") + "\n}";
}

std::string hcl_label(std::string_view name) {
  return (is_digit(name.front()) ? "cluster_" : "") + replace_all(name, ".", "_");
}

}  // namespace k8s_auth::generate
