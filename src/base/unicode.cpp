#include "k8s_auth/base/unicode.h"

#include <fmt/core.h>

#include <array>
#include <bit>

namespace k8s_auth {
namespace {

struct CodePoint {
  char32_t value = 0;
  std::size_t length = 0;  // 0 when the bytes are not UTF-8
};

bool is_surrogate(char32_t value) { return value >= 0xD800 && value <= 0xDFFF; }

CodePoint first_code_point(std::string_view text) {
  const auto lead = static_cast<unsigned char>(text.front());
  if (lead < 0x80) {
    return {lead, 1};
  }
  const auto length = static_cast<std::size_t>(std::countl_one(lead));
  if (length < 2 || length > 4 || length > text.size()) {
    return {};
  }
  char32_t value = lead & (0x7FU >> length);
  for (const char byte : text.substr(1, length - 1)) {
    if ((static_cast<unsigned char>(byte) & 0xC0U) != 0x80) {
      return {};
    }
    value = (value << 6U) | (static_cast<unsigned char>(byte) & 0x3FU);
  }
  constexpr std::array<char32_t, 5> kSmallest{0, 0, 0x80, 0x800, 0x10000};
  if (value < kSmallest.at(length) || value > 0x10FFFF || is_surrogate(value)) {
    return {};
  }
  return {value, length};
}

void append_utf8(std::string& text, char32_t value) {
  if (value < 0x80) {
    text += static_cast<char>(value);
    return;
  }
  unsigned following = 1U + (value >= 0x800 ? 1U : 0U) + (value >= 0x10000 ? 1U : 0U);
  text += static_cast<char>((0xFF80U >> following) | (value >> (6 * following)));
  while (following-- > 0) {
    text += static_cast<char>(0x80U | ((value >> (6 * following)) & 0x3FU));
  }
}

std::string from_utf16(std::string_view bytes, bool little_endian) {
  const auto unit_at = [&](std::size_t at) -> char32_t {
    const char32_t first = static_cast<unsigned char>(bytes[at]);
    const char32_t second = static_cast<unsigned char>(bytes[at + 1]);
    return little_endian ? first | (second << 8U) : second | (first << 8U);
  };
  std::string text;
  for (std::size_t at = 0; at + 1 < bytes.size(); at += 2) {
    char32_t value = unit_at(at);
    if ((value >> 10U) == 0x36 && at + 3 < bytes.size() && (unit_at(at + 2) >> 10U) == 0x37) {
      at += 2;
      value = 0x10000 + ((value & 0x3FFU) << 10U) + (unit_at(at) & 0x3FFU);
    }
    append_utf8(text, is_surrogate(value) ? 0xFFFD : value);
  }
  return text;
}

bool disturbs_display(char32_t value) {
  return value < 0x20 || (value >= 0x7F && value < 0xA0) || (value >= 0x200B && value <= 0x200F) ||
         (value >= 0x2028 && value <= 0x202E) || (value >= 0x2066 && value <= 0x2069) ||
         value == 0xFEFF;
}

}  // namespace

std::string decode_text(std::string bytes) {
  if (bytes.starts_with("\xEF\xBB\xBF")) {
    bytes.erase(0, 3);
  } else if (bytes.starts_with("\xFF\xFE") || bytes.starts_with("\xFE\xFF")) {
    return from_utf16(std::string_view{bytes}.substr(2), bytes[0] == '\xFF');
  } else if (bytes.size() >= 4 && bytes.size() % 2 == 0 && (bytes[0] == 0) != (bytes[1] == 0) &&
             (bytes[0] == 0) == (bytes[2] == 0) && (bytes[1] == 0) == (bytes[3] == 0)) {
    return from_utf16(bytes, bytes[1] == 0);  // no mark, but it starts with two ASCII characters
  }
  return bytes;
}

bool is_utf8(std::string_view text) {
  while (!text.empty()) {
    const std::size_t length = first_code_point(text).length;
    if (length == 0) {
      return false;
    }
    text.remove_prefix(length);
  }
  return true;
}

std::string escape_controls(std::string_view text) {
  std::string escaped;
  while (!text.empty()) {
    const auto [value, length] = first_code_point(text);
    if (length > 0 && !disturbs_display(value)) {
      escaped += text.substr(0, length);
    } else if (value == '\n') {
      escaped += "\\n";
    } else if (length > 1) {
      escaped += fmt::format("\\u{:04x}", static_cast<unsigned>(value));
    } else {
      escaped += fmt::format("\\x{:02x}", static_cast<unsigned char>(text.front()));
    }
    text.remove_prefix(length > 0 ? length : 1);
  }
  return escaped;
}

}  // namespace k8s_auth
