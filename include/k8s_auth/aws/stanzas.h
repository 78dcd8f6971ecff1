#pragma once

#include "k8s_auth/provider/stanza.h"

namespace k8s_auth::aws {

StanzaRules stanza_rules();

}  // namespace k8s_auth::aws
