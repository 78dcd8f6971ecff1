#pragma once

#include "k8s_auth/providers/common/provider.h"

namespace k8s_auth::oidc {

const Provider& provider();
StanzaRules stanza_rules();

}  // namespace k8s_auth::oidc
