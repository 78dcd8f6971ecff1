#pragma once

#include "k8s_auth/provider/stanza.h"

namespace k8s_auth::gcp {

StanzaRules stanza_rules();

}  // namespace k8s_auth::gcp
