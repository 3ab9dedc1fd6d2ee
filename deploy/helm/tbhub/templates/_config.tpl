{{- define "tbhub.masterDefaults" -}}
port: 8080
state_dir: /var/lib/tbhub/master
shutdown_delay: {{ int .Values.master.shutdownDelay }}
{{- if .Values.ingress.enabled }}
external_url: {{ include "tbhub.externalUrl" . | quote }}
proxy:
  trusted_proxies: {{ toJson .Values.ingress.trustedProxies }}
  {{- with .Values.ingress.boardDomain }}
  board_domain: {{ quote . }}
  {{- end }}
{{- end }}
db:
  host: {{ .Values.database.host | default (printf "%s-postgresql" (include "tbhub.name" .)) | quote }}
  port: {{ int .Values.database.port }}
  name: {{ quote .Values.database.name }}
  user: {{ quote .Values.database.user }}
  {{- /* The chart's own PostgreSQL has no certificate, and its network policy admits only the masters. */}}
  ssl_mode: {{ .Values.database.sslMode | default (empty .Values.database.host | ternary "disable" "require") | quote }}
  password_file: /etc/tbhub/secrets/db-password
security:
  agent_token_file: /etc/tbhub/secrets/agent-token
  initial_user_password_file: /etc/tbhub/secrets/admin-password
  {{- /* Another type of Service can make outsiders look as if they were inside the cluster. */}}
  {{- if and .Values.prometheusAnnotations (eq .Values.master.service.type "ClusterIP") }}
  metrics_networks: {{ toJson .Values.master.metricsNetworks }}
  {{- end }}
  {{- if .Values.master.tlsSecret }}
  tls: {cert: /etc/tbhub/tls/tls.crt, key: /etc/tbhub/tls/tls.key}
  {{- else if eq .Values.master.service.type "ClusterIP" }}
  {{- /* Only the cluster's own network reaches such a Service, and an ingress controller speaks plain HTTP to it. */}}
  allow_plain_http: true
  {{- end }}
  {{- with .Values.boards.volumes }}
  allowed_paths:
    {{- range . }}
    - {{ required "each of boards.volumes needs a path" .path | quote }}
    {{- end }}
  {{- end }}
task_container_defaults:
  image: {{ quote .Values.boards.image }}
resource_pools:
  - pool_name: default
    max_aux_containers_per_agent: {{ int .Values.boards.limit }}
    # Time for the agent's pod to be replaced. There is no other agent to move its boards to.
    agent_reconnect_wait: 5m
{{- end }}

{{- define "tbhub.masterConfig" -}}
{{- mergeOverwrite (include "tbhub.masterDefaults" . | fromYaml) .Values.master.config | toYaml -}}
{{- end }}

{{- define "tbhub.agentDefaults" -}}
agent_id: {{ include "tbhub.agentId" . | quote }}
master_host: {{ include "tbhub.name" . }}
master_port: {{ int .Values.master.service.port }}
state_dir: /var/lib/tbhub/agent
container_runtime: kubernetes
security:
  agent_token_file: /etc/tbhub/secrets/agent-token
  agent_key_file: /etc/tbhub/secrets/agent-key
  {{- if .Values.master.tlsSecret }}
  tls: {enabled: true, master_cert: /etc/tbhub/tls/ca.crt}
  {{- end }}
gateway:
  port: 8090
  advertised_host: {{ include "tbhub.name" . }}-agent.{{ .Release.Namespace }}.svc
metrics:
  port: 9090
kubernetes:
  namespace: {{ include "tbhub.boardNamespace" . | quote }}
  sidecar_image: {{ quote .Values.agent.image }}
  sidecar_memory: {{ toJson .Values.boards.sidecarMemory }}
  {{- with .Values.boards.volumes }}
  volumes: {{ toJson . }}
  {{- end }}
  {{- with .Values.boards.cacheClaim }}
  cache_claim: {{ quote . }}
  {{- end }}
  {{- if include "tbhub.hasAssignedIds" . }}
  assigned_ids: true
  {{- end }}
  {{- $template := dict }}
  {{- with .Values.imagePullSecrets }}
  {{- $template = dict "spec" (dict "imagePullSecrets" .) }}
  {{- end }}
  {{- with mergeOverwrite $template .Values.boards.podTemplate }}
  pod_template: {{ toJson . }}
  {{- end }}
{{- end }}

{{- define "tbhub.agentConfig" -}}
{{- mergeOverwrite (include "tbhub.agentDefaults" . | fromYaml) .Values.agent.config | toYaml -}}
{{- end }}
