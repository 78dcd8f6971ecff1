#pragma once

#include <array>
#include <random>
#include <string>
#include <string_view>

namespace k8s_auth {

// Seeded, so that a failure repeats. Its pieces are the ones that quoting gets wrong.
class RandomText {
 public:
  explicit RandomText(unsigned seed) : engine_(seed) {}

  std::size_t below(std::size_t bound) { return engine_() % bound; }

  std::string text() {
    static constexpr std::array<std::string_view, 40> kPieces{
        "a",  "Z",    "0",    "17", " ",   "  ", "\t", "\n", "'", "\"",  "\\", "$", "`", "#",
        ": ", "-",    "=",    "&",  "%",   "+",  "{",  "}",  "[", ",",   "*",  "!", "|", ">",
        "~",  "true", "null", "no", "1e3", ".",  "é",  "語", "😀", "---", "<<", "?"};
    std::string made;
    for (std::size_t count = below(6); count > 0; --count) {
      made += kPieces.at(below(kPieces.size()));
    }
    return made;
  }

 private:
  std::mt19937 engine_;
};

}  // namespace k8s_auth
