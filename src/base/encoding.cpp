#include "k8s_auth/base/encoding.h"

#include <array>
#include <charconv>
#include <cstdint>

#include "k8s_auth/base/text.h"

namespace k8s_auth {
namespace {

constexpr std::string_view kStandardAlphabet =
    "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
constexpr std::string_view kUrlAlphabet =
    "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_";

using DigitValues = std::array<std::uint8_t, 256>;
constexpr std::uint8_t kNotADigit = 0xFF;

constexpr DigitValues values_of(std::string_view alphabet) {
  DigitValues values{};
  values.fill(kNotADigit);
  for (std::size_t value = 0; value < alphabet.size(); ++value) {
    values.at(static_cast<unsigned char>(alphabet[value])) = static_cast<std::uint8_t>(value);
  }
  return values;
}

std::string encode_digits(std::string_view bytes, std::string_view alphabet) {
  std::string text;
  unsigned pending = 0;
  unsigned bits = 0;
  for (const char byte : bytes) {
    pending = (pending << 8U) | static_cast<unsigned char>(byte);
    for (bits += 8; bits >= 6; bits -= 6) {
      text += alphabet[(pending >> (bits - 6)) & 0x3FU];
    }
  }
  if (bits > 0) {
    text += alphabet[(pending << (6 - bits)) & 0x3FU];
  }
  return text;
}

std::optional<std::string> decode_digits(std::string_view text, const DigitValues& values,
                                         bool needs_padding) {
  std::string bytes(text.size() * 3 / 4, '\0');
  std::size_t length = 0;
  std::size_t padding = 0;
  unsigned pending = 0;
  unsigned bits = 0;
  for (const char character : text) {
    const std::uint8_t value = values.at(static_cast<unsigned char>(character));
    if (value != kNotADigit && padding == 0) {
      pending = (pending << 6U) | value;
      bits += 6;
      if (bits >= 8) {
        bits -= 8;
        bytes[length++] = static_cast<char>(pending >> bits);
      }
    } else if (character == '=') {
      ++padding;
    } else if (character != '\n' && character != '\r') {
      return std::nullopt;
    }
  }
  if (bits == 6 || ((needs_padding || padding > 0) && padding != bits / 2)) {
    return std::nullopt;
  }
  bytes.resize(length);
  return bytes;
}

}  // namespace

std::string to_hex(std::string_view bytes) {
  constexpr std::string_view kDigits = "0123456789abcdef";
  std::string text;
  for (const char byte : bytes) {
    text += kDigits[static_cast<unsigned char>(byte) >> 4U];
    text += kDigits[static_cast<unsigned char>(byte) & 0xFU];
  }
  return text;
}

std::string to_base64(std::string_view bytes) {
  std::string text = encode_digits(bytes, kStandardAlphabet);
  text.append((4 - text.size() % 4) % 4, '=');
  return text;
}

std::string to_base64url(std::string_view bytes) { return encode_digits(bytes, kUrlAlphabet); }

std::optional<std::string> from_base64(std::string_view text) {
  static constexpr DigitValues kValues = values_of(kStandardAlphabet);
  return decode_digits(text, kValues, true);
}

std::optional<std::string> from_base64url(std::string_view text) {
  static constexpr DigitValues kValues = values_of(kUrlAlphabet);
  return decode_digits(text, kValues, false);
}

std::string percent_encode(std::string_view text) {
  std::string encoded;
  for (const char& character : text) {
    if (is_made_of({&character, 1}, "-_.~")) {
      encoded += character;
    } else {
      encoded.append("%").append(to_upper(to_hex({&character, 1})));
    }
  }
  return encoded;
}

std::string percent_decode(std::string_view text) {
  std::string decoded;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const std::string_view digits = text.substr(at + 1, 2);
    unsigned char byte = 0;
    if (text[at] == '%' && digits.size() == 2 &&
        std::from_chars(digits.begin(), digits.end(), byte, 16).ptr == digits.end()) {
      decoded += static_cast<char>(byte);
      at += 2;
    } else {
      decoded += text[at];
    }
  }
  return decoded;
}

std::string encode_form(const Fields& fields) {
  std::string form;
  for (const auto& [name, value] : fields) {
    form.append(form.empty() ? "" : "&").append(percent_encode(name));
    form.append("=").append(percent_encode(value));
  }
  return form;
}

Fields decode_form(std::string_view text) {
  Fields fields;
  const std::string spaced = replace_all(text, "+", " ");
  for (const std::string_view pair : split(spaced, '&')) {
    if (!pair.empty()) {
      const std::string_view name = pair.substr(0, pair.find('='));
      const std::string_view value = pair.substr(std::min(pair.size(), name.size() + 1));
      fields.emplace_back(percent_decode(name), percent_decode(value));
    }
  }
  return fields;
}

}  // namespace k8s_auth
