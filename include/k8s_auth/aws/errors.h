#pragma once

#include "k8s_auth/provider/catalogue.h"

namespace k8s_auth::aws {

// The error codes of STS and of IAM Identity Center.
Catalogue known_errors();

}  // namespace k8s_auth::aws
