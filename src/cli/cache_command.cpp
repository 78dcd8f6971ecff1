#include <fmt/core.h>

#include <algorithm>
#include <vector>

#include "k8s_auth/cache/folder.h"
#include "k8s_auth/cache/store.h"
#include "k8s_auth/cli/command.h"
#include "k8s_auth/data/json.h"
#include "k8s_auth/kube/kubeconfig.h"
#include "k8s_auth/log/log.h"
#include "k8s_auth/log/render.h"
#include "k8s_auth/login/providers.h"
#include "k8s_auth/login/sources.h"
#include "k8s_auth/settings/common.h"
#include "k8s_auth/settings/reader.h"
#include "k8s_auth/util/unicode.h"

namespace k8s_auth::cli {
namespace {

constexpr std::string_view kKubeCacheVariable = "KUBECACHEDIR";

std::optional<CacheFolder> open_cache(CachePlaces places, CacheFolder::Missing missing) {
  if (places.chosen == "~" || places.chosen.starts_with("~/")) {
    places.chosen.replace(0, 1, places.home);  // as `oidc` does
  }
  std::vector<std::string> problems;
  auto folder = CacheFolder::open(places, missing, problems);
  for (const std::string& problem : problems) {
    log::debug("cache: not using {}", problem);
  }
  return folder;
}

void add_choices(const ExecStanza& stanza, std::vector<std::string>& chosen) {
  for (const std::string_view name : {kCacheDir.flag, kCacheDir.flag_alias}) {
    const std::string flag = fmt::format("--{}", name);
    std::string_view previous;
    for (const std::string& word : stanza.arguments) {
      if (previous == flag) {
        chosen.push_back(word);
      } else if (word.starts_with(flag + "=")) {
        chosen.push_back(word.substr(flag.size() + 1));
      }
      previous = word;
    }
  }
  for (const Assignment& variable : stanza.environment) {
    if (variable.name == kCacheDir.variables[0] || variable.name == kKubeCacheVariable) {
      chosen.push_back(variable.value);
    }
  }
}

void add_kubeconfigs_choices(SettingsReader& settings, std::vector<std::string>& chosen) {
  try {
    for (const std::string& path : kubeconfig_paths(settings)) {
      const std::string text = settings.files().read_text_input(
          path, {"the kubeconfig", Exit::kInvalid, kManifestLimit});
      const KubeconfigFile file = parse_kubeconfig(text, path);
      for (const Json& user : array_at(file.content, "users")) {
        add_choices(stanza_of(member(member(user, "user"), "exec")), chosen);
      }
    }
  } catch (const Error& error) {
    log::debug("cache: no folder is taken from the kubeconfig: {}", error.what());
  }
}

// The folder that a login with these settings uses. Nothing if it has none yet.
// Only an attempt to make the chosen folder shows whether logins have had to go to the next.
std::optional<CacheFolder> cache_of_login(SettingsReader& settings) {
  const CachePlaces places = read_cache_places(settings);
  return open_cache(
      places, places.chosen.empty() ? CacheFolder::Missing::kSkip : CacheFolder::Missing::kCreate);
}

// That one and, without --cache-dir, those that KUBECACHEDIR and the kubeconfig's users choose.
std::vector<CacheFolder> caches_in_use(SettingsReader& settings) {
  std::vector<CacheFolder> folders;
  const auto add = [&folders](std::optional<CacheFolder> folder) {
    if (folder && std::ranges::count(folders, folder->path(), &CacheFolder::path) == 0) {
      folders.push_back(*std::move(folder));
    }
  };
  add(cache_of_login(settings));
  if (settings.peek(kCacheDir)) {
    return folders;
  }
  std::vector chosen{settings.process_variable(kKubeCacheVariable)};
  add_kubeconfigs_choices(settings, chosen);
  CachePlaces places = read_cache_places(settings);
  for (const std::string& place : chosen) {
    places.chosen = place;
    add(open_cache(places, CacheFolder::Missing::kSkip));
  }
  return folders;
}

constexpr Setting kListFormat{.flag = "output",
                              .help = "the format of `list`",
                              .fallback = "text",
                              .choices = "text|json",
                              .letter = 'o'};
constexpr Setting kSignInsToo{
    .flag = "sign-ins", .help = "with `clear`: also remove saved sign-ins", .kind = Kind::kSwitch};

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
    // The earliest files name no provider, as only one saved any.
    listed.push_back({{"provider", sign_in.provider.empty() ? "azure" : sign_in.provider},
                      {"method", "sign-in"},
                      {"identity", fmt::format("{} ({})", sign_in.account, sign_in.realm)},
                      {"state", "kept"},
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
  return fmt::format(
      "Removed {} {} from {}.\n{}", removed, removed == 1 ? "entry" : "entries",
      escape_controls(folder.path()),
      SignIns{&folder}.list().empty() ? "" : "Sign-ins are kept; --sign-ins removes them too.\n");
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
  const std::vector<CacheFolder> folders = caches_in_use(settings);
  if (action == "list" && as_json) {
    print_as_json(folders);
    return Exit::kOk;
  }
  std::string text;
  for (const CacheFolder& folder : folders) {
    const std::string more =
        action == "list" ? table_of(folder) : clear_folder(folder, sign_ins_too);
    text += (text.empty() || more.empty() ? "" : "\n") + more;
  }
  print(text.empty() ? "The cache is empty.\n" : text);
  return Exit::kOk;
}

Exit run_remove_cache_dir(Invocation& invocation) {
  // It has to find get-token's folder.
  invocation.settings.continue_with(find_provider("get-token")->adapt(invocation.settings));
  if (const auto folder = cache_of_login(invocation.settings)) {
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
