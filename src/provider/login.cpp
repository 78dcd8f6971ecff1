#include "k8s_auth/provider/login.h"

#include "k8s_auth/base/system.h"

namespace k8s_auth {

CacheKey machine_key() { return {host_name(), boot_id()}; }

}  // namespace k8s_auth
