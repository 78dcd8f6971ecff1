#include "doctor/checks/go_pem.h"

#include <optional>

#include "k8s_auth/util/encoding.h"
#include "k8s_auth/util/text.h"

namespace k8s_auth::doctor {
namespace {

constexpr std::string_view kPemBegin = "-----BEGIN ";
constexpr std::string_view kPemEnd = "-----END ";
constexpr std::string_view kPemDashes = "-----";

}  // namespace

std::vector<PemBlock> blocks_that_go_reads(std::string_view text) {
  std::vector<PemBlock> blocks;
  std::optional<PemBlock> open;
  std::string body;
  for (const std::string_view untrimmed : split(text, '\n')) {
    const std::string_view line = trim_end(untrimmed, " \t\r");
    if (line.starts_with(kPemBegin) && line.ends_with(kPemDashes)) {
      const std::size_t length = line.size() - kPemBegin.size() - kPemDashes.size();
      open = PemBlock{.type = std::string{line.substr(kPemBegin.size(), length)}};
      body.clear();
    } else if (open && line.starts_with(kPemEnd)) {
      std::erase_if(body, [](char each) { return each == ' ' || each == '\t'; });
      const auto der = from_base64(body);
      if (der && line.substr(kPemEnd.size()) == open->type + std::string{kPemDashes}) {
        open->der = *der;
        blocks.push_back(*open);
      }
      open.reset();
    } else if (open && body.empty() && contains(line, ":")) {
      open->has_headers = true;
    } else {
      body += line;
    }
  }
  return blocks;
}

std::string_view flaw_in_pem(std::string_view text) {
  if (text.starts_with("\xEF\xBB\xBF")) {
    return "starts with a byte-order mark";
  }
  if (!contains(text, kPemBegin)) {
    return "is not PEM text";
  }
  if (!contains(trim(text), "\n")) {
    return "is PEM on one line, with its line breaks lost";
  }
  if (text.starts_with(' ') || contains(text, " -----") || contains(text, "\t-----")) {
    return "is indented PEM";
  }
  if (contains(text, "----------")) {
    return "has two PEM blocks with no line break between them";
  }
  return text.find(kPemEnd, text.rfind(kPemBegin)) == std::string_view::npos
             ? "is cut short"
             : "has a damaged PEM block";
}

}  // namespace k8s_auth::doctor
