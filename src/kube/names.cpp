#include "k8s_auth/kube/names.h"

#include <fmt/core.h>

#include <algorithm>

#include "k8s_auth/diag/diagnostic.h"
#include "k8s_auth/util/text.h"

namespace k8s_auth {
namespace {

class SelectorParser {
 public:
  SelectorParser(std::string_view text, std::string_view what) : rest_(text), what_(what) {}

  std::vector<LabelRequirement> parse() {
    constexpr std::size_t kLongestSelector = 4096;  // each term is tried on every label
    if (rest_.size() > kLongestSelector) {
      refuse(fmt::format("it passes the limit of {} characters", kLongestSelector));
    }
    std::vector<LabelRequirement> all;
    if (trim(rest_).empty()) {
      return all;
    }
    do {
      all.push_back(requirement());
    } while (take(","));
    if (!trim(rest_).empty()) {
      expected("a comma");
    }
    return all;
  }

 private:
  using Test = LabelRequirement::Test;

  [[noreturn]] void refuse(std::string_view problem) const {
    fail({.code = Exit::kInvalid,
          .message = fmt::format("{} is not a label selector: {}", what_, problem),
          .help = "write it as for kubectl, such as 'env=prod,region in (eu,us),!legacy'"});
  }

  [[noreturn]] void expected(std::string_view thing) const {
    const std::string_view rest = trim(rest_);
    refuse(fmt::format("{} should come {}", thing,
                       rest.empty() ? "at its end" : fmt::format("before \"{}\"", rest)));
  }

  bool take(std::string_view symbol) {
    rest_ = trim(rest_);
    const bool found = rest_.starts_with(symbol);
    rest_.remove_prefix(found ? symbol.size() : 0);
    return found;
  }

  [[nodiscard]] std::string_view next_word() const {
    return trim(rest_).substr(0, trim(rest_).find_first_of("=!(),<> \t\r\n"));
  }

  std::string take_word(std::string_view role, std::string_view (*check)(std::string_view)) {
    const std::string_view word = next_word();
    if (const std::string_view lack = check(word); !lack.empty()) {
      refuse(fmt::format("the {} \"{}\" {}", role, word, lack));
    }
    take(word);
    return std::string{word};
  }

  std::string key() {
    if (next_word().empty()) {
      expected("a label's name");
    }
    return take_word("name", check_label_key);
  }

  std::string value() { return take_word("value", check_label_value); }

  std::string number() {
    if (!parse_integer(next_word())) {
      expected("a whole number");
    }
    return value();
  }

  std::vector<std::string> value_list() {
    if (!take("(")) {
      expected("a list in parentheses");
    }
    std::vector<std::string> values;
    do {
      values.push_back(value());
    } while (take(","));
    if (!take(")")) {
      expected("a comma or a closing parenthesis");
    }
    return values;
  }

  LabelRequirement requirement() {
    if (take("!")) {
      return {key(), Test::kIsAbsent};
    }
    const std::string name = key();
    if (take("!=")) {
      return {name, Test::kNotIn, {value()}};
    }
    if (take("==") || take("=")) {
      return {name, Test::kIn, {value()}};
    }
    if (const bool greater = take(">"); greater || take("<")) {
      return {name, greater ? Test::kGreater : Test::kLess, {number()}};
    }
    if (const std::string_view word = next_word(); word == "in" || word == "notin") {
      take(word);
      return {name, word == "in" ? Test::kIn : Test::kNotIn, value_list()};
    }
    if (!next_word().empty()) {
      expected("=, !=, in, notin or a comma");
    }
    return {name};
  }

  std::string_view rest_;
  std::string_view what_;
};

constexpr std::size_t kLongestLabel = 63;
constexpr std::size_t kLongestName = 253;

bool is_word(std::string_view text, std::string_view inner_characters) {
  return !text.empty() && is_alphanumeric(text.front()) && is_alphanumeric(text.back()) &&
         is_made_of(text, inner_characters);
}

bool is_dns_word(std::string_view text) { return is_word(text, "-") && to_lower(text) == text; }

bool is_dns_name(std::string_view text) {
  return text.size() <= kLongestName && std::ranges::all_of(split(text, '.'), is_dns_word);
}

bool is_label_word(std::string_view text) {
  return text.size() <= kLongestLabel && is_word(text, "-_.");
}

}  // namespace

bool LabelRequirement::is_met_by(std::span<const Assignment> labels) const {
  const auto label = std::ranges::find(labels, key, &Assignment::name);
  if (label == labels.end()) {
    return test == Test::kIsAbsent || test == Test::kNotIn;
  }
  if (test == Test::kIn || test == Test::kNotIn) {
    return (std::ranges::count(values, label->value) > 0) == (test == Test::kIn);
  }
  if (test == Test::kGreater || test == Test::kLess) {
    const auto number = parse_integer(label->value);
    const auto limit = parse_integer(values.front());
    return number && (test == Test::kGreater ? number > limit : number < limit);
  }
  return test == Test::kExists;
}

std::vector<LabelRequirement> parse_selector(std::string_view text, std::string_view what) {
  return SelectorParser{text, what}.parse();
}

std::string_view check_namespace(std::string_view value) {
  return value.size() <= kLongestLabel && is_dns_word(value)
             ? ""
             : "must be a namespace: lower-case letters, digits and -";
}

std::string_view check_resource_name(std::string_view value) {
  return is_dns_name(value) ? "" : "must be a Kubernetes name: lower-case letters, digits, - and .";
}

std::string_view check_label_key(std::string_view value) {
  const auto parts = split(value, '/');
  const bool fits = is_label_word(parts.back()) &&
                    (parts.size() == 1 || (parts.size() == 2 && is_dns_name(parts.front())));
  return fits ? "" : "must be at most 63 letters, digits, -, _ and ., after an optional DOMAIN/";
}

std::string_view check_label_value(std::string_view value) {
  return value.empty() || is_label_word(value)
             ? ""
             : "must be at most 63 letters, digits, -, _ and ., with a letter or digit at each end";
}

std::string_view check_data_key(std::string_view value) {
  const bool fits = !value.empty() && value.size() <= kLongestName && is_made_of(value, "-_.") &&
                    value != "." && !value.starts_with("..");
  return fits ? "" : "must be letters, digits, -, _ and .";
}

}  // namespace k8s_auth
