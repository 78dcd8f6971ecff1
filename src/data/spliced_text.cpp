#include "data/spliced_text.h"

#include <algorithm>

#include "k8s_auth/util/text.h"

namespace k8s_auth {
namespace {

constexpr std::string_view kLineBreaks = "\r\n";

}  // namespace

SplicedText::SplicedText(std::string_view text, const YamlNode& root) : text_(text) {
  note_scalars(root);
}

void SplicedText::note_scalars(const YamlNode& node) {
  if (node.type == YamlNode::Type::kScalar) {
    scalars_.emplace_back(node.start, node.end);
  }
  for (const YamlNode& child : node.children) {
    note_scalars(child);
  }
}

std::size_t SplicedText::line_start(std::size_t at) const {
  return text_.substr(0, at).find_last_of(kLineBreaks) + 1;
}

std::size_t SplicedText::line_end(std::size_t at) const {
  return std::min(text_.find_first_of(kLineBreaks, at), text_.size());
}

bool SplicedText::is_first_on_line(std::size_t at) const {
  const std::string_view before = trim_end(text_.substr(0, at), " \t");
  return before.ends_with('\n') || before.ends_with('\r');
}

std::string_view SplicedText::indent_of_line(std::size_t at) const {
  const std::string_view line = from(line_start(at));
  return line.substr(0, line.find_first_not_of(" \t"));
}

std::size_t SplicedText::next_token(std::size_t at) const {
  while (true) {
    at = std::min(text_.find_first_not_of(kWhitespace, at), text_.size());
    if (!from(at).starts_with('#')) {
      return at;
    }
    at = line_end(at);
  }
}

std::size_t SplicedText::end_of_block(std::size_t at, std::size_t indent) const {
  for (at = line_end(at);;) {
    const std::size_t next = std::min(text_.find_first_not_of(kWhitespace, at), text_.size());
    if (!from(next).starts_with('#') || indent_of_line(next).size() <= indent) {
      return at;
    }
    at = line_end(next);
  }
}

std::vector<std::string> SplicedText::comments_between(std::size_t start, std::size_t end) const {
  std::vector<std::string> comments;
  const std::string_view text = text_.substr(0, end);
  for (auto at = text.find('#', start); at < end; at = text.find('#', at)) {
    const auto scalar = std::ranges::upper_bound(scalars_, at, {}, &Span::second);
    if (scalar != scalars_.end() && scalar->first <= at) {
      at = scalar->second;
    } else {
      at += comments.emplace_back(text_.substr(at, line_end(at) - at)).size();
    }
  }
  return comments;
}

void SplicedText::splice(std::size_t start, std::size_t end, std::string text) {
  splices_.emplace_back(Span{start, end}, std::move(text));
}

// It takes the break before the lines, since new lines may be inserted at their end.
void SplicedText::erase_lines(std::size_t start, std::size_t end) {
  start = line_start(start);
  splice(start - (text_.substr(0, start).ends_with(kLineBreaks) ? 2 : 1), line_end(end), "");
}

std::string SplicedText::result() {
  const std::string_view first_break = from(line_end(0));
  std::string_view line_break = first_break.starts_with('\r') ? "\r" : "\n";
  line_break = first_break.starts_with(kLineBreaks) ? kLineBreaks : line_break;

  std::stable_sort(splices_.begin(), splices_.end(),
                   [](const auto& one, const auto& other) { return one.first < other.first; });
  std::string result;
  std::size_t done = 0;
  for (const auto& [span, text] : splices_) {
    result.append(text_.substr(done, std::max(span.first, done) - done));
    result.append(replace_all(text, "\n", line_break));
    done = std::max(span.second, done);
  }
  return result.append(from(done));
}

}  // namespace k8s_auth
