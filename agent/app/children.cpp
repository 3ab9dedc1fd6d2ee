#include "agent/app/children.hpp"

#include "agent/index/indexer.hpp"
#include "agent/index/server/messages.hpp"
#include "agent/index/server/server.hpp"

namespace tbhub::agent {

void run_if_child(std::string_view role) {
  if (role == data::kIndexerRole) data::run_indexer();
  if (role == data::kDataServerRole) data::run_data_server();
}

}  // namespace tbhub::agent
