{{- define "sluice.certifierRules" }}
- apiGroups: [apiregistration.k8s.io]
  resources: [apiservices]
  resourceNames: {{ include "sluice.apiServiceNames" . }}
  verbs: [get, patch]
{{- end }}

{{- define "sluice.certifierLocalRules" }}
- {apiGroups: [""], resources: [secrets], verbs: [create]}
- apiGroups: [""]
  resources: [secrets]
  resourceNames: [sluice-authority, sluice-tls, sluice-gate-tls, sluice-etcd-authority, sluice-etcd-tls]
  verbs: [get, update]
{{- end }}

{{- $namespace := .Release.Namespace }}
{{ include "sluice.account" (dict "root" . "name" "sluice-certifier" "cluster" "sluice.certifierRules" "local" "sluice.certifierLocalRules") }}
---
# To learn the authority and the names of the cluster's front proxy.
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: sluice-certifier, namespace: kube-system}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: extension-apiserver-authentication-reader}
subjects: [{kind: ServiceAccount, name: sluice-certifier, namespace: {{ $namespace }}}]
---
# The other pods start once it has made their Secrets. It alone has the authorities' keys.
apiVersion: apps/v1
kind: Deployment
metadata: {name: sluice-certifier, namespace: {{ $namespace }}}
spec:
  strategy: {type: Recreate}
  selector:
    matchLabels: {app.kubernetes.io/name: sluice-certifier}
  template:
    metadata:
      labels: {app.kubernetes.io/name: sluice-certifier}
    spec:
      {{- include "sluice.podSettings" . | nindent 6 }}
      serviceAccountName: sluice-certifier
      containers:
        - name: certifier
          image: {{ include "sluice.image" . }}
          command: [sluice-gate, certify]
          args:
            - --life={{ .Values.certificateLife }}
            - --host=sluice.{{ $namespace }}.svc
            {{- range until (int .Values.nodes) }}
            - --host=sluice-{{ . }}.sluice-nodes.{{ $namespace }}.svc
            {{- end }}
            {{- if .Values.group }}
            {{- range until 3 }}
            - --etcd-host={{ include "sluice.etcdHost" (list $ .) }}
            {{- end }}
            {{- end }}
            {{- if include "sluice.aggregates" . }}
            - --aggregation
            {{- end }}
          resources:
            requests: {cpu: 10m, memory: 32Mi}
            limits: {memory: 128Mi}
          {{- include "sluice.containerSettings" . | nindent 10 }}
