#include "k8s_auth/doctor/cluster_checks.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "k8s_auth/base/json.h"
#include "k8s_auth/base/text.h"
#include "k8s_auth/doctor/api.h"
#include "k8s_auth/http/client.h"
#include "k8s_auth/kube/client.h"

namespace k8s_auth::doctor {
namespace {

constexpr std::string_view kAnonymous = "system:anonymous";

struct Resource {
  std::string_view group;
  std::string_view name;
};

constexpr Resource kEverything{"*", "*"};

// Argo CD watches every kind that it is not told to leave out. These stand for the rest.
constexpr auto kNamespacedProbes = std::to_array<Resource>(
    {{"", "pods"}, {"", "services"}, {"", "configmaps"}, {"", "secrets"}, {"apps", "deployments"}});
constexpr auto kClusterScopedProbes =
    std::to_array<Resource>({{"", "namespaces"}, {"rbac.authorization.k8s.io", "clusterroles"}});

class Visit {
 public:
  Visit(const Cluster& cluster, const PluginToken& token, const Plan& plan,
        const Deadline& deadline)
      : cluster_(cluster),
        plan_(plan),
        deadline_(deadline),
        client_(
            cluster, [&] { return token.value; }, deadline),
        transport_(traffic_.watch(make_transport(plan.cluster_route), plan.cluster_route)) {}

  [[nodiscard]] const Traffic& traffic() const { return traffic_; }

  void reach(Step& step) const;
  std::string identify(Step& step) const;
  void check_access(const std::string& user, Step& step) const;

 private:
  [[nodiscard]] Response send(std::string method, std::string_view path,
                              std::string body = "") const;
  [[nodiscard]] Response review(std::string_view group_version, std::string_view kind,
                                Json spec) const;
  [[nodiscard]] std::string own_token() const;
  [[nodiscard]] bool may(std::string_view verb, const Resource& resource,
                         const std::string& space) const;
  [[nodiscard]] std::string denials(std::span<const Resource> resources,
                                    const std::string& space) const;
  void refuse(const std::string& user, const std::string& space, std::string denied,
              Step& step) const;

