#include "k8s_auth/util/unicode.h"

#include <fmt/core.h>
#include <utf8.h>

#include <algorithm>

#include "k8s_auth/util/text.h"

namespace k8s_auth {
namespace {

bool disturbs_display(char32_t value) {
  return value < 0x20 || (value >= 0x7F && value < 0xA0) || (value >= 0x200B && value <= 0x200F) ||
         (value >= 0x2028 && value <= 0x202E) || (value >= 0x2066 && value <= 0x2069) ||
         value == 0xFEFF || value == 0xFFFE || value == 0xFFFF;
}

std::string escape_of(std::uint32_t value) {
  if (value == '\n') {
    return "\\n";
  }
  return value < 0x80 ? fmt::format("\\x{:02x}", value) : fmt::format("\\u{:04x}", value);
}

// The writers of JSON and its like have escaped the controls below a space already, and their
// strings have no escape for a byte.
std::string with_escapes(std::string_view text, bool in_strings) {
  const char* at = std::ranges::find_if(text, [](char byte) { return byte < ' ' || byte > '~'; });
  std::string escaped{text.begin(), at};
  while (at != text.end()) {
    for (const char* invalid = utf8::find_invalid(at, text.end()); at != invalid;) {
      const char* start = at;
      const std::uint32_t value = utf8::unchecked::next(at);
      if (!disturbs_display(value) || (in_strings && value < ' ')) {
        escaped.append(start, at);
      } else {
        escaped += in_strings ? fmt::format("\\u{:04x}", value) : escape_of(value);
      }
    }
    if (at != text.end()) {
      const char stray = *at++;
      escaped += in_strings ? std::string{stray}
                            : fmt::format("\\x{:02x}", static_cast<unsigned char>(stray));
    }
  }
  return escaped;
}

// Replaces the second # of each `##WORD[`.
std::string escape_hashes(std::string_view text, std::string_view escape) {
  std::string result;
  for (auto at = text.find("##"); at != std::string_view::npos; at = text.find("##")) {
    std::size_t end = at + 2;
    while (end < text.size() && is_alphanumeric(text[end])) {
      ++end;
    }
    const bool is_command = text.substr(end, 1) == "[";
    result.append(text.substr(0, at + 1)).append(is_command ? escape : "");
    text.remove_prefix(at + (is_command ? 2 : 1));
  }
  return result.append(text);
}

}  // namespace

bool has_utf16_mark(std::string_view bytes) {
  return bytes.starts_with("\xFF\xFE") || bytes.starts_with("\xFE\xFF");
}

std::string decode_text(std::string bytes) {
  if (!has_utf16_mark(bytes)) {
    bytes.erase(0, utf8::starts_with_bom(bytes) ? sizeof utf8::bom : 0);
    return bytes;
  }
  const std::size_t high = bytes[0] == '\xFF' ? 1 : 0;
  std::u16string units;
  for (std::size_t at = 2; at + 1 < bytes.size(); at += 2) {
    units += static_cast<char16_t>(static_cast<unsigned char>(bytes[at + high]) * 256U +
                                   static_cast<unsigned char>(bytes[at + 1 - high]));
  }
  try {
    return utf8::utf16to8(units);
  } catch (const utf8::exception&) {
    return bytes;
  }
}

std::string encode_like(std::string_view original, std::string_view text) {
  if (!has_utf16_mark(original)) {
    const bool has_mark = utf8::starts_with_bom(original.begin(), original.end());
    return std::string{original.substr(0, has_mark ? sizeof utf8::bom : 0)}.append(text);
  }
  std::string bytes{original.substr(0, 2)};
  const unsigned first_shift = original[0] == '\xFF' ? 0 : 8;
  for (const unsigned unit : utf8::utf8to16(std::string{text})) {
    bytes += {static_cast<char>(unit >> first_shift), static_cast<char>(unit >> (8 - first_shift))};
  }
  return bytes;
}

bool is_utf8(std::string_view text) { return utf8::is_valid(text.begin(), text.end()); }

std::size_t count_characters(std::string_view text) {
  return static_cast<std::size_t>(utf8::distance(text.begin(), text.end()));
}

std::string escape_controls(std::string_view text) { return with_escapes(text, false); }

std::string without_runner_commands(std::string_view text) {
  std::string result;
  bool starts_line = true;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const auto byte = static_cast<unsigned char>(text[at]);
    result += starts_line && text.substr(at, 2) == "::" ? "\\x3a" : text.substr(at, 1);
    // GitHub also skips Unicode's spaces.
    starts_line = byte == '\n' || (starts_line && (byte <= ' ' || byte > 0x7F));
  }
  return escape_hashes(result, "\\x23");
}

std::string escape_runner_commands_in_strings(std::string_view text) {
  return escape_hashes(with_escapes(text, true), "\\u0023");
}

}  // namespace k8s_auth
