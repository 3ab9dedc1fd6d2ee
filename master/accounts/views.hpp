#pragma once

#include "common/base/setting.hpp"
#include "master/core/model/user.hpp"

/// Users and quotas as the API shows them.
namespace tbhub::master {

/// With what only the user and admins may see, if `reader` is one of those.
Json user_object(const User& user, const User& reader);

Json quota_object(const Quota& quota);
/// Reads that.
Quota read_quota(const Setting& object);

}  // namespace tbhub::master
