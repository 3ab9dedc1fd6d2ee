{{- define "tbhub.boardSelector" -}}
app.kubernetes.io/name: tbhub-board
tbhub/agent: {{ include "tbhub.agentId" . | quote }}
{{- end }}

{{- define "tbhub.peer" -}}
namespaceSelector:
  matchLabels: {kubernetes.io/metadata.name: {{ quote (first .).Release.Namespace }}}
podSelector:
  matchLabels: {{- include "tbhub.selector" . | nindent 4 }}
{{- end }}

{{- if .Values.networkPolicy.enabled }}
{{- $name := include "tbhub.name" . }}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: {{ $name }}-boards
  namespace: {{ include "tbhub.boardNamespace" . | quote }}
  labels: {{- include "tbhub.labels" (list . "agent") | nindent 4 }}
spec:
  podSelector:
    matchLabels: {{- include "tbhub.boardSelector" . | nindent 6 }}
  policyTypes: [Ingress, Egress]
  ingress:
    - from:
        - {{- include "tbhub.peer" (list . "master") | nindent 10 }}
      ports: [{port: 8091}]
  egress:
    - to:
        - {{- include "tbhub.peer" (list . "agent") | nindent 10 }}
      ports: [{port: 8090}]
    # To anywhere, as a node's own DNS cache has a link-local address.
    - ports: [{port: 53, protocol: UDP}, {port: 53, protocol: TCP}]
    {{- range .Values.networkPolicy.boardEgress }}
    - {{ toJson . }}
    {{- end }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: {{ $name }}-agent
  labels: {{- include "tbhub.labels" (list . "agent") | nindent 4 }}
spec:
  podSelector:
    matchLabels: {{- include "tbhub.selector" (list . "agent") | nindent 6 }}
  policyTypes: [Ingress]
  ingress:
    - from:
        - {{- include "tbhub.peer" (list . "master") | nindent 10 }}
        - namespaceSelector:
            matchLabels: {kubernetes.io/metadata.name: {{ include "tbhub.boardNamespace" . | quote }}}
          podSelector:
            matchLabels: {{- include "tbhub.boardSelector" . | nindent 14 }}
      ports: [{port: 8090}]
    - ports: [{port: 9090}]
{{- if not .Values.database.host }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: {{ $name }}-postgresql
  labels: {{- include "tbhub.labels" (list . "postgresql") | nindent 4 }}
spec:
  podSelector:
    matchLabels: {{- include "tbhub.selector" (list . "postgresql") | nindent 6 }}
  policyTypes: [Ingress]
  ingress:
    - from:
        - {{- include "tbhub.peer" (list . "master") | nindent 10 }}
      ports: [{port: 5432}]
{{- end }}
{{- end }}
