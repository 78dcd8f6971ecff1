#include <fmt/core.h>
#include <yaml.h>

#include <algorithm>
#include <map>

#include "k8s_auth/base/text.h"
#include "k8s_auth/base/tree_builder.h"
#include "k8s_auth/base/yaml.h"
#include "k8s_auth/base/yaml_scalar.h"

namespace k8s_auth {
namespace {

using TakeDocument = std::function<void(Json, int)>;

std::string_view yaml_view(const yaml_char_t* text, std::size_t length) {
  return {reinterpret_cast<const char*>(text), length};
}

std::string yaml_name(const yaml_char_t* text) {
  return text == nullptr ? "" : reinterpret_cast<const char*>(text);
}

bool is_indented_with_tab(std::string_view text, std::size_t line) {
  const auto lines = split(text, '\n');
  return line < lines.size() &&
         contains(lines[line].substr(0, lines[line].find_first_not_of(" \t")), "\t");
}

// libyaml says where it stopped, but not what a person did to get there.
std::string_view likely_mend(std::string_view text, const yaml_mark_t& mark) {
  if (trim(text).starts_with("```") || contains(text, "\n```")) {
    return "remove the Markdown fence (```) that was pasted with it";
  }
  if (contains(text, "\xC2\xA0")) {
    return "it holds a no-break space, as text copied from a web page does: use plain spaces";
  }
  if (is_indented_with_tab(text, mark.line)) {
    return "that line is indented with a tab: use spaces";
  }
  return contains(text, "{{")
             ? "it holds {{: if it is a Helm or Go template, render it first"
             : "check the indentation (spaces, not tabs) and the quotes near that line";
}

class YamlReader {
 public:
  YamlReader(std::string_view text, std::string_view what) : text_(text), what_(what), tree_(what) {
    yaml_parser_initialize(&parser_);
    yaml_parser_set_input_string(&parser_, reinterpret_cast<const unsigned char*>(text.data()),
                                 text.size());
    tree_.enable_merge_keys();
  }
  YamlReader(const YamlReader&) = delete;
  YamlReader& operator=(const YamlReader&) = delete;
  YamlReader(YamlReader&&) = delete;
  YamlReader& operator=(YamlReader&&) = delete;
  ~YamlReader() {
    yaml_event_delete(&event_);
    yaml_parser_delete(&parser_);
  }

  void read(const TakeDocument& take) {
    int line = 1;
    for (advance(); event_.type != YAML_STREAM_END_EVENT; advance()) {
      if (event_.type == YAML_DOCUMENT_END_EVENT) {
        anchors_.clear();
        take(tree_.take(), line);
      } else {
        if (open_anchors_.empty() && event_.type == YAML_MAPPING_START_EVENT) {
          line = static_cast<int>(event_.start_mark.line) + 1;
        }
        build();
      }
    }
  }

 private:
  void advance() {
    yaml_event_delete(&event_);
    if (yaml_parser_parse(&parser_, &event_) != 0) {
      return;
    }
    if (parser_.error == YAML_MEMORY_ERROR) {
      throw std::bad_alloc{};
    }
    yaml_mark_t mark = parser_.problem_mark;
    if (parser_.error == YAML_READER_ERROR) {
      const std::string_view before = text_.substr(0, parser_.problem_offset);
      mark.line = static_cast<std::size_t>(std::count(before.begin(), before.end(), '\n'));
      mark.column = before.size() - (before.rfind('\n') + 1);
      refuse(parser_.problem, mark, "save it as UTF-8 text");
    }
    refuse(parser_.problem, mark);  // libyaml's texts are fixed, and quote no input
  }

  void build() {
    switch (event_.type) {
      case YAML_MAPPING_START_EVENT:
        open(true, event_.data.mapping_start.anchor);
        break;
      case YAML_SEQUENCE_START_EVENT:
        open(false, event_.data.sequence_start.anchor);
        break;
      case YAML_MAPPING_END_EVENT:
      case YAML_SEQUENCE_END_EVENT:
        remember(open_anchors_.back(), tree_.close());
        open_anchors_.pop_back();
        break;
      case YAML_SCALAR_EVENT:
        add_scalar();
        break;
      case YAML_ALIAS_EVENT:
        add_alias();
        break;
      default:
        break;
    }
  }

