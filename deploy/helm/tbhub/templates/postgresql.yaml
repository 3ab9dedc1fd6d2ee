{{- if not .Values.database.host }}
{{- $name := printf "%s-postgresql" (include "tbhub.name" .) }}
{{- $component := list . "postgresql" }}
{{- $own := .Values.postgresql }}
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: {{ $name }}
  labels: {{- include "tbhub.labels" $component | nindent 4 }}
spec:
  serviceName: {{ $name }}
  replicas: 1
  selector:
    matchLabels: {{- include "tbhub.selector" $component | nindent 6 }}
  template:
    metadata:
      labels: {{- include "tbhub.labels" $component | nindent 8 }}
    spec:
      {{- include "tbhub.pod" (list . $own) | nindent 6 }}
      automountServiceAccountToken: false
      containers:
        - name: postgresql
          {{- include "tbhub.container" (list . $own) | nindent 10 }}
          env:
            - {name: POSTGRES_DB, value: {{ quote .Values.database.name }}}
            - {name: POSTGRES_USER, value: {{ quote .Values.database.user }}}
            - name: POSTGRES_PASSWORD
              valueFrom:
                secretKeyRef: {name: {{ include "tbhub.secret" . }}, key: db-password}
            # Below the volume's root, which belongs to somebody else and may hold lost+found.
            - {name: PGDATA, value: /var/lib/postgresql/data/pgdata}
          ports:
            - {name: postgresql, containerPort: 5432}
          # By TCP, since the server that sets the database up listens only on the socket.
          readinessProbe:
            exec:
              command: [pg_isready, --host, 127.0.0.1, --username, {{ quote .Values.database.user }}, --dbname, postgres]
            periodSeconds: 5
            timeoutSeconds: 5
          volumeMounts:
            - {name: data, mountPath: /var/lib/postgresql/data}
            - {name: socket, mountPath: /var/run/postgresql}
            - {name: tmp, mountPath: /tmp}
      volumes:
        - {name: socket, emptyDir: {}}
        - {name: tmp, emptyDir: {}}
  volumeClaimTemplates:
    - metadata: {name: data}
      spec:
        accessModes: [ReadWriteOnce]
        {{- with $own.storageClass }}
        storageClassName: {{ quote . }}
        {{- end }}
        resources:
          requests: {storage: {{ quote $own.size }}}
---
apiVersion: v1
kind: Service
metadata:
  name: {{ $name }}
  labels: {{- include "tbhub.labels" $component | nindent 4 }}
spec:
  selector: {{- include "tbhub.selector" $component | nindent 4 }}
  ports:
    - {name: postgresql, port: {{ int .Values.database.port }}, targetPort: postgresql}
{{- end }}
