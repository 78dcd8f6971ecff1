#include "cluster/job.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "cluster/objects.h"
#include "k8s_auth/util/text.h"

namespace k8s_auth::cluster {

const Diagnostic* Plan::fault() const {
  const auto found = std::ranges::find_if(diagnostics, &Diagnostic::is_fault);
  return found == diagnostics.end() ? nullptr : &*found;
}

Job::Job(const Fleet& run, Member start)
    : fleet(run), member(std::move(start)), hub(run.hub.client(), run.route, run.deadline) {}

void Job::on_hub(std::string summary, std::function<void()> act) {
  plan.steps.push_back({std::string{kHub}, std::move(summary), std::move(act)});
}

void Job::on_cluster(std::string summary, std::function<void()> act) {
  plan.steps.push_back({member.handle, std::move(summary), std::move(act)});
}

void Job::warn(Diagnostic warning) { plan.diagnostics.push_back(as_warning(std::move(warning))); }

bool Job::attempt(std::string_view place, const std::function<void()>& part) {
  try {
    part();
    return true;
  } catch (...) {
    const Error error = current_error();  // one cluster's surprise must not stop a fleet
    for (Diagnostic fault : error.faults()) {
      if (fault.code == Exit::kClusterForbidden && fault.help.empty()) {
        fault.help =
            place == kHub || fault.origin == kHub
                ? "use a --context that may do this on the hub"
                : "give a context that may do this, with --admin-context or --admin-kubeconfig";
      }
      plan.diagnostics.push_back(std::move(fault));
    }
    return false;
  }
}

Cluster connection_of(const KubeClient& client) {
  const Request request = client.request("GET", "");
  return {.server = request.url,
          .server_name = request.tls.server_name,
          .proxy_url = request.proxy_url,
          .ca_pem = request.tls.roots_pem,
          .insecure = request.tls.insecure};
}

void Job::connect(const Cluster& cluster) {
  connection = {.server = cluster.server,
                .server_name = cluster.server_name,
                .proxy_url = cluster.proxy_url,
                .ca_pem = cluster.ca_pem,
                .insecure = cluster.insecure};
  if (fleet.admins != nullptr &&
      (fleet.settings.peek(kAdminContext) || fleet.admins->serves(cluster))) {
    admin = fleet.admins->open(cluster).api;
    // The administrator acts on what the cluster says, so the Secret's proxy must not say it.
    connection = connection_of(admin->client());
  }
}

KubeApi Job::open(const Cluster& holder) const {
  Cluster way = connection;
  way.bearer_token = holder.bearer_token;
  way.username = holder.username;
  way.password = holder.password;
  way.client_certificate_pem = holder.client_certificate_pem;
  way.client_key_pem = holder.client_key_pem;
  return {KubeClient{way, {}, fleet.deadline}, fleet.route, fleet.deadline};
}

bool Job::wait_for(Milliseconds limit, const std::function<bool()>& condition) const {
  const Deadline deadline{fleet.deadline.clock(), limit};
  for (Milliseconds pause{100}; !condition(); pause = std::min(pause * 2, Milliseconds{1000})) {
    if (deadline.passed()) {
      return false;
    }
    deadline.clock().sleep(pause);
  }
  return true;
}

std::string Job::command(std::string_view verb) const {
  return fleet.order.advice(verb, member.handle);
}

std::string Job::file_place(std::string_view name) const {
  const std::string& handle = member.handle;
  const bool is_safe =
      handle.size() <= 128 && is_made_of(handle, "-_.@") && !handle.starts_with('.');
  return fleet.order.write_file ? fmt::format("{}/{}/{}", fleet.order.folder,
                                              is_safe ? handle : object_name("", handle), name)
                                : fmt::format("{}, which --out DIR writes", name);
}

}  // namespace k8s_auth::cluster
