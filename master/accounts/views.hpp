#pragma once

#include "common/base/setting.hpp"
#include "master/core/model/user.hpp"

/// Users and quotas as the API shows them.
namespace tbhub::master {

/// Includes the quota and the Unix account only if `reader` is that user or an admin.
Json user_object(const User& user, const User& reader);

Json quota_object(const Quota& quota);
/// Reads the form that `quota_object` writes.
Quota read_quota(const Setting& object);

}  // namespace tbhub::master
