#pragma once

#include <map>
#include <optional>
#include <string>
#include <tuple>
#include <vector>

#include "k8s_auth/kube/api.h"
#include "k8s_auth/kube/rbac.h"

namespace k8s_auth::doctor {

// Asks a cluster what its credential may do and which kinds there are. It asks nothing twice.
class Reviewer {
 public:
  explicit Reviewer(const KubeApi& api) : api_(api) {}

  bool may(const rbac::Action& action, const std::string& space);

  // The cluster's own words on a denial, if it had any.
  std::string reason(const rbac::Action& action, const std::string& space);

  // A kind that the cluster does not serve yet stands for its whole group.
  rbac::Resource resource_of(const std::string& group, const std::string& version,
                             const std::string& kind);

  // Those that Argo CD would watch.
  std::vector<rbac::Resource> kinds_without_namespace();

 private:
  struct Answer {
    bool is_allowed;
    std::string reason;
  };
  struct OwnRules {
    std::vector<rbac::Rule> rules;
    bool is_complete = false;
  };

  const Answer& ask(const rbac::Action& action, const std::string& space);
  const OwnRules& own_rules(const std::string& space);
  const Json& discover(const std::string& path);

  const KubeApi& api_;
  std::map<std::tuple<std::string, std::string, std::string>, Answer> answers_;
  std::map<std::string, OwnRules> rules_;
  std::map<std::string, Json> documents_;
};

}  // namespace k8s_auth::doctor
