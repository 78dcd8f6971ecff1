#include "k8s_auth/data/yaml_editor.h"

#include <algorithm>

#include "data/yaml_outline.h"
#include "k8s_auth/data/yaml.h"
#include "k8s_auth/util/text.h"

namespace k8s_auth {
namespace {

bool fits_one_line(const Json& value) { return !value.is_structured() || value.empty(); }

// Never a block of text, which would swallow a comment below it.
std::string one_line_yaml(const Json& value) {
  const auto* text = value.get_ptr<const std::string*>();
  const bool is_plain =
      text != nullptr && to_yaml_text(Json::array({value})) == "- " + *text + "\n";
  return is_plain ? *text : to_printed_json(value);
}

std::string indented(std::string_view lines, std::string_view indent) {
  return replace_all(lines, "\n", std::string{"\n"}.append(indent));
}

std::string block_yaml(const Json& collection);

std::string block_item(const Json& value) {
  return "- " + (fits_one_line(value) ? one_line_yaml(value) : indented(block_yaml(value), "  "));
}

// As kubectl writes it, with a list's dashes below the key.
std::string block_member(std::string_view name, const Json& value) {
  return one_line_yaml(name) + ":" +
         (fits_one_line(value) ? " " + one_line_yaml(value)
                               : indented("\n" + block_yaml(value), value.is_array() ? "" : "  "));
}

std::string block_yaml(const Json& collection) {
  std::vector<std::string> entries;
  for (const auto& item : collection.items()) {
    entries.push_back(collection.is_array() ? block_item(item.value())
                                            : block_member(item.key(), item.value()));
  }
  return join(entries, "\n");
}

// How a collection writes its entries.
struct Layout {
  bool is_flow = false;
  bool is_mapping = false;
  std::string indent;
  int step = -1;  // of a flow collection with an entry on each line: its indentation for one level

  [[nodiscard]] std::string separator() const {
    if (!is_flow) {
      return "\n" + indent;
    }
    return step < 0 ? ", " : ",\n" + indent;
  }

  // JSON, which is YAML too.
  [[nodiscard]] std::string flow_value(const Json& value) const {
    const std::string json = to_printed_json(value, step);
    std::vector<std::string> lines;
    for (const std::string_view line : split(json, '\n')) {
      const std::size_t depth = line.find_first_not_of(' ');
      lines.push_back(
          std::string(depth, indent.starts_with('\t') ? '\t' : ' ').append(line.substr(depth)));
    }
    return join(lines, "\n" + indent);
  }

  [[nodiscard]] std::string entry(std::string_view name, const Json& value) const {
    if (is_flow) {
      return (is_mapping ? to_printed_json(name) + ": " : "") + flow_value(value);
    }
    return indented(is_mapping ? block_member(name, value) : block_item(value), indent);
  }
};

struct WrittenEntry {
  std::size_t start = 0;        // at its key or its dash
  std::size_t after_colon = 0;  // or after the dash
  const YamlNode* value = nullptr;
};

// One round of splices. An alias or a merged member may come right by itself once its anchor has
// changed, so it is touched only when `unshares`.
class YamlSplicer {
 public:
  YamlSplicer(std::string_view text, const YamlOutline& outline, bool unshares)
      : text_(text, outline.root), outline_(outline), unshares_(unshares) {}

  std::string splice_towards(const Json& wanted) {
    const YamlNode& root = outline_.root;
    if (outline_.value.is_null()) {
      const std::string_view all = text_.from(0);
      const bool ends_line = text_.line_start(all.size()) == all.size();
      text_.insert(all.size(), (ends_line ? "" : "\n") + block_yaml(wanted) + "\n");
    } else {
      update({root.start, root.start, &root}, {.is_flow = true, .step = 2}, outline_.value, wanted);
    }
    return text_.result();
  }

 private:
  void update(const WrittenEntry& entry, const Layout& layout, const Json& current,
              const Json& wanted) {
    const YamlNode& node = *entry.value;
    const std::vector<EditStep> steps = plan_edit(node, current, wanted, unshares_);
    if (std::ranges::any_of(steps, &EditStep::survives)) {
      edit_entries(node, steps);
    } else if (node.type != YamlNode::Type::kAlias || unshares_) {
      replace(entry, layout, wanted);
    }
  }

  void edit_entries(const YamlNode& node, const std::vector<EditStep>& steps) {
    const std::vector<WrittenEntry> entries = entries_of(node);
    const Layout layout = layout_of(node, entries.back());
    const WrittenEntry* survivor = nullptr;  // the latest
    std::string leading;                     // what is added before the first survivor
    auto entry = entries.begin();
    for (const EditStep& step : steps) {
      if (step.action == EditStep::Action::kAdd) {
        const std::string added = layout.entry(step.name, *step.wanted);
        if (survivor == nullptr) {
          leading += added + layout.separator();
        } else {
          const std::size_t end = survivor->value->end;
          text_.insert(layout.is_flow ? end : text_.end_of_block(end, layout.indent.size()),
                       layout.separator() + added);
        }
        continue;
      }
      if (step.survives()) {
        text_.insert(entry->start, std::exchange(leading, ""));
        survivor = &*entry;
        if (step.action == EditStep::Action::kUpdate) {
          update(*entry, layout, *step.current, *step.wanted);
        }
      } else if (!layout.is_flow) {
        remove_from_block(*entry, layout);
      } else if (survivor == nullptr) {  // one comma goes with it
        splice_flow(entry->start, std::next(entry)->start, "", layout);
      } else {
        splice_flow(std::prev(entry)->value->end, entry->value->end, "", layout);
      }
      ++entry;
    }
  }

