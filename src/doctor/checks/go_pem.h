#pragma once

#include <string>
#include <string_view>
#include <vector>

// PEM as Go's encoding/pem reads it.
namespace k8s_auth::doctor {

struct PemBlock {
  std::string type;
  bool has_headers = false;
  std::string der;
};

// Go passes over a malformed block in silence.
std::vector<PemBlock> blocks_that_go_reads(std::string_view text);

// For text in which Go finds fewer blocks than were meant. It continues "caData …".
std::string_view flaw_in_pem(std::string_view text);

}  // namespace k8s_auth::doctor
