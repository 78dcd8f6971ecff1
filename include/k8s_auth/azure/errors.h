#pragma once

#include "k8s_auth/provider/catalogue.h"

namespace k8s_auth::azure {

Catalogue entra_errors();

}  // namespace k8s_auth::azure
