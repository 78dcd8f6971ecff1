#pragma once

#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "k8s_auth/data/yaml_outline.h"

namespace k8s_auth {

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

}  // namespace k8s_auth
