tbhub_library(model USES common/protocol)
tbhub_library(scheduler USES common/protocol master/model HOT)

tbhub_library(store USES common/protocol master/model LINKS PkgConfig::pq)
file(GLOB migrations CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/migrations/*.sql)
tbhub_embed(master_store tbhub::master::migration_files ${migrations})

tbhub_library(auth USES common/http master/model master/store LINKS PkgConfig::cjose HOT)
tbhub_library(config USES common/http common/protocol master/auth master/model master/store)
tbhub_library(control USES common/http common/metrics master/model master/scheduler master/store HOT)
tbhub_library(agents USES common/protocol master/auth master/control master/model master/scheduler master/store)

tbhub_library(web USES common/http master/model)
file(GLOB web_files CONFIGURE_DEPENDS web/static/*)
tbhub_embed(master_web tbhub::master::web_files ${web_files})
file(GLOB ui_files CONFIGURE_DEPENDS web/ui/*)
tbhub_embed(master_web tbhub::master::ui_files ${ui_files})

tbhub_library(proxy USES common/http common/protocol master/agents master/auth master/control master/web HOT)
tbhub_library(vertex USES common/http master/model)
tbhub_library(api USES common/events common/http common/metrics common/protocol master/agents master/auth master/config
              master/model master/proxy master/store master/vertex master/web BATCH 13)
tbhub_library(app USES common/http common/metrics common/protocol master/api master/auth master/config master/control master/proxy
              master/store)
