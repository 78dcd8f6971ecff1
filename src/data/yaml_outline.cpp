#include "k8s_auth/data/yaml_outline.h"

#include <utf8.h>

#include "k8s_auth/util/text.h"

namespace k8s_auth {

void OutlineBuilder::begin(YamlNode node, std::size_t start_mark, std::size_t end_mark) {
  node.start = position_of(start_mark);
  node.inside = position_of(end_mark);
  open_.push_back(std::move(node));
}

void OutlineBuilder::finish(std::size_t end_mark, const Json& value, bool is_merged) {
  YamlNode node = std::move(open_.back());
  open_.pop_back();
  if (!node.is_flow && !node.children.empty()) {
    node.end = node.children.back().end;  // its own mark is at whatever follows, past any comment
  } else {
    const std::string_view written = text_.substr(node.start, position_of(end_mark) - node.start);
    node.end = node.start + trim_end(written, kWhitespace).size();
  }
  const auto note_keys = [&node](const Json& object) {
    for (const auto& item : object.items()) {
      node.merged_keys.push_back(item.key());
    }
  };
  if (is_merged && value.is_array()) {
    std::for_each(value.begin(), value.end(), note_keys);
  } else if (is_merged) {
    note_keys(value);
  }
  if (open_.empty()) {
    root_ = std::move(node);
    return;
  }
  YamlNode& parent = open_.back();
  if (parent.type == YamlNode::Type::kMapping && parent.children.size() % 2 == 0) {
    node.key = value.get<std::string>();
  }
  parent.children.push_back(std::move(node));
}

// The parser has checked the text up to each mark.
std::size_t OutlineBuilder::position_of(std::size_t mark) {
  const char* at = text_.begin() + position_;
  for (; mark_ < mark && at != text_.end(); ++mark_) {
    utf8::unchecked::next(at);
  }
  for (; mark_ > mark; --mark_) {
    utf8::unchecked::prior(at);
  }
  return position_ = static_cast<std::size_t>(at - text_.begin());
}

}  // namespace k8s_auth
