#pragma once

#include <functional>

#include "k8s_auth/provider/login.h"

namespace k8s_auth::gcp {

// Applies `change` to `login`, and also to the login that its `complete` will return.
inline Login amend(Login login, const std::function<void(Login&)>& change) {
  if (login.complete) {
    login.complete = [complete = std::move(login.complete), change](Io& io) {
      return amend(complete(io), change);
    };
  }
  change(login);
  return login;
}

}  // namespace k8s_auth::gcp