  void remove_from_block(const WrittenEntry& entry, const Layout& layout) {
    const std::size_t end = text_.line_end(entry.value->end);
    const std::vector<std::string> comments = text_.comments_between(entry.start, end);
    if (comments.empty() && text_.is_first_on_line(entry.start)) {
      text_.erase_lines(entry.start, end);
    } else {
      text_.splice(entry.start, end, join(comments, layout.separator()));
    }
  }

  void splice_flow(std::size_t start, std::size_t end, std::string text, const Layout& layout) {
    for (const std::string& comment : text_.comments_between(start, end)) {
      text.append(" ").append(comment).append("\n").append(layout.indent);
    }
    text_.splice(start, end, std::move(text));
  }

  // The anchor stays, for its aliases.
  void replace(const WrittenEntry& entry, const Layout& layout, const Json& wanted) {
    const YamlNode& node = *entry.value;
    const std::string anchor = node.anchor.empty() ? "" : " &" + node.anchor;
    if (layout.is_flow || (node.children.empty() ? fits_one_line(wanted) : node.is_flow)) {
      const bool is_json = layout.is_flow || text_.from(node.start).starts_with('"');
      const std::string text =
          anchor + " " + (is_json ? layout.flow_value(wanted) : one_line_yaml(wanted));
      splice_flow(node.start, node.end, text.substr(node.start == node.end ? 0 : 1), layout);
      return;
    }
    const bool is_inline = fits_one_line(wanted);
    std::vector<std::string> lines = text_.comments_between(entry.after_colon, node.end);
    if (!is_inline) {
      lines.push_back(block_yaml(wanted));
    }
    text_.splice(entry.after_colon, node.end,
                 anchor + (is_inline ? " " + one_line_yaml(wanted) : ""));
    const std::string indent = layout.indent + (layout.is_mapping && wanted.is_array() ? "" : "  ");
    for (const std::string& line : lines) {
      text_.insert(text_.line_end(node.end), indented("\n" + line, indent));
    }
  }

  [[nodiscard]] std::vector<WrittenEntry> entries_of(const YamlNode& node) const {
    std::vector<WrittenEntry> entries;
    for (auto child = node.children.begin(); child != node.children.end(); ++child) {
      if (node.type == YamlNode::Type::kMapping) {
        const YamlNode& key = *child++;
        entries.push_back(
            {key.start, std::min(text_.next_token(key.end) + 1, child->start), &*child});
      } else if (node.is_flow) {
        entries.push_back({child->start, child->start, &*child});
      } else {
        const std::size_t first = node.inside - (text_.from(node.inside).starts_with('-') ? 0 : 1);
        const std::size_t dash = entries.empty() ? first : text_.next_token(std::prev(child)->end);
        entries.push_back({dash, dash + 1, &*child});
      }
    }
    return entries;
  }

  [[nodiscard]] Layout layout_of(const YamlNode& node, const WrittenEntry& last) const {
    Layout layout{.is_flow = node.is_flow, .is_mapping = node.type == YamlNode::Type::kMapping};
    if (!node.is_flow) {
      layout.indent.assign(last.start - text_.line_start(last.start), ' ');
    } else if (text_.is_first_on_line(last.start)) {
      layout.indent = text_.indent_of_line(last.start);
      const std::size_t outer = text_.indent_of_line(node.start).size();
      layout.step =
          layout.indent.size() > outer ? static_cast<int>(layout.indent.size() - outer) : 2;
    }
    return layout;
  }

  SplicedText text_;
  const YamlOutline& outline_;
  bool unshares_;
};

}  // namespace

std::optional<std::string> edit_yaml(std::string text, const Json& wanted, std::string_view what) {
  // A change to an anchor reaches its aliases too. Those that must not follow it get their own
  // value in the next round, and they may be anchors in turn.
  constexpr int kRounds = 8;
  YamlOutline outline = read_outline(text, what);
  for (int round = 0; round < kRounds; ++round) {
    if (same_values(outline.value, wanted)) {
      return text;
    }
    text = YamlSplicer{text, outline, round > 0}.splice_towards(wanted);
    try {
      outline = read_outline(text, what);
    } catch (const Error&) {
      break;  // for example, an alias has lost its anchor
    }
  }
  return std::nullopt;
}

}  // namespace k8s_auth
