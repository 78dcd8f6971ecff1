#include <fmt/core.h>

#include <set>

#include "cli/cache_folders.h"
#include "cli/kubectl_run.h"
#include "k8s_auth/cache/store.h"
#include "k8s_auth/http/client.h"
#include "k8s_auth/log/log.h"
#include "k8s_auth/log/render.h"
#include "k8s_auth/login/providers.h"
#include "k8s_auth/login/sources.h"
#include "k8s_auth/settings/common.h"
#include "k8s_auth/util/unicode.h"

namespace k8s_auth::cli {
namespace {

constexpr Setting kEverySignIn{
    .flag = "all", .help = "end every sign-in, and remove every token", .kind = Kind::kSwitch};

std::string advice_to_sign_out(const KubectlRun& run) {
  return fmt::format("{} keeps a sign-in of its own. To end it, run:\n{}\n", run.keeping_program(),
                     escape_controls(run.in_own_environment(run.keeper().logout_command)));
}

void log_out_of_context(Invocation& invocation) {
  const Cluster context = context_with_plugin(invocation);
  KubectlRun run{context, invocation, SigningIn::kNever};
  Attempt& attempt = run.attempt();
  try {
    attempt.resolve();
  } catch (Error& error) {
    if (error.code() == Exit::kNeedsPerson) {
      say_line(
          fmt::format("Context {} is not signed in: {}.", context.name, error.first().message));
      return;
    }
    error.first().notes.emplace_back(
        "nobody was signed out; `argocd-k8s-auth logout --all` works whatever the settings are");
    throw;
  }
  const SignInKeeper& keeper = run.keeper();
  const std::size_t count = finish_sign_outs(attempt.sign_out(), keeper.revoke, attempt.io());
  if (auto fault = run.find_other_plugin()) {
    fail(*std::move(fault));
  }
  if (!keeper.place.empty()) {
    print("The cached tokens are removed, but " + advice_to_sign_out(run));
  } else if (!keeper.realms) {
    say_line(
        fmt::format("The cached token is removed. Context {} needs no sign-in, so it will "
                    "get another.",
                    context.name));
  } else if (count == 0) {
    say_line(fmt::format("Context {} is not signed in.", context.name));
  } else if (!attempt.login().may_prompt) {
    say_line("The context holds a password, so kubectl will sign in again by itself.");
  }
}

// A kubeconfig's users come first, since only they know how their client authenticates.
class TotalLogout {
 public:
  explicit TotalLogout(Invocation& invocation) : invocation_(invocation) {}

  void run() {
    SettingsReader& settings = invocation_.settings;
    for (const Cluster& user : plugin_users(settings)) {
      try {
        end_sign_in_of(user);
      } catch (const Error& error) {
        log::debug("{} is passed over: {}", user.place, error.what());
      }
    }
    Keyring keyring = keyring_of(settings, invocation_.deadline);
    for (CacheFolder& folder : caches_in_use(settings, places_)) {
      folder.keyring = &keyring;
      end_strays(folder);
    }
    for (const std::string& advice : advice_) {
      print(advice);
    }
    if (failure_) {
      fail(*failure_);
    }
    if (count_ == 0) {
      say_line("The cache is empty now, and held no sign-in.");
    }
  }

 private:
  void end_sign_in_of(const Cluster& user) {
    KubectlRun run{user, invocation_, SigningIn::kNever};
    Attempt& attempt = run.attempt();
    places_.push_back(read_cache_places(attempt.settings()));
    const SignInKeeper& keeper = attempt.resolve().keeper;
    if (!keeper.place.empty()) {
      advice_.insert(advice_to_sign_out(run));
    }
    if (const auto other = run.find_other_plugin()) {
      advice_.insert(escape_controls(fmt::format("For {}, {}.", user.place, other->message)) +
                     "\n");
    }
    if (keeper.revoke) {
      count_ += finish_sign_outs(attempt.sign_out(), keeper.revoke, attempt.io());
    }
  }

  void end_strays(const CacheFolder& folder) {
    Io io{.transport = make_transport(read_route(invocation_.settings)),
          .deadline = invocation_.deadline.renewed()};
    const SignIns sign_ins{&folder};
    bool are_all_ended = true;
    for (const SignIn& stray : sign_ins.list()) {
      const Provider* provider = find_provider(stray.provider);
      try {
        count_ += finish_sign_outs(sign_ins.end(stray.realm, io.deadline.renewed()),
                                   provider != nullptr ? provider->revoke_stray : nullptr, io);
      } catch (Error& error) {
        are_all_ended = false;
        failure_ = failure_.value_or(error.first());
        failure_->notes.push_back(quote_outside(stray.account) + " is still signed in");
      }
    }
    clear_tokens(folder);
    if (are_all_ended) {
      clear_sign_ins(folder);  // damaged ones, and the key
    }
  }

  Invocation& invocation_;
  std::vector<CachePlaces> places_;
  std::set<std::string> advice_;
  std::optional<Diagnostic> failure_;
  std::size_t count_ = 0;
};

Exit run_logout(Invocation& invocation) {
  SettingsReader& settings = invocation.settings;
  if (!settings.is_on(kEverySignIn)) {
    log_out_of_context(invocation);
    return Exit::kOk;
  }
  refuse_usage_if(settings.peek(kContext).is_flag() || !invocation.words.empty(),
                  "--all takes no context", "give either --all or --context NAME");
  apply_timeout(settings, invocation.deadline);
  // A file that was named by mistake would leave sign-ins to end without being revoked.
  if (const Value file = settings.get(kKubeconfig); file && settings.files().lacks(file.text)) {
    fail({.code = Exit::kInvalid,
          .message = "there is no kubeconfig at " + file.text,
          .origin = file.origin});
  }
  settings.raise_faults();
  TotalLogout{invocation}.run();
  return Exit::kOk;
}

}  // namespace

Command logout_command() {
  return {.name = "logout",
          .summary = "End a context's sign-in, remove its tokens, and revoke it at the provider",
          .examples = "argocd-k8s-auth logout --context prod\nargocd-k8s-auth logout --all\n",
          .settings =
              [] {
                return SettingList{&kContext, &kKubeconfig, &kEverySignIn, &kTimeout};
              },
          .run = run_logout};
}

}  // namespace k8s_auth::cli
