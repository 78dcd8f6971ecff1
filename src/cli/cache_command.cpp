#include <fmt/core.h>

#include <algorithm>
#include <vector>

#include "cli/cache_folders.h"
#include "k8s_auth/cache/store.h"
#include "k8s_auth/cli/command.h"
#include "k8s_auth/data/json.h"
#include "k8s_auth/log/render.h"
#include "k8s_auth/login/providers.h"
#include "k8s_auth/login/sources.h"
#include "k8s_auth/settings/common.h"
#include "k8s_auth/settings/reader.h"
#include "k8s_auth/util/unicode.h"

namespace k8s_auth::cli {
namespace {

constexpr Setting kListFormat{.flag = "output",
                              .help = "the format of `list`",
                              .fallback = "text",
                              .choices = "text|json",
                              .letter = 'o'};
constexpr Setting kSignInsToo{.flag = "sign-ins",
                              .help = "with `clear`: also remove sign-ins, without revoking them",
                              .kind = Kind::kSwitch};

std::string provider_that_saved(const SignIn& sign_in) {
  const auto owner = std::ranges::find(providers(), true, &Provider::owns_unmarked_sign_ins);
  return sign_in.provider.empty() ? std::string{(*owner)->cloud} : sign_in.provider;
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
    listed.push_back({{"provider", provider_that_saved(sign_in)},
                      {"method", "sign-in"},
                      {"identity", fmt::format("{} ({})", sign_in.account, sign_in.realm)},
                      {"state", sign_in.encrypted.empty() ? "kept" : "encrypted"},
                      {"expires_at", ""}});
  }
  return listed;
}

void print_as_json(const std::vector<CacheFolder>& folders) {
  Json entries = Json::array();
  for (const CacheFolder& folder : folders) {
    for (Json& entry : describe_cache(folder)) {
      entry["folder"] = folder.path();
      entries.push_back(std::move(entry));
    }
  }
  print(to_printed_json(
            {{"folder", folders.empty() ? "" : folders.front().path()}, {"entries", entries}}, 2) +
        "\n");
}

// Empty for an empty folder.
std::string table_of(const CacheFolder& folder) {
  std::vector<std::vector<std::string>> rows{
      {"PROVIDER", "METHOD", "IDENTITY", "STATE", "EXPIRES"}};
  for (const Json& entry : describe_cache(folder)) {
    rows.emplace_back(entry.begin(), entry.end());
  }
  return rows.size() == 1
             ? ""
             : fmt::format("{}\nin {}\n", format_table(rows), escape_controls(folder.path()));
}

// Returns what to tell the user.
std::string clear_folder(const CacheFolder& folder, bool sign_ins_too) {
  const std::size_t removed = clear_tokens(folder) + (sign_ins_too ? clear_sign_ins(folder) : 0);
  return fmt::format("Removed {} {} from {}.\n{}", removed, removed == 1 ? "entry" : "entries",
                     escape_controls(folder.path()),
                     SignIns{&folder}.list().empty()
                         ? ""
                         : "Sign-ins are kept; `argocd-k8s-auth logout --all` ends them.\n");
}

Exit run_cache(Invocation& invocation) {
  SettingsReader& settings = invocation.settings;
  const bool as_json = settings.get(kListFormat).text == "json";
  const bool sign_ins_too = settings.is_on(kSignInsToo);
  settings.raise_faults();
  const std::string action = invocation.words.size() == 1 ? invocation.words.front() : "";
  refuse_usage_if(action != "list" && action != "clear", "cache takes one word: list or clear");
  std::vector<CacheFolder> folders = caches_in_use(settings);
  if (action == "list" && as_json) {
    print_as_json(folders);
    return Exit::kOk;
  }
  std::string text;
  Keyring keyring = keyring_of(settings, invocation.deadline);
  for (CacheFolder& folder : folders) {
    folder.keyring = &keyring;
    const std::string more =
        action == "list" ? table_of(folder) : clear_folder(folder, sign_ins_too);
    text += (text.empty() || more.empty() ? "" : "\n") + more;
  }
  print(text.empty() ? "The cache is empty.\n" : text);
  return Exit::kOk;
}

Exit run_remove_cache_dir(Invocation& invocation) {
  SettingsReader& settings = invocation.settings;
  Keyring keyring = keyring_of(settings, invocation.deadline);
  if (auto folder = cache_of_kubelogin(settings)) {
    folder->keyring = &keyring;
    remove_cache(*folder);
  }
  return Exit::kOk;
}

}  // namespace

Command cache_command() {
  return {.name = "cache",
          .operands = "list|clear",
          .summary = "Show the cached tokens, without their values, or remove them",
          .examples = "argocd-k8s-auth cache list\nargocd-k8s-auth cache clear\n",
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
