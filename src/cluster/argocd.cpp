#include "cluster/argocd.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "cluster/objects.h"
#include "k8s_auth/doctor/inputs/applications.h"
#include "k8s_auth/os/paths.h"
#include "k8s_auth/util/text.h"

namespace k8s_auth::cluster {
namespace {

constexpr std::string_view kArgoApi = "argoproj.io/v1alpha1";
constexpr const char* kRefresh = "argocd.argoproj.io/refresh";
constexpr std::string_view kController = "application-controller";

// A Helm release or an operator puts its own name in front of the component's.
std::optional<Workload> workload_in(const std::string& title, const Json& pod) {
  const std::string name = label_in(pod, "app.kubernetes.io/name");
  const std::string component = label_in(pod, "app.kubernetes.io/component");
  const bool is_argocds = label_in(pod, "app.kubernetes.io/part-of") == "argocd";
  const bool is_controller =
      name.ends_with(kController) || (is_argocds && component == kController);
  const bool is_server = name.ends_with("argocd-server") || (is_argocds && component == "server");
  const Json& spec = member(pod, "spec");
  const Json& containers = array_at(spec, "containers");
  if ((!is_controller && !is_server) || containers.empty()) {
    return std::nullopt;
  }
  const auto named = std::ranges::find_if(containers, [&](const Json& each) {
    return text_at(each, "name").ends_with(is_controller ? "controller" : "server");
  });
  const Json& container = named == containers.end() ? containers.front() : *named;
  Workload workload{.title = title,
                    .is_controller = is_controller,
                    .account = text_at(spec, "serviceAccountName"),
                    .image = text_at(container, "image")};
  for (const Json& mount : array_at(container, "volumeMounts")) {
    workload.mounts.emplace_back(trim_end(text_at(mount, "mountPath"), "/"));
  }
  workload.sets_path = std::ranges::any_of(
      array_at(container, "env"), [](const Json& each) { return text_at(each, "name") == "PATH"; });
  return workload;
}

bool has_stock_image(const Workload& workload) {
  const std::string image = workload.image + ":";
  return contains(image, "argoproj/argocd:") || contains(image, "argoproj/argocd@");
}

bool may_mount_program(const Workload& workload, const std::string& command) {
  std::vector<std::string> paths{command};
  if (!has_folder(command)) {
    paths = {"/usr/local/sbin/" + command, "/usr/local/bin/" + command};  // any system: the image's
    if (workload.sets_path) {
      return true;
    }
  }
  return std::ranges::any_of(paths, [&](const std::string& path) {
    return std::ranges::any_of(workload.mounts, [&](const std::string& mount) {
      return path == mount || path.starts_with(mount + "/");
    });
  });
}

struct Condition {
  std::string type;
  std::string message;
};

std::vector<Condition> errors_in(const Json& application) {
  std::vector<Condition> errors;
  for (const Json& condition : array_at(member(application, "status"), "conditions")) {
    const std::string type = text_at(condition, "type");
    if (is_one_of(type, {"ComparisonError", "InvalidSpecError", "UnknownError"})) {
      errors.push_back({type, text_at(condition, "message")});
    }
  }
  return errors;
}

std::string application_path(const Application& application) {
  return api_path(kArgoApi, application.space, "applications/" + percent_encode(application.name));
}

// Argo CD removes the annotation in the same write that stores the result.
Json refresh(KubeApi& hub, const Application& application, const Deadline& deadline) {
  ask_for_refresh(hub, application);
  for (Milliseconds pause{100}; !deadline.passed();
       pause = std::min(pause * 2, Milliseconds{1000})) {
    deadline.clock().sleep(pause);
    if (Json now = hub.get(application_path(application)); annotation_in(now, kRefresh).empty()) {
      return now;
    }
  }
  fail(
      {.code = Exit::kProviderDown,
       .message = fmt::format("Argo CD did not refresh the application {} within {}",
                              application.name, format_duration(deadline.length())),
       .help =
           "check that the application controller runs; a large cluster may need a longer --wait"});
}

}  // namespace

std::vector<Workload> read_workloads(const KubeApi& hub, const std::string& space) {
  std::vector<Workload> workloads;
  for (const std::string_view kind : {"StatefulSet", "Deployment", "Pod"}) {
    const bool is_pod = kind == "Pod";
    std::vector<Json> objects;
    try {
      objects = hub.list(api_path(is_pod ? "v1" : "apps/v1", space, to_lower(kind) + "s"));
    } catch (const ApiError& error) {
      if (!error.is_forbidden() && !error.is_not_found()) {
        throw;
      }
    }
    for (const Json& object : objects) {
      const std::string phase = text_at(member(object, "status"), "phase");
      const auto workload =
          workload_in(fmt::format("{} {}", kind, name_in(object)),
                      is_pod ? object : member(member(object, "spec"), "template"));
      if (workload && phase != "Failed" && phase != "Succeeded" &&
          text_at(member(object, "metadata"), "deletionTimestamp").empty()) {
        workloads.push_back(*workload);
      }
    }
  }
  return workloads;
}

std::vector<std::string> accounts_of(std::span<const Workload> workloads) {
  std::set<std::string> accounts;
  for (const bool of_controller : {true, false}) {
    bool is_seen = false;
    for (const Workload& each : workloads) {
      // Every pod without an account of its own has the default one.
      if (each.is_controller == of_controller && !each.account.empty() &&
          each.account != "default") {
        accounts.insert(each.account);
        is_seen = true;
      }
    }
    if (!is_seen) {
      accounts.insert(of_controller ? "argocd-application-controller" : "argocd-server");
    }
  }
  return {accounts.begin(), accounts.end()};
}

void require_program(std::span<const Workload> workloads, const std::string& command) {
  for (const Workload& each : workloads) {
    if (has_stock_image(each) && !may_mount_program(each, command)) {
      fail({.code = Exit::kInvalid,
            .message = fmt::format("Argo CD's {} does not have this binary", each.title),
            .notes = {fmt::format("it runs the image {}, and mounts nothing that holds {}",
                                  each.image, command)},
            .help =
                "install the binary in the application controller and the server, as "
                "docs/install.md shows; if it is there under another path, give --exec-command"});
    }
  }
}

std::vector<Application> read_applications(const KubeApi& hub, const std::string& space) {
  std::vector<Application> applications;
  const auto take = [&](const Json& each) {
    const Json& destination = member(member(each, "spec"), "destination");
    applications.push_back(
        {.space = space_in(each),
         .name = name_in(each),
         .server = std::string{trim_end(text_at(destination, "server"), "/")},
         .cluster_name = text_at(destination, "name"),
         .has_errors = !errors_in(each).empty(),
         .is_paused = parse_boolean(annotation_in(each, "argocd.argoproj.io/skip-reconcile"))
                          .value_or(false)});
  };
  try {
    doctor::list_applications(
        hub, space, [&] { applications.clear(); }, take);
  } catch (const ApiError& error) {
    if (!error.is_not_found()) {
      throw;
    }
  }
  return applications;
}

std::optional<Application> witness_for(std::span<const Application> applications,
                                       const Cluster& cluster) {
  std::optional<Application> witness;
  for (const Application& each : applications) {
    const bool is_there =
        each.server.empty() ? each.cluster_name == cluster.name : each.server == cluster.server;
    if (is_there && !each.is_paused && (!witness || (witness->has_errors && !each.has_errors))) {
      witness = each;
    }
  }
  return witness;
}

void ask_for_refresh(KubeApi& hub, const Application& application) {
  constexpr int kAttempts = 20;  // the controller writes to it too
  for (int attempt = 1;; ++attempt) {
    Json object = hub.get(application_path(application));
    if (!annotation_in(object, kRefresh).empty()) {
      return;
    }
    object["metadata"]["annotations"][kRefresh] = "normal";
    try {
      hub.update(application_path(application), object);
      return;
    } catch (const ApiError& error) {
      if (!error.is_conflict() || attempt == kAttempts) {
        throw;
      }
    }
  }
}

bool is_refreshed(KubeApi& hub, const Application& application, const std::string& server,
                  const Deadline& deadline) {
  // The controller watches Secrets and applications apart, so the first refresh may still use the
  // old credential.
  constexpr Seconds kSettling{2};
  refresh(hub, application, deadline);
  deadline.clock().sleep(kSettling);
  const std::vector<Condition> errors = errors_in(refresh(hub, application, deadline.renewed()));
  // A project's refusal of the destination names the server too.
  const auto of_cluster = std::ranges::find_if(errors, [&](const Condition& each) {
    return each.type != "InvalidSpecError" &&
           (contains(each.message, server) || contains(each.message, "getting credentials"));
  });
  if (of_cluster == errors.end() && (errors.empty() || application.has_errors)) {
    return errors.empty();
  }
  fail({.code = Exit::kRefused,
        .message = fmt::format("Argo CD cannot refresh the application {} with the new login",
                               application.name),
        .reply = (of_cluster == errors.end() ? errors.front() : *of_cluster).message,
        .help = "check that the application controller has this binary, and read its log"});
}

}  // namespace k8s_auth::cluster
