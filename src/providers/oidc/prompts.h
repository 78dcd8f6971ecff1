#pragma once

#include <functional>

#include "providers/oidc/session.h"

// The ways to ask a person. Each reads its settings at once, and asks only when it is called.
namespace k8s_auth::oidc {

using Prompt = std::function<oauth::Issued(Session&, Io&)>;

Prompt by_browser(SettingsReader& settings);
Prompt by_keyboard(SettingsReader& settings);
Prompt by_device(SettingsReader& settings);

// With no password in `person`, one is asked for.
Prompt by_password(const oauth::Person& person);

}  // namespace k8s_auth::oidc
