#pragma once

#include <initializer_list>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "k8s_auth/data/json_fwd.h"
#include "k8s_auth/kube/grant.h"
#include "k8s_auth/providers/common/federation.h"

// Finding the cause of a failure: small rules over one record of what is known. Only a failed login
// and `doctor` consult them, through login/diagnosis.h.
namespace k8s_auth {

struct IssuerView;
struct Provider;

// When a rule is consulted. A rule may name several.
enum Occasion : unsigned {
  kFailedLogin = 1U << 0U,
  kRefusedToken = 1U << 1U,   // the exchange of an identity token failed; `kFailedLogin` follows
  kUnreachable = 1U << 2U,    // the cluster, by network or TLS
  kUnauthorized = 1U << 3U,   // the cluster's 401 to a login's token
  kForbidden = 1U << 4U,      // the cluster's 403
  kUntried = 1U << 5U,        // `doctor` found no fault, and did not ask the cluster
  kAccepted = 1U << 6U,       // `doctor` found no fault, and the cluster took the login
  kStoredRefused = 1U << 7U,  // a 401 with no login, so every cloud's rules are consulted
  kIssuerRead = 1U << 8U,     // `doctor` has read the issuer of a token that no cluster got

  kNotKnown = kUnauthorized | kStoredRefused,
  kTurnedAway = kUnauthorized | kForbidden,
  kAlways = kFailedLogin | kTurnedAway | kUntried | kAccepted,
};

constexpr Occasion operator|(Occasion left, Occasion right) {
  return static_cast<Occasion>(static_cast<unsigned>(left) | right);
}

// What the cluster does not let its user do.
struct Denial {
  std::vector<rbac::Grant> grants;  // that would allow it; none if that is not ours to say
  bool lacks_namespace = false;     // those of the grants do not exist
  std::string kubectl = "kubectl";  // with the administrator's context, if there is one
  std::string remedy;               // when that context has shown the cause
};

// A member is empty when the attempt did not get that far.
struct Evidence {
  const SettingsReader& settings;
  const Login& login;
  const Provider* provider = nullptr;
  Diagnostic fault;

  std::optional<IdentityToken> presented;  // under `kRefusedToken`
  std::string usual_audience;              // of the exchanger, if the source could be asked for it

  Secret token;           // what the cluster got, from a login or as it was stored
  std::string principal;  // whose it is, in the provider's own words

  const Cluster* cluster = nullptr;
  std::string host;  // of the cluster's server
  bool for_argocd = true;
  bool verifies_without_ca = false;  // the cluster's CA fails, and the system's roots do not
  std::string user;                  // whom the cluster takes us for
  std::vector<std::string> groups;   // and in which groups
  Denial denial;

  // Only `doctor` knows the rest.
  std::vector<std::string> addresses;        // of the cluster's host, when it could not be reached
  std::optional<Response> refusal;           // the cluster's, when asked who we are
  std::optional<TimePoint> certificate_end;  // of the client certificate that it refused
  std::shared_ptr<const IssuerView> issuer;  // of the token, as its receiver would see it
  bool is_own_issuer = false;                // the cluster issues its own tokens under that name
  Io* io = nullptr;                          // the login's, for a question to its provider
  std::string admin_command;  // that asks the cluster why; empty if this run does so already

  [[nodiscard]] bool has_failed() const { return !fault.message.empty(); }
  [[nodiscard]] bool has_code(std::initializer_list<std::string_view> provider_codes) const;
  [[nodiscard]] std::string fact(std::string_view label) const;  // one of the login's
  [[nodiscard]] Json claims() const;                             // of `token`
  [[nodiscard]] bool is_stored() const;                 // the cluster's client runs no plugin
  [[nodiscard]] std::string_view stored_token() const;  // empty if it does

  // Where the cluster's client finds its CA.
  [[nodiscard]] std::string_view ca_field() const;

  // False after a failure that any identity would have met, such as an outage.
  [[nodiscard]] bool may_be_another_identity() const;

  // Whether the host is one of the managed clusters of `cloud`.
  [[nodiscard]] bool is_served_by(const Provider& cloud) const;

  // Whether the presented token's issuer is an address that only its own network can reach.
  [[nodiscard]] bool has_private_issuer() const;

  // Whether someone probably expected `unused` to decide who logs in. A pod's or a shell's value
  // says so only after a failure, and never against a `winner` that was set closer to the cluster.
  [[nodiscard]] bool was_meant(const Value& unused, const Value& winner = {}) const;
};

// How much an observation shows.
enum class Certainty {
  kSure,      // it is the cause
  kLikely,    // it is, unless the other side is set up in a way that we cannot see
  kPossible,  // it is unusual, and is listed beside the guesses
};

// `cause` is what was observed. With none it is a guess, which counts only when nothing is sure or
// likely, and is never a warning. --errors-to-client passes on the remedy, so that holds no time or
// session name; a fleet is grouped by it, so what differs between clusters belongs in the cause or
// the notes.
struct Advice {
  std::string cause;
  std::string remedy;  // empty: the fault's own stays
  std::vector<std::string> notes;
  std::vector<Block> blocks;
  Certainty certainty = Certainty::kSure;
  bool is_conditional = false;  // the remedy starts with "if", and the first guess is its "if not"
};

using Verdict = std::optional<Advice>;

struct Rule {
  Occasion occasions;
  Verdict (*judge)(const Evidence&);
};

using Rules = std::span<const Rule>;  // the first cause gives the remedy

// Whether only a private network can reach this host name or address.
bool is_private_host(std::string_view host);

// For a login that names no identity, so that a tool took its current one. `choice` says which, and
// `variable` would name another.
Verdict chosen_by_tool(std::string_view choice, std::span<const std::string> others,
                       std::string_view variable);

// The commands of the denial's grants, which must not be empty. With a `group`, they bind that in
// place of the user.
Block grant_block(const Evidence& evidence, const std::string& group = "");

}  // namespace k8s_auth
