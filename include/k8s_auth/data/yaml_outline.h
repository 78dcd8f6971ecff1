#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "k8s_auth/data/json.h"

namespace k8s_auth {

// Where a value is written in a YAML text. Positions count bytes.
struct YamlNode {
  enum class Type { kScalar, kAlias, kMapping, kSequence };

  Type type = Type::kScalar;
  bool is_flow = false;    // a collection in brackets
  std::size_t start = 0;   // at its anchor or tag, if it has one
  std::size_t inside = 0;  // of a block sequence: at or just after its first dash
  std::size_t end = 0;     // after its last character that is not white space
  std::string anchor;
  std::string key;                       // its text, when it is a key
  std::vector<std::string> merged_keys;  // what it supplies, when it is the value of `<<`
  std::vector<YamlNode> children;        // a mapping's keys and values alternate
};

struct YamlOutline {
  Json value;
  YamlNode root;
};

// For a text with one document, or none. Throws as `read_documents` does.
YamlOutline read_outline(std::string_view text, std::string_view what);

// Turns the parser's marks, which count characters, into nodes.
class OutlineBuilder {
 public:
  explicit OutlineBuilder(std::string_view text) : text_(text) {}

  void begin(YamlNode node, std::size_t start_mark, std::size_t end_mark);
  void finish(std::size_t end_mark, const Json& value, bool is_merged);
  YamlNode take() { return std::move(root_); }

 private:
  std::size_t position_of(std::size_t mark);

  std::string_view text_;
  std::size_t mark_ = 0;
  std::size_t position_ = 0;  // of `mark_`
  std::vector<YamlNode> open_;
  YamlNode root_;
};

}  // namespace k8s_auth
