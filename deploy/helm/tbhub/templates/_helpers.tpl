{{/* Short enough for the suffixes, and for the hash that a StatefulSet adds in a label. */}}
{{- define "tbhub.name" -}}
{{- ternary .Release.Name (printf "%s-tbhub" .Release.Name) (contains "tbhub" .Release.Name) | trunc 40 | trimSuffix "-" -}}
{{- end }}

{{- define "tbhub.secret" -}}
{{- .Values.secrets.existingSecret | default (include "tbhub.name" .) -}}
{{- end }}

{{- define "tbhub.agentId" -}}
{{- .Values.agent.id | default .Release.Name -}}
{{- end }}

{{- define "tbhub.boardNamespace" -}}
{{- .Values.boards.namespace | default .Release.Namespace -}}
{{- end }}

{{- define "tbhub.externalUrl" -}}
{{- if .Values.ingress.enabled -}}
http{{ if .Values.ingress.tlsSecret }}s{{ end }}://{{ required "ingress.host is required" .Values.ingress.host }}{{ trimSuffix "/" (include "tbhub.ingressPath" .) }}
{{- end -}}
{{- end }}

{{/* These two take a list of the context and a component. */}}
{{- define "tbhub.selector" -}}
app.kubernetes.io/name: tbhub
app.kubernetes.io/instance: {{ (first .).Release.Name | quote }}
app.kubernetes.io/component: {{ last . }}
{{- end }}

{{- define "tbhub.labels" -}}
{{ include "tbhub.selector" . }}
app.kubernetes.io/managed-by: {{ (first .).Release.Service }}
{{- end }}

{{/* What all pods have in common. Takes a list of the context and the component's values. */}}
{{- define "tbhub.pod" -}}
{{- $own := last . -}}
{{- /* A Service named tbhub would otherwise set TBHUB_ variables. */ -}}
enableServiceLinks: false
securityContext:
  {{- $restricted := dict "runAsNonRoot" true "seccompProfile" (dict "type" "RuntimeDefault") }}
  {{- $context := mergeOverwrite $restricted ($own.podSecurityContext | default dict) }}
  {{- if include "tbhub.hasAssignedIds" (first .) }}
  {{- $context = omit $context "runAsUser" "runAsGroup" "fsGroup" }}
  {{- end }}
  {{- toYaml $context | nindent 2 }}
{{- with (first .).Values.imagePullSecrets }}
imagePullSecrets: {{ toJson . }}
{{- end }}
{{- range $key, $value := pick $own "nodeSelector" "tolerations" "affinity" }}
{{- if $value }}
{{ $key }}: {{ toJson $value }}
{{- end }}
{{- end }}
{{- end }}

{{/* The same for containers. */}}
{{- define "tbhub.container" -}}
image: {{ (last .).image | quote }}
imagePullPolicy: {{ (first .).Values.imagePullPolicy }}
resources: {{ toJson (last .).resources }}
terminationMessagePolicy: FallbackToLogsOnError
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: {drop: [ALL]}
{{- end }}

{{- define "tbhub.hasAssignedIds" -}}
{{- if kindIs "bool" .Values.assignedIds | ternary .Values.assignedIds (.Capabilities.APIVersions.Has "security.openshift.io/v1") }}true{{ end }}
{{- end }}

{{- define "tbhub.ingressPath" -}}
/{{ trimAll "/" (.Values.ingress.path | default "") }}
{{- end }}
