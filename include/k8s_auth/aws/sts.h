#pragma once

#include <string>

#include "k8s_auth/aws/endpoints.h"
#include "k8s_auth/provider/login.h"

namespace k8s_auth::aws {

struct Role {
  std::string arn;
  std::string session_name;  // empty: one is made up for each call
  Secret external_id;
  Seconds duration{900};

  void extend(CacheKey& key) const;
};

// As `Settings::get`, except that the ARN's path may look like a placeholder.
Value read_role_arn(Settings& settings, const Setting& setting);

Endpoint find_sts(Config& config, const Region& region);

// `caller` and both results are packed keys.
Token assume_role(const Endpoint& sts, const Role& role, const Token& caller, Io& io);
Token assume_role_with_web_identity(const Endpoint& sts, const Role& role, const Secret& token,
                                    Io& io);

// Adds a doubt to `login` when `sts` is in another partition than `role`.
void doubt_partition(const Endpoint& sts, const Role& role, Login& login);

}  // namespace k8s_auth::aws
