{{- with .Values.ingress }}
{{- if .enabled }}
{{- $hosts := list (required "ingress.host is required" .host) }}
{{- with .boardDomain }}
{{- $hosts = append $hosts (printf "*.%s" .) }}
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
          - path: /
            pathType: Prefix
            backend:
              service:
                name: {{ include "tbhub.name" $ }}
                port: {number: {{ int $.Values.master.service.port }}}
    {{- end }}
{{- end }}
{{- end }}
