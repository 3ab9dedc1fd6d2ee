{{- with .Values.ingress }}
{{- if .enabled }}
{{- $hosts := list (required "ingress.host is required" .host) }}
{{- with .boardDomain }}
{{- $hosts = append $hosts (printf "*.%s" .) }}
{{- end }}
{{- $ends_tls_elsewhere := hasPrefix "https://" (dig "external_url" "" $.Values.master.config) }}
{{- if not (or .tlsSecret $ends_tls_elsewhere (dig "security" "allow_plain_http" false $.Values.master.config)) }}
{{- fail "the ingress would take passwords without TLS. Set ingress.tlsSecret; or, if something before it ends TLS, an https:// address as master.config.external_url; or else master.config.security.allow_plain_http" }}
{{- end }}
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: {{ include "tbhub.name" $ }}
  labels: {{- include "tbhub.labels" (list $ "master") | nindent 4 }}
  {{- with .annotations }}
  annotations: {{ toJson . }}
  {{- end }}
spec:
  {{- with .className }}
  ingressClassName: {{ quote . }}
  {{- end }}
  {{- with .tlsSecret }}
  tls:
    - {secretName: {{ quote . }}, hosts: {{ toJson $hosts }}}
  {{- end }}
  rules:
    {{- range $hosts }}
    - host: {{ quote . }}
      http:
        paths:
          - path: {{ hasPrefix "*." . | ternary "/" (include "tbhub.ingressPath" $) | quote }}
            pathType: Prefix
            backend:
              service:
                name: {{ include "tbhub.name" $ }}
                port: {number: {{ int $.Values.master.service.port }}}
    {{- end }}
{{- end }}
{{- end }}
