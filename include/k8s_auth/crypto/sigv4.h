#pragma once

#include <string>

#include "k8s_auth/diag/secret.h"
#include "k8s_auth/util/encoding.h"
#include "k8s_auth/util/time.h"
#include "k8s_auth/util/url.h"

// AWS Signature Version 4. It uses only crypto/digest.h, so a cache hit may sign.
namespace k8s_auth::sigv4 {

struct Keys {
  std::string id;
  Secret secret;
  Secret session_token;  // empty for a long-term key
};

struct Scope {
  std::string region;
  std::string service;
  TimePoint time;
};

struct Message {
  std::string method = "GET";
  Url url;
  Fields headers;  // each name once; all are signed, and `host` is added from the URL
  std::string body;
};

// All the headers to send: the message's, then `host`, `x-amz-date`, `x-amz-security-token` when
// there is a session token, and `Authorization`.
Fields signed_headers(const Message& message, const Keys& keys, const Scope& scope);

// A URL that carries its own signature. Whoever uses it must send the message's headers.
std::string presigned_url(const Message& message, const Keys& keys, const Scope& scope,
                          Seconds validity);

}  // namespace k8s_auth::sigv4
