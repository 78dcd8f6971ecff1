#include "providers/oidc/inputs.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "k8s_auth/identity/settings.h"
#include "k8s_auth/os/paths.h"
#include "k8s_auth/settings/common.h"
#include "k8s_auth/util/text.h"
#include "k8s_auth/util/url.h"
#include "providers/oidc/settings.h"

namespace k8s_auth::oidc {
namespace {

// As if that flag were on the command line, unless it is there already.
Settings implying(const Settings& settings, std::string_view flag, std::string value,
                  std::string cause) {
  return settings.with({.rank = Layer::Rank::kCommandLine,
                        .place = std::move(cause),
                        .assignments = {{std::string{flag}, std::move(value)}}});
}

Settings with_cache_folder(Settings settings) {
  Setting folder = kCacheDir;
  folder.variables[1] = "KUBECACHEDIR";
  settings = settings.redeclaring(kCacheDir, folder);
  const Value given = settings.peek(kCacheDir);
  if (!given.text.starts_with('~')) {
    return settings;
  }
  folder.flag = kCacheDir.flag_alias;
  return implying(settings.redeclaring(kCacheDir, folder), folder.flag,
                  with_home(given.text, settings.home()), "the expansion of " + given.origin);
}

Fields last_of_each(const Fields& fields) {
  std::set<std::string_view> later;
  Fields kept;
  std::copy_if(fields.rbegin(), fields.rend(), std::back_inserter(kept),
               [&](const auto& field) { return later.insert(field.first).second; });
  std::ranges::reverse(kept);
  return kept;
}

// Items between commas. One in double quotes may hold a comma, and there "" is one quote.
std::vector<std::string> parse_list(std::string_view text) {
  std::vector<std::string> items(1);
  bool is_quoted = false;
  for (std::size_t at = 0; at < text.size(); ++at) {
    if (is_quoted && text.substr(at, 2) == R"("")") {
      items.back() += text[++at];
    } else if (text[at] == '"' && (is_quoted || items.back().empty())) {
      is_quoted = !is_quoted;
    } else if (text[at] == ',' && !is_quoted) {
      items.emplace_back();
    } else {
      items.back() += text[at];
    }
  }
  std::erase(items, "");
  return items;
}

}  // namespace

std::string_view check_issuer(std::string_view value) {
  const auto url = parse_url(value);
  return url && url->scheme == "https" && url->user_info.empty() &&
                 value.find_first_of("?#") == std::string_view::npos
             ? ""
             : "must be an https URL with no user name and no query";
}

std::string_view check_seconds(std::string_view value) {
  return parse_integer(value) > 0 ? "" : "must be a whole number above zero";
}

std::string grant_of(const Settings& settings) {
  if (const Value given = settings.peek(kGrantType); given && given.text != "auto") {
    return given.text;
  }
  if (settings.peek(kUsername)) {
    return "password";
  }
  // A secret alone is no sign of a machine: some providers give one to every client.
  const bool has_secret = settings.peek(kClientSecret) || settings.peek(kClientSecretFile);
  return settings.peek(kKeyFile) || (settings.peek(identity::kFrom) && !has_secret)
             ? std::string{kClientCredentials}
             : "authcode";
}

bool is_for_machines(std::string_view grant) {
  return grant == kClientCredentials || grant == kTokenExchange;
}

Settings adapt_settings(SettingsReader& reader) {
  // `generate` may copy it into a kubeconfig, but no file that we merely read may name a program.
  Setting browser = kBrowser;
  browser.operator_only = true;
  Settings settings = with_cache_folder(reader.redeclaring(kBrowser, browser));
  if (reader.get(kStorage).text == "none") {
    settings = implying(settings, kNoCache.flag, "true", "the meaning of --token-cache-storage");
  }
  return reader.is_on(kForceRefresh)
             ? implying(settings, kCacheMaxAge.flag, "0s", "the meaning of --force-refresh")
             : settings;
}

std::optional<Fields> parse_pairs(std::string_view text) {
  // The value of a lone pair may hold commas without quotes.
  const bool is_one = std::ranges::count(text, '=') == 1 && !text.starts_with('"');
  Fields pairs;
  for (const std::string& item : is_one ? std::vector{std::string{text}} : parse_list(text)) {
    const std::size_t equals = item.find('=');
    if (equals == std::string::npos || equals == 0) {
      return std::nullopt;
    }
    pairs.emplace_back(item.substr(0, equals), item.substr(equals + 1));
  }
  return last_of_each(pairs);
}

std::vector<std::string> read_list(SettingsReader& settings, const Setting& setting) {
  const Value last = settings.observe(setting);
  std::vector<std::string> items;
  for (const Value& value : last.source.empty() ? std::vector{last} : settings.all(setting)) {
    for (const std::string& item : parse_list(value.text)) {
      items.emplace_back(trim(item));
    }
  }
  return items;
}

Fields read_pairs(SettingsReader& settings, const Setting& setting) {
  settings.observe(setting);
  Fields pairs;
  for (const Value& value : settings.all(setting)) {
    if (const auto more = parse_pairs(value.text)) {
      pairs.insert(pairs.end(), more->begin(), more->end());
    } else {
      settings.reject(setting, value,
                      {.code = Exit::kInvalid,
                       .message = value.source + " must be KEY=VALUE",
                       .help = "separate several pairs with commas, or repeat the flag"});
    }
  }
  return last_of_each(pairs);
}

void set_fields(Fields& fields, const Fields& more) {
  fields.insert(fields.end(), more.begin(), more.end());
  fields = last_of_each(fields);
}

void refuse(SettingsReader& settings, const Setting& setting, std::string_view reason,
            std::string_view help, std::string_view only_value) {
  const Value value = settings.observe(setting);
  const std::string named{trim(value.source + " " + shown_value(setting, only_value))};
  settings.reject(setting, value,
                  {.code = Exit::kInvalid,
                   .message = fmt::format("{} is not supported: {}", named, reason),
                   .help = std::string{help}});
}

}  // namespace k8s_auth::oidc
