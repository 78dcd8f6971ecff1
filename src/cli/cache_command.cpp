#include <fmt/core.h>

#include <algorithm>

#include "k8s_auth/base/json.h"
#include "k8s_auth/base/log.h"
#include "k8s_auth/base/render.h"
#include "k8s_auth/base/unicode.h"
#include "k8s_auth/cache/housekeeping.h"
#include "k8s_auth/cli/command.h"
#include "k8s_auth/login/providers.h"
#include "k8s_auth/login/sources.h"
#include "k8s_auth/settings/common.h"

namespace k8s_auth::cli {
namespace {

constexpr Setting kListFormat{.flag = "output",
                              .help = "the format of `list`",
                              .fallback = "text",
                              .choices = "text|json",
                              .letter = 'o'};
constexpr Setting kSignInsToo{
    .flag = "sign-ins", .help = "with `clear`: also remove saved sign-ins", .kind = Kind::kSwitch};

std::optional<CacheFolder> existing_cache(SettingsReader& settings) {
  std::vector<std::string> problems;
  auto folder =
      CacheFolder::open(read_cache_places(settings), CacheFolder::Missing::kSkip, problems);
  for (const std::string& problem : problems) {
    log::debug("cache: not using {}", problem);
  }
  return folder;
}

Json describe_cache(const CacheFolder& folder) {
  const Moment now{system_now(), time_since_boot()};
  std::vector<CacheEntry> entries = list_cache(folder);
  std::sort(entries.begin(), entries.end(), [](const CacheEntry& left, const CacheEntry& right) {
    return std::tie(left.provider, left.identity, left.serial) <
           std::tie(right.provider, right.identity, right.serial);
  });
  Json listed = Json::array();
  for (const CacheEntry& entry : entries) {
    const bool knows_identity = entry.token && !entry.token->identity.empty();
    const std::string_view lapsed = entry.token ? "expired" : "failed";
    listed.push_back({{"provider", entry.provider},
                      {"method", entry.method},
                      {"identity", knows_identity ? entry.token->identity : entry.identity},
                      {"state", entry.valid_token(now) ? "valid" : lapsed},
                      {"expires_at", entry.token ? format_time(entry.token->expires_at) : ""}});
  }
  for (const SignIn& sign_in : SignIns{&folder}.list()) {
    listed.push_back({{"provider", sign_in.provider.empty() ? kubelogin().cloud : sign_in.provider},
                      {"method", "sign-in"},
                      {"identity", fmt::format("{} ({})", sign_in.account, sign_in.realm)},
                      {"state", "kept"},
                      {"expires_at", ""}});
  }
  return listed;
}

void print_cache(const std::optional<CacheFolder>& folder, bool as_json) {
  const Json entries = folder ? describe_cache(*folder) : Json::array();
  if (as_json) {
    print(to_printed_json({{"folder", folder ? folder->path() : ""}, {"entries", entries}}, 2) +
          "\n");
    return;
  }
  if (!folder || entries.empty()) {
    print("The cache is empty.\n");
    return;
  }
  std::vector<std::vector<std::string>> rows{
      {"PROVIDER", "METHOD", "IDENTITY", "STATE", "EXPIRES"}};
  for (const Json& entry : entries) {
    rows.emplace_back(entry.begin(), entry.end());
  }
  print(fmt::format("{}\nin {}\n", format_table(rows), escape_controls(folder->path())));
}

Exit run_cache(Invocation& invocation) {
  SettingsReader& settings = invocation.settings;
  const bool as_json = settings.get(kListFormat).text == "json";
  const bool sign_ins_too = settings.is_on(kSignInsToo);
  settings.raise_faults();
  const std::string action = invocation.words.size() == 1 ? invocation.words.front() : "";
  if (action != "list" && action != "clear") {
    fail({.code = Exit::kUsage, .message = "cache takes one word: list or clear"});
  }
  const auto folder = existing_cache(settings);
  if (action == "list") {
    print_cache(folder, as_json);
  } else if (!folder) {
    print("The cache is empty.\n");
  } else {
    const std::size_t removed =
        clear_tokens(*folder) + (sign_ins_too ? clear_sign_ins(*folder) : 0);
    print(fmt::format("Removed {} {} from {}.\n", removed, removed == 1 ? "entry" : "entries",
                      escape_controls(folder->path())));
    if (!SignIns{&*folder}.list().empty()) {
      print("Sign-ins are kept; --sign-ins removes them too.\n");
    }
  }
  return Exit::kOk;
}

Exit run_remove_cache_dir(Invocation& invocation) {
  // It has to find get-token's folder.
  invocation.settings.continue_with(kubelogin().adapt(invocation.settings));
  if (const auto folder = existing_cache(invocation.settings)) {
    remove_cache(*folder);
  }
  return Exit::kOk;
}

}  // namespace

Command cache_command() {
  return {.name = "cache",
          .operands = "list|clear",
          .summary = "Show the cached tokens, without their values, or remove them",
          .examples = "argocd-k8s-auth cache list\nargocd-k8s-auth cache clear --sign-ins\n",
          .settings =
              [] {
                return SettingList{&kCacheDir, &kListFormat, &kSignInsToo};
              },
          .run = run_cache};
}

Command remove_cache_dir_command() {
  return {.name = "remove-cache-dir",
          .summary = "Remove our cached tokens and sign-ins, and no other file (as in kubelogin)",
          .examples = "kubelogin remove-cache-dir\n",
          .settings = [] { return SettingList{&kCacheDir}; },
          .run = run_remove_cache_dir};
}

}  // namespace k8s_auth::cli
