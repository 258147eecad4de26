#pragma once

#include "load/answer.hpp"
#include "net/transport.hpp"

namespace tokwatt::load {

struct TestRequest {
  Request request;
  Answer::Fault fault = Answer::Fault::none;
};

/// Sends one request and waits for its end, or for `patience_s` without a token.
TestRequest send_test_request(net::Transport& transport, net::HttpRequest request, int max_tokens, double patience_s);

}  // namespace tokwatt::load
