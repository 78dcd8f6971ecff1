// `login` and `whoami`.
#include <fmt/core.h>

#include <algorithm>

#include "cli/kubectl_run.h"
#include "k8s_auth/crypto/jwt.h"
#include "k8s_auth/data/json.h"
#include "k8s_auth/kube/api.h"
#include "k8s_auth/log/log.h"
#include "k8s_auth/log/render.h"
#include "k8s_auth/login/sources.h"
#include "k8s_auth/settings/common.h"
#include "k8s_auth/util/text.h"

namespace k8s_auth::cli {
namespace {

constexpr Setting kWhoamiFormat{.flag = "output",
                                .help = "the format",
                                .fallback = "text",
                                .choices = "text|json",
                                .letter = 'o'};

// Unless --timeout says otherwise. The rest of the answer is worth having without the cluster.
constexpr Seconds kWaitForCluster{5};

void resolve_own(KubectlRun& run) {
  run.attempt().resolve();
  if (auto fault = run.find_other_plugin()) {
    fail(*std::move(fault));
  }
}

// Null when the token came from no sign-in that is kept.
Json describe_sign_in(KubectlRun& run, const Grant& grant) {
  const SignIns sign_ins = run.attempt().io().sign_ins();
  for (const SignIn& kept : sign_ins.list()) {
    if (std::ranges::count(grant.token.sign_ins, kept.realm) > 0) {
      return {{"kept_by", kProgramName},
              {"place", sign_ins.path_of(kept)},
              {"encrypted", !kept.encrypted.empty()}};
    }
  }
  return run.keeper().place.empty()
             ? Json{}
             : Json{{"kept_by", run.keeping_program()}, {"place", run.keeper().place}};
}

std::string sign_in_text(const Json& sign_in) {
  if (sign_in.is_null()) {
    return "none is kept";
  }
  const std::string keeper = text_at(sign_in, "kept_by");
  return fmt::format("kept {}in {}{}", keeper == kProgramName ? "" : "by " + keeper + " ",
                     text_at(sign_in, "place"),
                     is_true_at(sign_in, "encrypted") ? ", with its key in the keyring" : "");
}

Exit run_sign_in(Invocation& invocation) {
  const Cluster context = context_with_plugin(invocation);
  KubectlRun run{context, invocation, SigningIn::kAfresh};
  resolve_own(run);
  SettingsReader& settings = run.attempt().settings();
  if (run.keeper().realms && settings.is_on(kNoCache)) {
    fail({.code = Exit::kInvalid,
          .message = "this context has the cache turned off, so no sign-in could be kept",
          .origin = settings.peek(kNoCache).origin,
          .help = "remove that setting, or let kubectl ask you each time"});
  }
  run.report_warnings();
  const SignInKeeper& keeper = run.keeper();
  Io& io = run.attempt().io();
  std::vector<SignIn> replaced;
  if (keeper.revoke) {
    replaced = io.sign_ins().in_realm(keeper.realms(io).front());
  }
  const std::string account = run.attempt().obtain_anew().token.identity;
  run.report_warnings();
  // Revoking the same account's old token would end the new one too, at many providers.
  std::erase_if(replaced,
                [&](const SignIn& old) { return equals_ignoring_case(old.account, account); });
  finish_sign_outs(replaced, keeper.revoke, io);
  say_line(fmt::format("Context {} is signed in{}{}.", context.name, account.empty() ? "" : " as ",
                       quote_outside(account)));
  if (!keeper.place.empty()) {
    say_line(run.keeping_program() +
             " keeps the sign-in. To sign in again, or as another account, run:");
    say_line(run.in_own_environment(keeper.login_command));
  }
  return Exit::kOk;
}

Json ask_cluster_who(const Cluster& context, const Secret& token, Invocation& invocation) {
  if (context.insecure) {
    log::warning({.message = "the cluster is not verified, so the token can be intercepted",
                  .origin = context.place});
  }
  const Deadline deadline = invocation.deadline.binding() ? invocation.deadline.renewed()
                                                          : Deadline{real_clock(), kWaitForCluster};
  const KubeApi api{
      {context, [&token] { return token; }, deadline}, read_route(invocation.settings), deadline};
  const Json reply = api_reply(api.ask_who_we_are(), "who we are");
  const Json& user = member(member(reply, "status"), "userInfo");
  std::vector<std::string> groups;
  for (const Json& group : array_at(user, "groups")) {
    if (group.is_string()) {
      groups.push_back(scrub(group.get<std::string>()));
    }
  }
  return {{"user", scrub(text_at(user, "username"))}, {"groups", groups}};
}

std::string whoami_text(const Json& answer) {
  std::vector<std::vector<std::string>> rows;
  const auto add = [&rows](const char* label, const std::string& text) {
    if (!text.empty()) {
      rows.push_back({label, text});
    }
  };
  const Json& cluster = member(answer, "cluster");
  add("Context", text_at(answer, "context"));
  add("Account", text_at(answer, "account"));
  add("Issuer", text_at(answer, "issuer"));
  add("Token ends", text_at(answer, "expires_at"));
  add("Sign-in", sign_in_text(member(answer, "sign_in")));
  add("Cluster sees", cluster.contains("error") ? "unknown: " + text_at(cluster, "error")
                                                : text_at(cluster, "user"));
  add("Groups", join(array_at(cluster, "groups").get<std::vector<std::string>>(), ", "));
  return format_table(rows);
}

Grant token_without_signing_in(KubectlRun& run, const std::string& login_command) {
  try {
    return run.attempt().obtain();
  } catch (Error& error) {
    if (error.code() == Exit::kNeedsPerson && run.keeper().realms && run.keeper().place.empty()) {
      error.first().help = fmt::format("run `{}`", login_command);
    }
    throw;
  }
}

Exit run_whoami(Invocation& invocation) {
  SettingsReader& settings = invocation.settings;
  const bool as_json = settings.get(kWhoamiFormat).text == "json";
  const Cluster context = context_with_plugin(invocation);
  KubectlRun run{context, invocation, SigningIn::kNever};
  resolve_own(run);
  const Grant grant = token_without_signing_in(run, command_for("login", context, settings));
  run.report_warnings();
  const Secret& token = grant.token.bearer();
  const std::string issuer = jwt_claims(token.reveal()).value_or(Claims{}).issuer;
  Json answer{{"context", context.name},
              {"provider", run.attempt().provider()->cloud},
              {"account", scrub(grant.token.identity)},
              {"issuer", issuer.empty() ? run.attempt().login().identity().endpoint : issuer},
              {"expires_at", format_time(grant.ends_at)},
              {"sign_in", describe_sign_in(run, grant)}};
  std::optional<Diagnostic> refusal;
  try {
    answer["cluster"] = ask_cluster_who(context, token, invocation);
  } catch (Error& error) {
    answer["cluster"] = {{"error", error.first().message}};
    if (error.code() == Exit::kClusterUnauthorized) {
      refusal = error.first();
      refusal->help =
          fmt::format("`{}` looks for the cause", command_for("doctor", context, settings));
    }
  }
  print(as_json ? to_printed_json(answer, 2) + "\n" : whoami_text(answer));
  if (refusal) {
    fail(*std::move(refusal));
  }
  return Exit::kOk;
}

}  // namespace

Command login_command() {
  return {.name = "login",
          .summary = "Sign in now for a kubeconfig's context, perhaps as another account",
          .examples = "argocd-k8s-auth login\nargocd-k8s-auth login --context prod\n",
          .settings =
              [] {
                return SettingList{&kContext, &kKubeconfig, &kTimeout};
              },
          .run = run_sign_in};
}

Command whoami_command() {
  return {.name = "whoami",
          .summary = "Show who a context is signed in as, without starting a sign-in",
          .examples = "argocd-k8s-auth whoami\nargocd-k8s-auth whoami --context prod -o json\n",
          .settings =
              [] {
                return SettingList{&kContext, &kKubeconfig, &kWhoamiFormat, &kTimeout};
              },
          .run = run_whoami};
}

}  // namespace k8s_auth::cli
