#include "cluster/hub.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "cluster/objects.h"
#include "k8s_auth/http/client.h"
#include "k8s_auth/kube/cluster_secret.h"
#include "k8s_auth/kube/kubeconfig.h"
#include "k8s_auth/login/sources.h"
#include "k8s_auth/trust/hub.h"
#include "k8s_auth/trust/settings.h"
#include "k8s_auth/util/url.h"

namespace k8s_auth::cluster {
namespace {

// Fills in `space` if it is empty.
KubeClient open_hub(bool as_pod, std::string& space, SettingsReader& settings) {
  const Deadline& deadline = settings.files().deadline();
  if (as_pod) {
    space = space.empty() ? pod_namespace(settings) : space;
    return {pod_cluster(settings), {}, deadline};
  }
  const Cluster context = load_context(settings);
  if (space.empty()) {
    space = context.context_namespace.empty() ? "argocd" : context.context_namespace;
  }
  return open_context(context, settings, deadline);
}

Member member_of(Json secret, std::optional<SavedCopy> saved, const std::string& space) {
  Member found{.secret = std::move(secret), .saved = std::move(saved)};
  const std::string where = "namespace " + space;
  if (found.secret.is_null()) {
    const Cluster old = read_cluster_secret(found.saved.value().old_secret(), where);
    found.cluster = {.name = old.name,
                     .secret_name = old.secret_name,
                     .place = old.place,
                     .server = old.server,
                     .project = old.project,
                     .labels = old.labels};
  } else {
    found.secret["apiVersion"] = "v1";  // a list's items do not repeat them
    found.secret["kind"] = "Secret";
    found.cluster = read_cluster_secret(found.secret, where);
  }
  if (found.saved) {
    found.cluster.copies.push_back(doctor::as_secret_copy(found.saved->object()));
  }
  found.stored = doctor::stored_credentials(found.cluster);
  return found;
}

void give_handles(std::vector<Member>& members) {
  std::map<std::string, int> uses;
  for (const Member& each : members) {
    ++uses[each.cluster.secret_name];
    uses[each.cluster.name] += each.cluster.name == each.cluster.secret_name ? 0 : 1;
  }
  for (Member& each : members) {
    const std::string& name = each.cluster.name;
    each.handle = uses[name] == 1 && !name.starts_with('-') ? name : each.cluster.secret_name;
  }
  std::ranges::sort(members, {}, &Member::handle);
}

}  // namespace

Hub::Hub(const Order& order, SettingsReader& settings)
    : settings_(settings),
      route_(read_route(settings)),
      deadline_(settings.files().deadline()),
      is_reached_as_pod_(!settings.peek(kKubeconfig) && !settings.peek(kContext) &&
                         settings.process_variable("KUBECONFIG").empty() && settings.in_pod()),
      space_(order.space),
      api_(open_hub(is_reached_as_pod_, space_, settings), route_, deadline_) {
  try {
    read_members();
  } catch (ApiError& error) {
    if (error.is_forbidden()) {
      error.first().help = "check --context and -n, or let this user list the Secrets of " + space_;
    }
    throw;
  }
}

std::string Hub::secrets_path() const { return core_path(space_, "secrets"); }

void Hub::read_members() {
  std::map<std::string, Json> copies = doctor::list_saved_copies(api_, space_);
  for (Json& secret : api_.list(secrets_path(),
                                {{"labelSelector", fmt::format("{}=cluster", kSecretTypeLabel)}})) {
    auto copy = copies.extract(name_in(secret));
    members_.push_back(member_of(
        std::move(secret), copy ? std::optional{SavedCopy{std::move(copy.mapped())}} : std::nullopt,
        space_));
  }
  for (auto& [name, copy] : copies) {
    members_.push_back(member_of(nullptr, SavedCopy{std::move(copy)}, space_));
  }
  give_handles(members_);
}

std::vector<const Member*> Hub::choose(const Order& order) const {
  std::vector<const Member*> selected;
  for (const Member& each : members_) {
    if (std::ranges::all_of(order.selector, [&](const LabelRequirement& term) {
          return each.cluster.labels && term.is_met_by(*each.cluster.labels);
        })) {
      selected.push_back(&each);
    }
  }
  if (selected.empty() && (order.verb != Verb::kList || !order.selector.empty())) {
    fail({.code = Exit::kInvalid,
          .message =
              members_.empty()
                  ? fmt::format("the namespace {} has no cluster Secret", space_)
                  : fmt::format("--selector matches no cluster Secret, out of {}", members_.size()),
          .help = members_.empty()
                      ? "name Argo CD's cluster with --context, and its namespace with -n"
                      : "compare it with the Secrets' metadata.labels"});
  }
  std::vector<const Member*> named;
  for (const std::string& name : order.names) {
    std::vector<const Member*> found = selected;
    const bool is_handle = std::ranges::count(selected, name, &Member::handle) > 0;
    std::erase_if(found, [&](const Member* each) {
      return is_handle ? each->handle != name : !is_cluster_named(each->cluster, name);
    });
    if (found.size() != 1) {
      fail({.code = Exit::kInvalid,
            .message = fmt::format("the namespace {} has {} cluster called \"{}\"", space_,
                                   found.empty() ? "no" : "more than one", printable_url(name)),
            .help = fmt::format("`{}` shows the names", order.advice("list"))});
    }
    if (std::ranges::count(named, found.front()) == 0) {
      named.push_back(found.front());
    }
  }
  return order.names.empty() ? selected : named;
}

template <typename Result, typename Read>
const Result& Hub::once(Reading<Result>& reading, const Read& read) {
  const std::scoped_lock lock{mutex_};
  if (!reading.result && reading.faults.empty()) {
    try {
      reading.result = read();
    } catch (Error& error) {
      error.first().origin = kHub;
      reading.faults = error.faults();
    }
  }
  if (!reading.result) {
    throw Error{reading.faults};
  }
  return *reading.result;
}

const trust::Issuer& Hub::issuer() {
  return once(issuer_, [this] {
    SettingsReader told{settings_, FileAccess{deadline_}};
    return trust::read_issuer(
        told, trust::read_hub_issuer(client().request("GET", ""), make_transport(route_),
                                     deadline_.renewed()));
  });
}

const std::vector<Workload>& Hub::workloads() {
  return once(workloads_, [this] { return read_workloads(api_, space_); });
}

const std::vector<Application>& Hub::applications() {
  return once(applications_, [this] { return read_applications(api_, space_); });
}

const Json& Hub::listed(const std::string& collection, const std::string& name) {
  static const Json absent;
  std::unique_lock lock{mutex_};
  auto& reading = collections_[collection];
  lock.unlock();
  const auto& objects = once(reading, [&] {
    std::map<std::string, Json> by_name;
    for (Json& object : api_.list(collection)) {
      object["metadata"].erase("managedFields");
      const std::string key = name_in(object);
      by_name[key] = std::move(object);
    }
    return by_name;
  });
  const auto found = objects.find(name);
  return found == objects.end() ? absent : found->second;
}

}  // namespace k8s_auth::cluster
