{{- if .Values.group }}
{{- $namespace := .Release.Namespace }}
{{- $members := list }}
{{- range until 3 }}
  {{- $members = append $members (printf "sluice-etcd-%d=https://%s:2380" . (include "sluice.etcdHost" (list $ .))) }}
{{- end }}
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: sluice-etcd, namespace: {{ $namespace }}}
spec:
  serviceName: sluice-etcd
  replicas: 3
  podManagementPolicy: Parallel
  selector:
    matchLabels: {app.kubernetes.io/name: sluice-etcd}
  template:
    metadata:
      labels: {app.kubernetes.io/name: sluice-etcd}
    spec:
      {{- include "sluice.podSettings" . | nindent 6 }}
      {{- include "sluice.apart" "sluice-etcd" | nindent 6 }}
      automountServiceAccountToken: false
      containers:
        - name: etcd
          image: {{ .Values.etcd.image | default (include "sluice.image" .) }}
          command: [etcd]
          args:
            - --name=$(POD)
            - --data-dir=/var/lib/etcd/data
            - --snapshot-count=1000
            - --pre-vote
            - --initial-cluster={{ join "," $members }}
            - --listen-client-urls=https://0.0.0.0:2379
            - --listen-peer-urls=https://0.0.0.0:2380
            - --listen-metrics-urls=http://0.0.0.0:2381
            - --advertise-client-urls=https://$(POD).sluice-etcd.{{ $namespace }}.svc:2379
            - --initial-advertise-peer-urls=https://$(POD).sluice-etcd.{{ $namespace }}.svc:2380
            {{- range list "" "peer-" }}
            - --{{ . }}client-cert-auth
            - --{{ . }}trusted-ca-file=/etc/sluice/etcd/ca.crt
            - --{{ . }}cert-file=/etc/sluice/etcd/tls.crt
            - --{{ . }}key-file=/etc/sluice/etcd/tls.key
            {{- end }}
            # The authority signs nothing else, and a pod's address is in DNS only after a while.
            - --experimental-peer-skip-client-san-verification
          env:
            - {name: POD, valueFrom: {fieldRef: {fieldPath: metadata.name}}}
          ports:
            - {name: client, containerPort: 2379}
            - {name: peer, containerPort: 2380}
            - {name: metrics, containerPort: 2381}
          readinessProbe:
            httpGet: {path: /health, port: metrics}
            periodSeconds: 5
            timeoutSeconds: 5
          resources: {{ toJson .Values.etcd.resources }}
          {{- include "sluice.containerSettings" . | nindent 10 }}
          volumeMounts:
            - {name: store, mountPath: /var/lib/etcd}
            - {name: tls, mountPath: /etc/sluice/etcd, readOnly: true}
      volumes:
        - {name: tls, secret: {secretName: sluice-etcd-tls, defaultMode: 0440}}
  {{- include "sluice.claim" .Values.etcd | nindent 2 }}
---
apiVersion: v1
kind: Service
metadata: {name: sluice-etcd, namespace: {{ $namespace }}}
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector: {app.kubernetes.io/name: sluice-etcd}
  ports:
    - {name: client, port: 2379}
    - {name: peer, port: 2380}
---
{{ include "sluice.budget" (list . "sluice-etcd") }}
{{- end }}
