#pragma once

#include "k8s_auth/providers/common/login.h"

namespace k8s_auth::azure {

// Arc's agent answers 401 and names a file that only its group can read. This sends `request`, and
// then sends it again with that file's content.
Response send_to_arc(Request request, Io& io);

}  // namespace k8s_auth::azure
