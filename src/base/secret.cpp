#include "k8s_auth/base/secret.h"

#include <algorithm>
#include <map>
#include <mutex>
#include <set>
#include <unordered_set>
#include <vector>

#include "k8s_auth/base/encoding.h"
#include "k8s_auth/base/json.h"
#include "k8s_auth/base/text.h"

namespace k8s_auth {
namespace {

// A server may echo only part of a secret, so any run of this length from one is masked.
constexpr std::size_t kFragmentLength = 12;

// Masking anything shorter would shred ordinary words, and so spell the secret out.
constexpr std::size_t kShortestSecret = 4;

constexpr std::size_t kLongestScanned = 16384;
constexpr std::size_t kLongestQuote = 600;

class SecretRegistry {
 public:
  void remember(const std::string& secret) {
    const std::lock_guard lock{mutex_};
    secrets_.insert(secret);
  }

  // Indexes the text and not the secrets, as it is short and they may be many and long.
  std::vector<bool> cover(std::string_view text) {
    std::vector<bool> covered(text.size());
    std::unordered_set<std::string_view> fragments;
    for (std::size_t at = 0; at + kFragmentLength <= text.size(); ++at) {
      fragments.insert(text.substr(at, kFragmentLength));
    }
    const std::lock_guard lock{mutex_};
    for (const std::string& secret : secrets_) {
      for (const std::string& spelling : spellings_of(secret)) {
        if (spelling.size() < kFragmentLength) {
          mark(text, spelling, covered);
          continue;
        }
        for (std::size_t at = 0; at + kFragmentLength <= spelling.size(); ++at) {
          const auto fragment = std::string_view{spelling}.substr(at, kFragmentLength);
          if (fragments.erase(fragment) > 0) {
            mark(text, fragment, covered);
          }
        }
      }
    }
    return covered;
  }

 private:
  const std::set<std::string>& spellings_of(const std::string& secret) {
    auto [entry, is_new] = spellings_.try_emplace(&secret);
    if (is_new) {
      const std::string encoded = percent_encode(secret);
      entry->second = {secret, encoded, replace_all(encoded, "%20", "+"), percent_encode(encoded)};
      for (const bool ascii_only : {false, true}) {
        const std::string quoted =
            Json(secret).dump(-1, ' ', ascii_only, Json::error_handler_t::replace);
        entry->second.insert(quoted.substr(1, quoted.size() - 2));
      }
    }
    return entry->second;
  }

  static void mark(std::string_view text, std::string_view part, std::vector<bool>& covered) {
    for (auto at = text.find(part); at != std::string_view::npos; at = text.find(part, at + 1)) {
      std::fill_n(covered.begin() + static_cast<std::ptrdiff_t>(at), part.size(), true);
    }
  }

  std::mutex mutex_;
  std::set<std::string> secrets_;
  std::map<const std::string*, std::set<std::string>> spellings_;
};

SecretRegistry& secret_registry() {
  static SecretRegistry registry;
  return registry;
}

}  // namespace

Secret::Secret(std::string text) : text_(std::move(text)) {
  if (text_.size() >= kShortestSecret) {
    secret_registry().remember(text_);
  }
}

std::string scrub(std::string_view text) {
  if (text.size() < kShortestSecret) {
    return std::string{text};
  }
  const std::vector<bool> covered = secret_registry().cover(text);
  std::string scrubbed;
  for (std::size_t at = 0; at < text.size(); ++at) {
    if (!covered[at]) {
      scrubbed += text[at];
    } else if (at == 0 || !covered[at - 1]) {
      scrubbed += "[secret]";
    }
  }
  return scrubbed;
}

std::string quote_outside(std::string_view text) {
  std::string line;
  for (const char character : scrub(trim(text).substr(0, kLongestScanned))) {
    const bool is_space = kWhitespace.find(character) != std::string_view::npos;
    if (!is_space) {
      line += character;
    } else if (!line.ends_with(' ')) {
      line += ' ';
    }
  }
  if (line.size() > kLongestQuote || text.size() > kLongestScanned) {
    // The cut that came before scrubbing may have left the start of a secret.
    line.resize(std::min(kLongestQuote, line.size() - std::min(line.size(), kFragmentLength)));
    line += "...";
  }
  return line;
}

}  // namespace k8s_auth
