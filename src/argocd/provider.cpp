#include "k8s_auth/argocd/provider.h"

#include "k8s_auth/argocd/home_cluster.h"
#include "k8s_auth/argocd/session.h"
#include "k8s_auth/argocd/settings.h"
#include "k8s_auth/base/text.h"
#include "k8s_auth/settings/common.h"

namespace k8s_auth::argocd {
namespace {

// What the settings say, before any cluster is asked.
struct Plan {
  Server server;
  std::string username;
  std::optional<Password> password;
  Secret token;  // in place of a password
  std::string token_origin;

  [[nodiscard]] Login login() const {
    return password ? password_login(server, username, *password)
                    : token_login(server, token, token_origin);
  }
};

Plan read_plan(Settings& settings) {
  CliDefaults defaults{settings};
  Plan plan{.server = Server{settings, defaults}, .password = locate_password(settings)};
  // A password beats a token, which is usually the one that our last run printed.
  if (plan.password) {
    plan.username = settings.get(kUsername).text;
  } else if (const Value token = defaults.get(kAuthToken); !trim(token.text).empty()) {
    plan.token = Secret{std::string{trim(token.text)}};
    plan.token_origin = token.origin;
  } else {
    settings.note_fault(missing_password(settings));
  }
  settings.raise_faults();
  return plan;
}

Login complete_in_cluster(Plan plan, const Cluster& cluster, Io& io) {
  KubeClient client = connect_to(cluster, io);
  if (plan.password && plan.password->secret) {
    plan.password->value = fetch_password(*plan.password->secret, client, io);
  }
  if (plan.server.is_proxied()) {
    plan.server.go_through(cluster, std::move(client));
  }
  return plan.login();
}

Login resolve_session(Settings& settings, const Io& /*io*/) {
  const Plan plan = read_plan(settings);
  if (!plan.server.is_proxied() && !(plan.password && plan.password->secret)) {
    return plan.login();
  }
  const Cluster cluster = find_home_cluster(settings);
  settings.raise_faults();
  return {.method = plan.password ? "password" : "token",
          .identity = plan.username,
          .facts = {{.label = "cluster", .text = cluster.place}},
          .complete = [=](Io& io) { return complete_in_cluster(plan, cluster, io); }};
}

void name_the_variable(Settings& settings) {
  Setting env_name = kEnvName;
  env_name.fallback = kAuthToken.name();
  settings.redeclare(kEnvName, env_name);
}

}  // namespace

const Provider& provider() {
  static const Provider instance{
      .command = "argocd",
      .cloud = "argocd",
      .summary = "Print a token for Argo CD's own API",
      .examples =
          "argocd-k8s-auth argocd --server argocd.example.com --password-file password -o token\n"
          "argocd-k8s-auth argocd --port-forward-namespace argocd -o env \\\n"
          "  --password-from-secret argocd/argocd-initial-admin-secret\n",
      .settings = kSettings,
      .errors = known_errors(),
      .adapt = name_the_variable,
      .resolve = resolve_session,
      .reads_kubeconfig_itself = true};
  return instance;
}

}  // namespace k8s_auth::argocd