  const Cluster& cluster_;
  const Plan& plan_;
  const Deadline& deadline_;
  KubeClient client_;
  Traffic traffic_;
  Transport transport_;
};

Response Visit::send(std::string method, std::string_view path, std::string body) const {
  Request request = client_.request(std::move(method), path, std::move(body));
  request.retry.attempts = 2;
  return transport_(request, deadline_);
}

Response Visit::review(std::string_view group_version, std::string_view kind, Json spec) const {
  Json body{{"apiVersion", group_version}, {"kind", kind}};
  if (!spec.is_null()) {
    body["spec"] = std::move(spec);
  }
  return send("POST", fmt::format("/apis/{}/{}s", group_version, to_lower(kind)),
              to_json_text(body));
}

std::string Visit::own_token() const {
  constexpr std::string_view kScheme = "Bearer ";
  for (const auto& [name, value] : client_.request("GET", "/").headers) {
    if (equals_ignoring_case(name, "authorization") && value.starts_with(kScheme)) {
      return value.substr(kScheme.size());
    }
  }
  return "none";
}

void Visit::reach(Step& step) const {
  if (!cluster_.server_name.empty()) {
    step.facts.push_back({"server name", cluster_.server_name});
  }
  const Response response = send("GET", "/version");
  std::string version = "the API server";
  if (response.status != 401 && response.status != 403) {  // those are the next steps' to explain
    const std::string number = text_at(api_reply(response, "for its version"), "gitVersion");
    version = number.empty() ? version : "Kubernetes " + quote_outside(number);
  }
  const Call& call = traffic_.calls.back();
  std::string_view trust = call.has_own_trust ? "verified by its CA" : "verified by public roots";
  if (call.insecure || call.server.scheme != "https") {
    trust = "not verified";
  }
  step.summary = fmt::format("reached {} {}, {}", version, describe_proxy(call), trust);
}

// SelfSubjectReview is beta in Kubernetes 1.27 and absent before. An older server either reviews
// our own token, or names us in refusing to.
std::string Visit::identify(Step& step) const {
  Response response = review("authentication.k8s.io/v1", "SelfSubjectReview", nullptr);
  if (response.status == 404) {
    response = review("authentication.k8s.io/v1beta1", "SelfSubjectReview", nullptr);
  }
  if (response.status == 404) {
    response = review("authentication.k8s.io/v1", "TokenReview", {{"token", own_token()}});
  }

  std::string user = forbidden_user(response);
  if (response.status != 403) {
    const Json reply = api_reply(response, "who we are");
    const Json& status = member(reply, "status");
    const Json& info = member(status, status.contains("user") ? "user" : "userInfo");
    user = quote_outside(text_at(info, "username"));
    std::vector<std::string> groups;
    for (const Json& group : array_at(info, "groups")) {
      if (group.is_string()) {
        groups.push_back(group.get<std::string>());
      }
    }
    if (!groups.empty()) {
      step.facts.push_back({"groups", quote_outside(join(groups, ", "))});
    }
  }
  if (user == kAnonymous) {
    fail({.code = Exit::kClusterForbidden,
          .message = "the cluster takes us for system:anonymous, as it received no credential",
          .help = plan_.for_argocd ? "add `execProviderConfig` to the Secret's `config`"
                                   : "give the context a user with an `exec` stanza"});
  }
  step.summary = user.empty() ? "accepted, though this server does not say as whom" : user;
  return user;
}

bool Visit::may(std::string_view verb, const Resource& resource, const std::string& space) const {
  const Json attributes{
      {"verb", verb}, {"group", resource.group}, {"resource", resource.name}, {"namespace", space}};
  const Json reply = api_reply(review("authorization.k8s.io/v1", "SelfSubjectAccessReview",
                                      Json::object({{"resourceAttributes", attributes}})),
                               "what we may do");
  return is_true_at(member(reply, "status"), "allowed");
}

// "list pods, secrets", or else "watch pods". Empty when all is allowed.
std::string Visit::denials(std::span<const Resource> resources, const std::string& space) const {
  for (const std::string_view verb : {"list", "watch"}) {
    std::vector<std::string> denied;
    for (const Resource& resource : resources) {
      if (!may(verb, resource, space)) {
        denied.emplace_back(resource.name);
      }
    }
    if (!denied.empty()) {
      return fmt::format("{} {}", verb, join(denied, ", "));
    }
  }
  return "";
}

// A person needs less than Argo CD does, so for a kubeconfig this is only a warning.
void Visit::refuse(const std::string& user, const std::string& space, std::string denied,
                   Step& step) const {
  const std::string binding =
      space.empty() ? "clusterrolebinding" : "rolebinding -n " + shell_quote(space);
  step.diagnostics.push_back(
      {.severity = plan_.for_argocd ? Severity::kFault : Severity::kWarning,
       .code = Exit::kClusterForbidden,
       .message = fmt::format("the login works, but the cluster does not let it {} {} (403)",
                              denied, space.empty() ? "cluster-wide" : "in namespace " + space),
       .notes = {fmt::format("to grant all that `argocd cluster add` would: `kubectl create {} "
                             "argocd-manager --clusterrole=cluster-admin --user={}`",
                             binding, user.empty() ? "USER" : shell_quote(user))},
       .help = "bind this user to a role that may list and watch every kind"});
}

void Visit::check_access(const std::string& user, Step& step) const {
  const bool whole = cluster_.namespaces.empty();
  bool everything = true;
  for (const std::string& space : whole ? std::vector<std::string>{""} : cluster_.namespaces) {
    if (denials(std::array{kEverything}, space).empty()) {
      continue;
    }
    everything = false;
    if (std::string denied = denials(kNamespacedProbes, space); !denied.empty()) {
      refuse(user, space, std::move(denied), step);
    }
  }
  if (!whole && cluster_.cluster_resources) {
    if (std::string denied = denials(kClusterScopedProbes, ""); !denied.empty()) {
      refuse(user, "", std::move(denied), step);
    }
  }
  if (!step.diagnostics.empty()) {
    return;
  }
  step.summary = fmt::format("may list and watch {} {}", everything ? "everything" : "common kinds",
                             whole ? "cluster-wide" : "in " + join(cluster_.namespaces, ", "));
  if (!everything && plan_.for_argocd) {
    step.warn({.message = "the login may list and watch the common kinds, but not all",
               .help = "allow all, or set `resource.respectRBAC` or `resource.inclusions` in "
                       "argocd-cm: otherwise Argo CD stops at the first kind that it is denied"});
  }
}

// The transport's advice speaks of our flags, and those do not reach the cluster's client.
void advise_on_cluster(Diagnostic& fault, const PluginToken& token, bool for_argocd) {
  if (fault.code == Exit::kTls) {
    fault.help = for_argocd ? "put the cluster's CA in `tlsClientConfig.caData`; if its "
                              "certificate bears another name, set `serverName`"
                            : "put the cluster's CA in `certificate-authority-data`; if its "
                              "certificate bears another name, set `tls-server-name`";
  } else if (fault.code == Exit::kNetwork) {
    fault.help = fmt::format("check `server` and `{}`, and that the API's firewall admits us",
                             for_argocd ? "proxyUrl" : "proxy-url");
  } else if (fault.code == Exit::kClusterUnauthorized) {
    fault.notes.emplace_back("the cluster does not know who we are, so no role binding will help");
    if (!token.unauthorized_help.empty()) {
      fault.help = token.unauthorized_help;
    } else {
      fault.help = token.value.empty()
                       ? "replace the credential: it has expired, was revoked or is another "
                         "cluster's"
                       : "check that the cluster trusts the token's issuer and audience";
    }
  }
}

}  // namespace

void check_cluster(const Cluster& cluster, const PluginToken& token, const Plan& plan,
                   const Deadline& deadline, Examination& result) {
  if (result.steps[Stage::kSource].status() == Status::kFailure) {
    result.unchecked = "the cluster is contacted once its source is sound";
    return;
  }
  if (cluster.server.empty()) {
    result.unchecked = "a config alone names no server: give the whole Secret";
    return;
  }
  Step* step = &result.steps[Stage::kCluster];
  try {
    const Visit visit{cluster, token, plan, deadline};
    visit.reach(*step);
    check_clock(visit.traffic(), result);
    step = &result.steps[Stage::kUser];
    result.user = visit.identify(*step);
    step = &result.steps[Stage::kAccess];
    visit.check_access(result.user, *step);
  } catch (Error& error) {
    advise_on_cluster(error.first(), token, plan.for_argocd);
    step->add(error);
  }
}

}  // namespace k8s_auth::doctor
