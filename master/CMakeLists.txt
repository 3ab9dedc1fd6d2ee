tbhub_library(core/model USES common/protocol)
tbhub_library(core/scheduler USES common/protocol master/core/model HOT)

tbhub_library(core/store USES common/protocol master/core/model LINKS PkgConfig::pq)
file(GLOB migrations CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/migrations/*.sql)
tbhub_embed(master_core_store tbhub::master::migration_files ${migrations})

tbhub_library(auth USES common/http master/core/model master/core/store LINKS PkgConfig::cjose HOT)
tbhub_library(config USES common/http common/protocol master/auth master/core/model master/core/store)
tbhub_library(core/control USES common/http common/metrics master/core/model master/core/scheduler master/core/store HOT)
tbhub_library(agents USES common/protocol master/auth master/core/control master/core/model master/core/scheduler master/core/store)

tbhub_library(web USES common/http master/core/model)
file(GLOB web_files CONFIGURE_DEPENDS web/static/*)
tbhub_embed(master_web tbhub::master::web_files ${web_files})
file(GLOB ui_files CONFIGURE_DEPENDS web/ui/*)
tbhub_embed(master_web tbhub::master::ui_files ${ui_files})

tbhub_library(proxy USES common/http common/protocol master/agents master/auth master/core/control master/web HOT)
tbhub_library(vertex USES common/http master/core/model)
tbhub_library(api USES common/events common/http common/metrics common/protocol master/agents master/auth master/config
              master/core/model master/core/scheduler master/proxy master/core/store master/vertex master/web BATCH 13)
tbhub_library(app USES common/http common/metrics common/protocol master/api master/auth master/config master/core/control master/proxy
              master/core/store)