  void open(bool is_object, const yaml_char_t* anchor) {
    if (tree_.expects_key()) {
      refuse("a key is not text", event_.start_mark);
    }
    tree_.open(is_object);
    open_anchors_.push_back(yaml_name(anchor));
  }

  void add_scalar() {
    const auto& scalar = event_.data.scalar;
    const std::string_view text = yaml_view(scalar.value, scalar.length);
    if (tree_.expects_key()) {
      tree_.key(std::string{text});
      remember(yaml_name(scalar.anchor), Json(text));
      return;
    }
    const bool is_typed =
        scalar.style == YAML_PLAIN_SCALAR_STYLE && yaml_name(scalar.tag) != YAML_STR_TAG;
    remember(yaml_name(scalar.anchor), tree_.add(is_typed ? type_plain_scalar(text) : Json(text)));
  }

  void add_alias() {
    const auto anchor = anchors_.find(yaml_name(event_.data.alias.anchor));
    if (anchor == anchors_.end()) {
      refuse("an alias has no anchor", event_.start_mark);
    }
    Json value = tree_.copy(anchor->second);
    if (!tree_.expects_key()) {
      tree_.add(std::move(value));
    } else if (value.is_string()) {
      tree_.key(value.get<std::string>());
    } else {
      refuse("a key is not text", event_.start_mark);
    }
  }

  void remember(const std::string& anchor, const Json& value) {
    if (!anchor.empty()) {
      anchors_[anchor] = tree_.copy(value);
    }
  }

  [[noreturn]] void refuse(std::string_view problem, const yaml_mark_t& mark,
                           std::string_view help = "") const {
    help = help.empty() ? likely_mend(text_, mark) : help;
    fail({.code = Exit::kInvalid,
          .message = fmt::format("{} is not valid YAML: {} at line {}, column {}", what_, problem,
                                 mark.line + 1, mark.column + 1),
          .help = std::string{help}});
  }

  std::string_view text_;
  std::string_view what_;
  TreeBuilder tree_;
  yaml_parser_t parser_{};
  yaml_event_t event_{};
  std::map<std::string, Json> anchors_;
  std::vector<std::string> open_anchors_;
};

// The length of the JSON object that starts `text`, judged by its brackets alone.
std::size_t json_object_length(std::string_view text) {
  int depth = 0;
  bool in_string = false;
  for (std::size_t at = 0; at < text.size(); ++at) {
    if (text[at] == '"') {
      in_string = !in_string;
    } else if (in_string) {
      at += text[at] == '\\' ? 1U : 0U;
    } else if (text[at] == '{') {
      ++depth;
    } else if (text[at] == '}' && --depth == 0) {
      return at + 1;
    }
  }
  return text.size();
}

// Like kubectl, takes text that starts with a brace for a stream of JSON objects, and falls back on
// YAML. Returns the rest of the text, from the first thing that is not JSON.
std::string_view read_json_stream(std::string_view text, const TakeDocument& take) {
  for (int line = 1;;) {
    const std::size_t start = text.find_first_not_of(kWhitespace);
    if (start == std::string_view::npos || text[start] != '{') {
      return text;
    }
    const std::string_view object = text.substr(start, json_object_length(text.substr(start)));
    Json document = parse_object_or_null(object);
    if (document.is_null()) {
      return text;
    }
    line += static_cast<int>(std::count(text.begin(), object.begin(), '\n'));
    take(std::move(document), line);
    line += static_cast<int>(std::count(object.begin(), object.end(), '\n'));
    text.remove_prefix(start + object.size());
  }
}

}  // namespace

void read_documents(std::string_view text, std::string_view what, const TakeDocument& take) {
  const std::string_view rest = read_json_stream(text, take);
  if (trim(rest).empty()) {
    return;
  }
  try {
    YamlReader{rest, what}.read(take);
  } catch (const Error&) {
    if (trim(text).starts_with('{') && !trim(text).starts_with("{{")) {
      parse_json(text, what);  // its author meant JSON, so JSON's said is the useful one
    }
    throw;
  }
}

}  // namespace k8s_auth
