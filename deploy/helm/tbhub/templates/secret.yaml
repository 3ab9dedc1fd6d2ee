{{- if not .Values.secrets.existingSecret }}
{{- $name := include "tbhub.name" . }}
{{- $kept := (lookup "v1" "Secret" .Release.Namespace $name).data | default dict }}
{{- $given := .Values.secrets }}
{{- if and .Values.database.host (not $given.dbPassword) }}
{{- fail "database.host needs secrets.dbPassword or secrets.existingSecret" }}
{{- end }}
apiVersion: v1
kind: Secret
metadata:
  name: {{ $name }}
  labels: {{- include "tbhub.labels" (list . "master") | nindent 4 }}
  annotations:
    # The database outlives the release, and is of no use without these.
    helm.sh/resource-policy: keep
data:
  {{- range $key, $value := dict "admin-password" $given.adminPassword "agent-token" $given.agentToken "agent-key" $given.agentKey "db-password" $given.dbPassword }}
  {{ $key }}: {{ $value | default "" | toString | b64enc | default (get $kept $key) | default (randAlphaNum 40 | b64enc) | quote }}
  {{- end }}
{{- end }}
