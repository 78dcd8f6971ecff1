#pragma once

#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "k8s_auth/data/json.h"

// Where the values of a YAML text are written, and how to change them in place.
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

// NOLINTNEXTLINE(bugprone-exception-escape): an empty `Json` never takes the path that throws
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

// A YAML text, what lies between its values, and the splices that are to be made in it. Every
// position is one in the text as it was.
class SplicedText {
 public:
  SplicedText(std::string_view text, const YamlNode& root);

  [[nodiscard]] std::string_view from(std::size_t at) const { return text_.substr(at); }
  [[nodiscard]] std::size_t line_start(std::size_t at) const;
  [[nodiscard]] std::size_t line_end(std::size_t at) const;
  [[nodiscard]] bool is_first_on_line(std::size_t at) const;
  [[nodiscard]] std::string_view indent_of_line(std::size_t at) const;

  // Past white space and comments.
  [[nodiscard]] std::size_t next_token(std::size_t at) const;

  // The end of this line, or of the last comment below it that is indented more than `indent`.
  [[nodiscard]] std::size_t end_of_block(std::size_t at, std::size_t indent) const;

  [[nodiscard]] std::vector<std::string> comments_between(std::size_t start, std::size_t end) const;

  // `text` breaks its lines with \n, and gets the document's own line ends. Insertions at one place
  // keep their order.
  void splice(std::size_t start, std::size_t end, std::string text);
  void insert(std::size_t at, std::string text) { splice(at, at, std::move(text)); }
  void erase_lines(std::size_t start, std::size_t end);

  [[nodiscard]] std::string result();

 private:
  using Span = std::pair<std::size_t, std::size_t>;

  void note_scalars(const YamlNode& node);

  std::string_view text_;
  std::vector<Span> scalars_;
  std::vector<std::pair<Span, std::string>> splices_;
};

// Whether an entry of a written mapping or sequence stays, changes, goes or is added.
struct EditStep {
  enum class Action { kKeep, kUpdate, kRemove, kAdd };

  Action action = Action::kKeep;
  const Json* wanted = nullptr;   // to update or add
  const Json* current = nullptr;  // to update
  std::string_view name;          // to add to a mapping

  [[nodiscard]] bool survives() const {
    return action == Action::kKeep || action == Action::kUpdate;
  }
};

// One step for each entry of `node`, in order, with the additions among them. A member that `<<`
// supplies is left as it is, unless `overrides_merged`.
std::vector<EditStep> plan_edit(const YamlNode& node, const Json& current, const Json& wanted,
                                bool overrides_merged);

}  // namespace k8s_auth
