tbhub_library(model USES common/protocol)
tbhub_library(scheduler USES master/model)

tbhub_library(store USES master/model LINKS PkgConfig::pq)
file(GLOB migrations CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/migrations/*.sql)
tbhub_embed(master_store tbhub::master::migration_files ${migrations})

tbhub_library(auth USES master/store common/http LINKS PkgConfig::cjose)
tbhub_library(config USES master/auth)
tbhub_library(control USES master/scheduler master/store common/http common/metrics)
tbhub_library(agents USES master/auth master/control)

tbhub_library(web USES master/model common/http)
file(GLOB web_files CONFIGURE_DEPENDS web/static/*)
tbhub_embed(master_web tbhub::master::web_files ${web_files})
file(GLOB ui_files CONFIGURE_DEPENDS web/ui/*)
tbhub_embed(master_web tbhub::master::ui_files ${ui_files})

tbhub_library(proxy USES master/agents master/auth master/web)
tbhub_library(vertex USES master/model common/http)
tbhub_library(api USES common/events master/agents master/auth master/config master/proxy master/vertex)
tbhub_library(app USES master/api master/proxy)
