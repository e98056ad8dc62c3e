{{- define "sluice.importRules" }}
- {apiGroups: [kueue.x-k8s.io], resources: {{ include "sluice.kueueResources" . }}, verbs: [list]}
- {apiGroups: [""], resources: [namespaces, pods], verbs: [list]}
- {apiGroups: [apiextensions.k8s.io], resources: [customresourcedefinitions], verbs: [get]}
- {apiGroups: [admissionregistration.k8s.io], resources: [mutatingwebhookconfigurations], verbs: [list]}
{{- end }}

{{- $namespace := .Release.Namespace }}
{{- $import := randAlphaNum 16 }}
{{- if .Values.fromKueue }}
{{- /* It names this install's import, so that an upgrade does not start another. */}}
{{- $import = dig "metadata" "annotations" "sluice/import" $import (lookup "v1" "ServiceAccount" $namespace "sluice-import") }}
{{ include "sluice.account" (dict "root" . "name" "sluice-import" "cluster" "sluice.importRules" "annotations" (dict "sluice/import" $import)) }}
---
{{- end }}
apiVersion: v1
kind: Secret
metadata: {name: sluice-config, namespace: {{ $namespace }}}
stringData:
  serve.yaml: {{ toJson .Values.config | quote }}
  {{- $gate := dict "name" "sluice-gate" "role" "admin" "commonName" "sluice-gate" }}
  access.yaml: {{ dict "identities" (prepend .Values.identities $gate) | toJson | quote }}
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: sluice, namespace: {{ $namespace }}}
spec:
  serviceName: sluice-nodes
  replicas: {{ include "sluice.replicas" . }}
  # After an outage, the first node may need another's copy before it can be ready.
  podManagementPolicy: Parallel
  selector:
    # A selector cannot change. So one node does not become a group by mistake, in which an empty
    # node could come first.
    matchLabels: {app.kubernetes.io/name: sluice, sluice/group: "{{ .Values.group }}"}
  template:
    metadata:
      labels: {app.kubernetes.io/name: sluice, sluice/group: "{{ .Values.group }}"}
      annotations:
        prometheus.io/scrape: "true"
        prometheus.io/port: "7402"
        sluice/config: {{ toJson .Values.config | sha256sum | quote }}
    spec:
      {{- include "sluice.podSettings" . | nindent 6 }}
      {{- include "sluice.apart" "sluice" | nindent 6 }}
      {{- if .Values.fromKueue }}
      serviceAccountName: sluice-import
      initContainers:
        - name: import
          image: {{ include "sluice.image" . }}
          # A restart keeps the store. One from an earlier install is refused, since it is out of date.
          command:
            - sh
            - -ec
            - |
              if grep -qsx "$IMPORT" /var/lib/sluice/import; then exit; fi
              until sluice-gate export-kueue > /var/lib/sluice/kueue.json; do sleep 2; done
              sluice store import -f /var/lib/sluice/kueue.json --data /var/lib/sluice/data
              echo "$IMPORT" > /var/lib/sluice/import
              sync /var/lib/sluice/import /var/lib/sluice
          env:
            - {name: IMPORT, value: {{ quote $import }}}
          resources: {{ toJson .Values.server.resources }}
          {{- include "sluice.containerSettings" . | nindent 10 }}
          volumeMounts:
            - {name: store, mountPath: /var/lib/sluice}
      {{- else }}
      automountServiceAccountToken: false
      {{- end }}
      containers:
        - name: sluice
          image: {{ include "sluice.image" . }}
          command: [sluice, serve]
          args:
            - --data=/var/lib/sluice/data
            - --socket=/run/sluice/sluice.sock
            - --listen=0.0.0.0:7400
            - --http=0.0.0.0:7401
            - --metrics=0.0.0.0:7402
            - --log-format=json
            - --config=/etc/sluice/config/serve.yaml
            - --access=/etc/sluice/config/access.yaml
            - --tls-cert=/etc/sluice/tls/tls.crt
            - --tls-key=/etc/sluice/tls/tls.key
            - --tls-client-ca=/etc/sluice/tls/ca.crt
            {{- if .Values.backups.claimName }}
            - --backup-to=/var/backups/sluice
            - --backup-every={{ .Values.backups.every }}
            - --keep-backups={{ .Values.backups.keep }}
            {{- end }}
            {{- if .Values.aggregation }}
            - --front-proxy-ca=/etc/sluice/tls/front-proxy-ca.crt
            - --front-proxy-names=/etc/sluice/tls/front-proxy-names.json
            {{- end }}
            {{- if .Values.group }}
            - --advertise=$(POD).sluice-nodes.{{ $namespace }}.svc:7400
            - --node-ca=/etc/sluice/tls/ca.crt
            {{- range until 3 }}
            - --etcd=https://{{ include "sluice.etcdHost" (list $ .) }}:2379
            {{- end }}
            - --etcd-ca=/etc/sluice/etcd/ca.crt
            - --etcd-cert=/etc/sluice/etcd/tls.crt
            - --etcd-key=/etc/sluice/etcd/tls.key
            {{- end }}
          env:
            - {name: POD, valueFrom: {fieldRef: {fieldPath: metadata.name}}}
          ports:
            - {name: native, containerPort: 7400}
            - {name: https, containerPort: 7401}
            - {name: metrics, containerPort: 7402}
          readinessProbe:
            httpGet: {path: /readyz, port: metrics}
            periodSeconds: 2
          livenessProbe:
            httpGet: {path: /livez, port: metrics}
            timeoutSeconds: 5
          resources: {{ toJson .Values.server.resources }}
          {{- include "sluice.containerSettings" . | nindent 10 }}
          volumeMounts:
            - {name: store, mountPath: /var/lib/sluice}
            - {name: socket, mountPath: /run/sluice}
            - {name: config, mountPath: /etc/sluice/config, readOnly: true}
            - {name: tls, mountPath: /etc/sluice/tls, readOnly: true}
            {{- if .Values.backups.claimName }}
            - {name: backups, mountPath: /var/backups/sluice}
            {{- end }}
            {{- if .Values.group }}
            - {name: etcd, mountPath: /etc/sluice/etcd, readOnly: true}
            {{- end }}
      volumes:
        - {name: socket, emptyDir: {}}
        - {name: config, secret: {secretName: sluice-config, defaultMode: 0440}}
        - {name: tls, secret: {secretName: sluice-tls, defaultMode: 0440}}
        {{- with .Values.backups.claimName }}
        - {name: backups, persistentVolumeClaim: {claimName: {{ quote . }}}}
        {{- end }}
        {{- if .Values.group }}
        - {name: etcd, secret: {secretName: sluice-etcd-tls, defaultMode: 0440}}
        {{- end }}
  {{- include "sluice.claim" .Values.server | nindent 2 }}
---
# Names each node, ready or not: they need each other to become ready.
apiVersion: v1
kind: Service
metadata: {name: sluice-nodes, namespace: {{ $namespace }}}
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector: {app.kubernetes.io/name: sluice}
  ports:
    - {name: native, port: 7400}
---
apiVersion: v1
kind: Service
metadata: {name: sluice, namespace: {{ $namespace }}}
spec:
  selector: {app.kubernetes.io/name: sluice}
  ports:
    - {name: native, port: 7400}
    - {name: https, port: 7401}
{{- if .Values.group }}
---
{{ include "sluice.budget" (list . "sluice") }}
{{- end }}
