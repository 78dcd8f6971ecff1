#pragma once

#include <vector>

#include "k8s_auth/aws/sts.h"
#include "k8s_auth/provider/login.h"

namespace k8s_auth::aws {

struct Chain {
  Login source;
  std::vector<Role> roles;  // to assume in turn, starting with the source's keys
};

// Picks one source from the configuration alone, in the order of the AWS SDK for Go. If that one
// fails, no other is tried.
Chain choose_chain(Config& config, const Region& region, TimePoint now);

}  // namespace k8s_auth::aws
