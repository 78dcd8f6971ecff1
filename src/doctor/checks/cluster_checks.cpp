#include "doctor/checks/cluster_checks.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "doctor/checks/api.h"
#include "k8s_auth/data/json.h"
#include "k8s_auth/http/client.h"
#include "k8s_auth/kube/client.h"
#include "k8s_auth/login/custody.h"
#include "k8s_auth/login/diagnosis.h"
#include "k8s_auth/util/text.h"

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
  Visit(const Cluster& cluster, const Evidence& evidence, const Plan& plan,
        const Deadline& deadline)
      : cluster_(cluster),
        evidence_(evidence),
        plan_(plan),
        deadline_(deadline),
        client_(
            cluster, [&] { return evidence.token; }, deadline),
        transport_(traffic_.watch(make_transport(plan.cluster_route), plan.cluster_route)) {}

  [[nodiscard]] const Traffic& traffic() const { return traffic_; }

  void reach(Step& step) const;
  [[nodiscard]] Json user_info() const;
  std::string identify(Step& step) const;
  void check_access(Step& step) const;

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
  void refuse(const Denial& denial, std::string_view denied, Step& step) const;

  const Cluster& cluster_;
  const Evidence& evidence_;
  const Plan& plan_;
  const Deadline& deadline_;
  KubeClient client_;
  Traffic traffic_;
  Transport transport_;
};

Response Visit::send(std::string method, std::string_view path, std::string body) const {
  Request request = client_.request(std::move(method), path, std::move(body));
  request.repeatable = true;  // a review is a question, although it is posted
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
Json Visit::user_info() const {
  Response response = review("authentication.k8s.io/v1", "SelfSubjectReview", nullptr);
  if (response.status == 404) {
    response = review("authentication.k8s.io/v1beta1", "SelfSubjectReview", nullptr);
  }
  if (response.status == 404) {
    response = review("authentication.k8s.io/v1", "TokenReview", {{"token", own_token()}});
  }
  if (response.status == 403) {
    return Json{{"username", forbidden_user(response)}};
  }
  const Json reply = api_reply(response, "who we are");
  const Json& status = member(reply, "status");
  return member(status, status.contains("user") ? "user" : "userInfo");
}

std::string Visit::identify(Step& step) const {
  const Json info = user_info();
  std::string user = quote_outside(text_at(info, "username"));
  std::vector<std::string> groups;
  for (const Json& group : array_at(info, "groups")) {
    if (group.is_string()) {
      groups.push_back(group.get<std::string>());
    }
  }
  if (!groups.empty()) {
    step.facts.push_back({"groups", quote_outside(join(groups, ", "))});
  }
  if (user == kAnonymous) {
    fail(
        {.code = Exit::kClusterForbidden,
         .message = "the cluster sees the user system:anonymous, because it received no credential",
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
void Visit::refuse(const Denial& denial, std::string_view denied, Step& step) const {
  Diagnostic fault{.severity = plan_.for_argocd ? Severity::kFault : Severity::kWarning,
                   .code = Exit::kClusterForbidden,
                   .message = fmt::format(
                       "the login works, but the cluster does not let it {} {} (403)", denied,
                       denial.space.empty() ? "cluster-wide" : "in namespace " + denial.space)};
  Evidence evidence = evidence_;
  evidence.denial = denial;
  diagnose(kForbidden, std::move(evidence), fault);
  step.diagnostics.push_back(std::move(fault));
}

void Visit::check_access(Step& step) const {
  const bool whole = cluster_.namespaces.empty();
  bool everything = true;
  for (const std::string& space : whole ? std::vector<std::string>{""} : cluster_.namespaces) {
    if (denials(std::array{kEverything}, space).empty()) {
      continue;
    }
    everything = false;
    if (const std::string denied = denials(kNamespacedProbes, space); !denied.empty()) {
      refuse({space}, denied, step);
    }
  }
  if (!whole && cluster_.cluster_resources) {
    if (const std::string denied = denials(kClusterScopedProbes, ""); !denied.empty()) {
      refuse({.kinds = "namespaces,clusterroles"}, denied, step);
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

// Only the handshake matters, so no credential is sent.
bool verifies_without_ca(const Cluster& cluster, const Plan& plan, const Deadline& deadline) {
  if (cluster.ca_pem.empty() && cluster.ca_file.empty()) {
    return false;
  }
  const Cluster bare{
      .server = cluster.server, .server_name = cluster.server_name, .proxy_url = cluster.proxy_url};
  try {
    Request request = KubeClient{bare, {}, deadline}.request("GET", "/version");
    request.retry.attempts = 1;
    make_transport(plan.cluster_route)(request, deadline);
    return true;
  } catch (const Error&) {
    return false;
  }
}

}  // namespace

void check_cluster(const Cluster& cluster, Evidence evidence, const Plan& plan,
                   const Deadline& deadline, Examination& result) {
  if (result.steps[Stage::kSource].status() == Status::kFailure) {
    result.unchecked = "the cluster is contacted only after the `source` step passes";
    return;
  }
  if (cluster.server.empty()) {
    result.unchecked = "a `config` by itself has no server address: give the whole Secret";
    return;
  }
  evidence.cluster = &cluster;
  evidence.host = parse_url(cluster.server).value_or(Url{}).host;
  evidence.for_argocd = plan.for_argocd;
  Step* step = &result.steps[Stage::kCluster];
  try {
    const bool was_asked =
        plan.consent != nullptr &&
        plan.consent->permit(
            cluster, plan.cluster_route,
            evidence.token.empty() ? local_credential(cluster) : local_credential(evidence));
    const Deadline limit = was_asked ? deadline.renewed() : deadline;
    const Visit visit{cluster, evidence, plan, limit};
    visit.reach(*step);
    check_clock(visit.traffic(), result);
    step = &result.steps[Stage::kUser];
    result.user = evidence.user = visit.identify(*step);
    step = &result.steps[Stage::kAccess];
    visit.check_access(*step);
  } catch (Error& error) {
    Diagnostic& fault = error.first();
    if (fault.code == Exit::kClusterUnauthorized) {
      fault.notes.emplace_back(
          "the cluster does not know who we are, so no role binding will help");
      const bool is_stored = evidence.token.empty() || cluster.has_static_credential();
      diagnose(is_stored ? kStoredRefused : kUnauthorized, evidence, fault);
    } else if (fault.code == Exit::kTls || fault.code == Exit::kNetwork) {
      evidence.verifies_without_ca =
          fault.code == Exit::kTls && verifies_without_ca(cluster, plan, deadline);
      diagnose(kUnreachable, evidence, fault);
    }
    step->add(error);
  }
}

Json ask_user_info(const Cluster& cluster, const Evidence& evidence, const Plan& plan) {
  const Deadline deadline = plan.deadline.renewed();
  return Visit{cluster, evidence, plan, deadline}.user_info();
}

}  // namespace k8s_auth::doctor
