#include "k8s_auth/provider/login.h"

#include <sys/utsname.h>

#include "k8s_auth/base/files.h"

namespace k8s_auth {

CacheKey machine_key() {
  utsname system{};
  uname(&system);
  return {system.nodename, read_if_present("/proc/sys/kernel/random/boot_id").value_or("")};
}

}  // namespace k8s_auth
