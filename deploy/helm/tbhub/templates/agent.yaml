{{- $name := printf "%s-agent" (include "tbhub.name" .) }}
{{- $component := list . "agent" }}
{{- $own := .Values.agent }}
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ $name }}
  labels: {{- include "tbhub.labels" $component | nindent 4 }}
data:
  agent.yaml: |
    {{- include "tbhub.agentConfig" . | nindent 4 }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ $name }}
  labels: {{- include "tbhub.labels" $component | nindent 4 }}
spec:
  # Two with one ID would take the connection from each other. Boards serve on while there is none.
  replicas: 1
  strategy: {type: Recreate}
  selector:
    matchLabels: {{- include "tbhub.selector" $component | nindent 6 }}
  template:
    metadata:
      labels: {{- include "tbhub.labels" $component | nindent 8 }}
      annotations:
        checksum/config: {{ print (include "tbhub.agentConfig" .) (toJson .Values.secrets) | sha256sum | quote }}
        {{- if .Values.prometheusAnnotations }}
        prometheus.io/scrape: "true"
        prometheus.io/port: "9090"
        {{- end }}
        {{- with $own.podAnnotations }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
    spec:
      {{- include "tbhub.pod" (list . $own) | nindent 6 }}
      serviceAccountName: {{ $name }}
      containers:
        - name: agent
          {{- include "tbhub.container" (list . $own) | nindent 10 }}
          args: [agent, --config, /etc/tbhub/config/agent.yaml]
          {{- with $own.env }}
          env: {{ toJson . }}
          {{- end }}
          ports:
            - {name: gateway, containerPort: 8090}
            - {name: metrics, containerPort: 9090}
          startupProbe:
            httpGet: {path: /healthz, port: metrics}
            periodSeconds: 2
            failureThreshold: 60
          livenessProbe:
            httpGet: {path: /healthz, port: metrics}
            timeoutSeconds: 5
          volumeMounts:
            - {name: config, mountPath: /etc/tbhub/config, readOnly: true}
            - {name: secrets, mountPath: /etc/tbhub/secrets, readOnly: true}
            - {name: state, mountPath: /var/lib/tbhub}
            - {name: tmp, mountPath: /tmp}
            {{- if .Values.master.tlsSecret }}
            - {name: tls, mountPath: /etc/tbhub/tls, readOnly: true}
            {{- end }}
            {{- range $index, $volume := .Values.boards.volumes }}
            - {name: logs-{{ $index }}, mountPath: {{ quote $volume.path }}, readOnly: true}
            {{- end }}
            {{- range $own.extraVolumeMounts }}
            - {{ toJson . }}
            {{- end }}
      volumes:
        - name: config
          configMap: {name: {{ $name }}}
        - name: secrets
          secret:
            secretName: {{ include "tbhub.secret" . }}
            items:
              - {key: agent-token, path: agent-token}
              - {key: agent-key, path: agent-key}
        - {name: state, emptyDir: {}}
        - {name: tmp, emptyDir: {}}
        {{- with .Values.master.tlsSecret }}
        - name: tls
          secret:
            secretName: {{ . }}
            items:
              - {key: ca.crt, path: ca.crt}
        {{- end }}
        {{- range $index, $volume := .Values.boards.volumes }}
        - name: logs-{{ $index }}
          persistentVolumeClaim:
            claimName: {{ required "each of boards.volumes needs a claim" $volume.claim | quote }}
            readOnly: true
        {{- end }}
        {{- range $own.extraVolumes }}
        - {{ toJson . }}
        {{- end }}
---
# Boards' pods dial the agent here.
apiVersion: v1
kind: Service
metadata:
  name: {{ $name }}
  labels: {{- include "tbhub.labels" $component | nindent 4 }}
spec:
  # They should not have to wait for its first probe.
  publishNotReadyAddresses: true
  selector: {{- include "tbhub.selector" $component | nindent 4 }}
  ports:
    - {name: gateway, port: 8090, targetPort: gateway}
