#pragma once

#include "k8s_auth/identity/sources.h"
#include "k8s_auth/providers/common/provider.h"
#include "k8s_auth/providers/gcp/metadata.h"

namespace k8s_auth::gcp {

const Provider& provider();
StanzaRules stanza_rules();
Rules rules();

// The provider's `resolve` without --gcloud, for a caller that says itself whether this is Google's
// cloud.
Login resolve_login(SettingsReader& settings, TimePoint now, const GoogleSigns& signs);

// --identity-from gcp: the ID token of the pod's or VM's service account.
Login identity_token(const identity::Query& query);

}  // namespace k8s_auth::gcp
