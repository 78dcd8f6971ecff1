#include "cli/kubectl_run.h"

#include <fmt/core.h>

#include <algorithm>

#include "k8s_auth/kube/kubeconfig.h"
#include "k8s_auth/kube/own_context.h"
#include "k8s_auth/log/log.h"
#include "k8s_auth/log/render.h"
#include "k8s_auth/login/providers.h"
#include "k8s_auth/login/sources.h"
#include "k8s_auth/os/files.h"
#include "k8s_auth/os/paths.h"
#include "k8s_auth/os/system.h"
#include "k8s_auth/settings/flags.h"
#include "k8s_auth/util/text.h"
#include "k8s_auth/util/unicode.h"

namespace k8s_auth::cli {
namespace {

Layer environment_under_kubectl(const Cluster& context, const Settings& own, bool is_interactive) {
  Layer layer = own.layers().back();
  layer.place = "the environment of " + context.place;
  // These two have chosen the context, and mean nothing more.
  std::erase_if(layer.assignments, [](const Assignment& variable) {
    return variable.name == kContext.variables[0] || variable.name == kKubeconfig.variables[0];
  });
  std::ranges::copy(context.exec.value().environment, std::back_inserter(layer.assignments));
  layer.assignments.push_back({"KUBERNETES_EXEC_INFO", exec_info_for(context, is_interactive)});
  return layer;
}

// Adds the stanza's flags to `settings`. Null when they name a cluster and no command.
const Provider* take_arguments(const Cluster& context, const Settings& own,
                               SettingsReader& settings) {
  const ExecStanza& stanza = context.exec.value();
  const Provider* provider = counterpart_of(stanza);
  if (provider == nullptr && !is_our_name(program_name(stanza.command))) {
    fail({.code = Exit::kInvalid,
          .message = fmt::format("this context runs {}, which is none of our logins",
                                 base_name(split(stanza.command, ' ').front())),
          .origin = context.place,
          .help = "use that program's own commands; `kubectl auth whoami` shows who you are"});
  }
  Layer flags{.rank = Layer::Rank::kCommandLine, .place = "the args of " + context.place};
  try {
    if (provider != nullptr && needs_translation(*provider, stanza)) {
      flags.assignments = provider->stanzas.translate(stanza, settings).assignments;
    } else {
      ParsedArguments parsed =
          parse_arguments(stanza.arguments, settings_of({.run = run_login, .provider = provider}));
      flags.assignments = std::move(parsed.flags);
      provider = parsed.words.empty() ? nullptr : find_provider(parsed.words.front());
    }
  } catch (Error& error) {
    error.first().code = Exit::kInvalid;
    error.first().origin = flags.place;
    throw;
  }
  if (const Value timeout = own.peek(kTimeout); timeout.is_flag()) {
    flags.assignments.push_back({std::string{kTimeout.flag}, timeout.text});
  }
  settings.continue_with(settings.with(std::move(flags)));
  return provider;
}

// A link or a copy.
bool is_this_program(const std::string& path) {
  return contains(base_name(path), kProgramName) ||
         status_of(path).size == status_of(running_binary()).size;
}

// The sign-in's file is gone already, so nothing that happens here can keep the person signed in.
std::string_view revoke_ended(const SignIn& ended, const Revoker& revoke, Io& io) {
  if (ended.refresh_token.empty()) {
    return "";
  }
  try {
    io.deadline = io.deadline.renewed();
    return revoke && revoke(ended, io)
               ? " The provider has revoked the refresh token."
               : " The refresh token is deleted, but its provider offers no way to revoke it.";
  } catch (Error& error) {
    Diagnostic& fault = error.first();
    fault.message.insert(0, "the refresh token could not be revoked: ");
    fault.help = "if anyone may have a copy of it, end the session on the provider's own pages";
    log::warning(as_warning(fault));
    return " The refresh token is deleted, but revoking it failed.";
  }
}

}  // namespace

void say_line(std::string_view line) { print(escape_controls(line) + "\n"); }

std::size_t finish_sign_outs(const std::vector<SignIn>& ended, const Revoker& revoke, Io& io) {
  for (const SignIn& sign_in : ended) {
    const std::string_view fate = revoke_ended(sign_in, revoke, io);
    say_line(fmt::format("Signed out {}.{}", quote_outside(sign_in.account), fate));
  }
  return ended.size();
}

Cluster context_with_plugin(Invocation& invocation) {
  SettingsReader& settings = invocation.settings;
  refuse_usage_if(!invocation.words.empty(), "this command takes only flags",
                  "name a context with --context");
  apply_timeout(settings, invocation.deadline);
  settings.raise_faults();
  Cluster context = load_context(settings);
  settings.raise_faults();
  if (context.unreadable) {
    std::erase_if(context.diagnostics, [](const Diagnostic& each) { return !each.is_fault(); });
    throw Error{context.diagnostics};
  }
  if (!context.exec || context.has_static_credential()) {
    fail({.code = Exit::kMissing,
          .message = context.exec ? "kubectl skips this context's plugin, because its user has a "
                                    "token, a password or a certificate too"
                                  : "this context runs no credential plugin, so it has no sign-in",
          .origin = context.place,
          .help = "choose another with --context; `kubectl auth whoami` shows who you are"});
  }
  return context;
}

std::string command_for(std::string_view name, const Cluster& context, const Settings& settings) {
  const Value file = settings.peek(kKubeconfig);
  return for_users_shell(fmt::format("{} {}{} --context {}", kProgramName, name,
                                     file ? " --kubeconfig " + shell_quote(file.text) : "",
                                     shell_quote(context.name)));
}

KubectlRun::KubectlRun(const Cluster& context, const Invocation& invocation, SigningIn signing_in)
    : context_(context),
      own_settings_(invocation.settings),
      attempt_(Settings{}.with(environment_under_kubectl(context, invocation.settings,
                                                         signing_in != SigningIn::kNever)),
               invocation.deadline.renewed()) {
  const Provider* provider = take_arguments(context, own_settings_, attempt_.settings());
  named_by_stanza_ = load_cluster(attempt_.settings(), provider);
  if (provider == nullptr && !named_by_stanza_) {
    fail({.code = Exit::kInvalid,
          .message = "this context's args name none of our logins",
          .origin = context.place,
          .help = "they should start with one, such as oidc"});
  }
  attempt_.configure(provider, named_by_stanza_ ? &*named_by_stanza_ : nullptr);
  Io& io = attempt_.io();
  io.signing_in = signing_in;
  if (signing_in == SigningIn::kNever) {
    io.run = [run = io.run](Program program, Deadline& deadline) {
      program.may_prompt = false;
      return run(program, deadline);
    };
  }
}

std::optional<Diagnostic> KubectlRun::find_other_plugin() const {
  const auto path = find_program({.arguments = {program_of(context_.exec.value())},
                                  .environment = own_settings_.helper_environment()});
  if (!keeper().realms || !path || is_this_program(*path)) {
    return std::nullopt;
  }
  return Diagnostic{
      .code = Exit::kInvalid,
      .message = fmt::format("kubectl runs {}, which keeps a sign-in of its own", *path),
      .origin = context_.place,
      .help = fmt::format("use that program's commands, or switch to this one with `{} "
                          "convert-kubeconfig --all`",
                          kProgramName)};
}

std::string KubectlRun::in_own_environment(const std::string& command) const {
  std::string line;
  for (const Assignment& variable : context_.exec.value().environment) {
    const Setting* setting = setting_for_variable(attempt_.provider()->settings, variable.name);
    if (variable.name == kHomeVariable ||
        (setting != nullptr && (setting->kind == Kind::kPath || setting->kind == Kind::kText))) {
      line += fmt::format("{}={} ", variable.name, shell_quote(variable.value));
    }
  }
  return for_users_shell(line + command);
}

std::string KubectlRun::keeping_program() const {
  return keeper().login_command.substr(0, keeper().login_command.find(' '));
}

void KubectlRun::report_warnings() {
  for (const Diagnostic& warning : attempt_.settings().take_warnings()) {
    log::warning(warning);
  }
}

}  // namespace k8s_auth::cli
