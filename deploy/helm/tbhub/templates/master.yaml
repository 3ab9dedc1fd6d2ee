{{- $name := include "tbhub.name" . }}
{{- $component := list . "master" }}
{{- $own := .Values.master }}
{{- $scheme := ternary "http" "https" (empty $own.tlsSecret) }}
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ $name }}-master
  labels: {{- include "tbhub.labels" $component | nindent 4 }}
data:
  master.yaml: |
    {{- include "tbhub.masterConfig" . | nindent 4 }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ $name }}-master
  labels: {{- include "tbhub.labels" $component | nindent 4 }}
spec:
  replicas: {{ int $own.replicas }}
  strategy:
    type: RollingUpdate
    rollingUpdate: {maxUnavailable: 0, maxSurge: 1}
  selector:
    matchLabels: {{- include "tbhub.selector" $component | nindent 6 }}
  template:
    metadata:
      labels: {{- include "tbhub.labels" $component | nindent 8 }}
      annotations:
        checksum/config: {{ print (include "tbhub.masterConfig" .) (toJson .Values.secrets) | sha256sum | quote }}
        {{- if .Values.prometheusAnnotations }}
        prometheus.io/scrape: "true"
        prometheus.io/port: "8080"
        prometheus.io/scheme: {{ $scheme }}
        {{- end }}
        {{- with $own.podAnnotations }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
    spec:
      {{- include "tbhub.pod" (list . $own) | nindent 6 }}
      automountServiceAccountToken: false
      terminationGracePeriodSeconds: {{ add $own.shutdownDelay 20 }}
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {{- include "tbhub.selector" $component | nindent 14 }}
      {{- if not .Values.database.host }}
      # A master that starts before its database exits, and would be restarted ever more slowly.
      initContainers:
        - name: wait-for-database
          {{- include "tbhub.container" (list . (dict "image" .Values.postgresql.image "resources" $own.resources)) | nindent 10 }}
          command: [sh, -c, 'until pg_isready --timeout 2; do sleep 1; done']
          env:
            - {name: PGHOST, value: {{ $name }}-postgresql}
            - {name: PGPORT, value: "{{ int .Values.database.port }}"}
            - {name: PGUSER, value: {{ quote .Values.database.user }}}
      {{- end }}
      containers:
        - name: master
          {{- include "tbhub.container" (list . $own) | nindent 10 }}
          args: [master, --config, /etc/tbhub/config/master.yaml]
          {{- with $own.env }}
          env: {{ toJson . }}
          {{- end }}
          ports:
            - {name: web, containerPort: 8080}
          # Upgrading the tables may take a while.
          startupProbe:
            httpGet: {path: /healthz, port: web, scheme: {{ upper $scheme }}}
            periodSeconds: 2
            failureThreshold: 300
          livenessProbe:
            httpGet: {path: /healthz, port: web, scheme: {{ upper $scheme }}}
            timeoutSeconds: 5
          # Slow to fail, so that a change of leader does not empty the Service.
          readinessProbe:
            httpGet: {path: /readyz, port: web, scheme: {{ upper $scheme }}}
            periodSeconds: 2
            timeoutSeconds: 2
            failureThreshold: 8
          volumeMounts:
            - {name: config, mountPath: /etc/tbhub/config, readOnly: true}
            - {name: secrets, mountPath: /etc/tbhub/secrets, readOnly: true}
            - {name: state, mountPath: /var/lib/tbhub}
            {{- if $own.tlsSecret }}
            - {name: tls, mountPath: /etc/tbhub/tls, readOnly: true}
            {{- end }}
            {{- range $own.extraVolumeMounts }}
            - {{ toJson . }}
            {{- end }}
      volumes:
        - name: config
          configMap: {name: {{ $name }}-master}
        - name: secrets
          secret:
            secretName: {{ include "tbhub.secret" . }}
            items:
              - {key: admin-password, path: admin-password}
              - {key: agent-token, path: agent-token}
              - {key: db-password, path: db-password}
        - {name: state, emptyDir: {}}
        {{- with $own.tlsSecret }}
        - name: tls
          secret: {secretName: {{ . }}}
        {{- end }}
        {{- range $own.extraVolumes }}
        - {{ toJson . }}
        {{- end }}
---
apiVersion: v1
kind: Service
metadata:
  name: {{ $name }}
  labels: {{- include "tbhub.labels" $component | nindent 4 }}
  {{- with $own.service.annotations }}
  annotations: {{ toJson . }}
  {{- end }}
spec:
  type: {{ $own.service.type }}
  selector: {{- include "tbhub.selector" $component | nindent 4 }}
  ports:
    - {name: {{ $scheme }}, port: {{ int $own.service.port }}, targetPort: web}
{{- if gt (int $own.replicas) 1 }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: {{ $name }}-master
  labels: {{- include "tbhub.labels" $component | nindent 4 }}
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {{- include "tbhub.selector" $component | nindent 6 }}
{{- end }}
