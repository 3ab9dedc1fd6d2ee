#pragma once

#include "agent/index/server/reply.hpp"

/// Answers the requests of TensorBoard's page that are about scalars, exactly as TensorBoard would.
namespace tbhub::agent::data {

/// Fills in the reply. Returns false if TensorBoard must answer instead: the request is for images, say, or
/// needs Markdown, or is wrong in a way that TensorBoard has its own message for.
bool answer_page(const http::Request& request, Reply& reply);

}  // namespace tbhub::agent::data
