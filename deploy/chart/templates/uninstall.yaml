{{- define "sluice.uninstallRules" }}
{{- range concat (.Files.Get "kinds.yaml" | fromYaml).kinds .Values.kinds }}
- {apiGroups: [{{ quote .group }}], resources: [{{ .resource }}], verbs: [list{{ if .suspend }}, patch{{ end }}]}
{{- end }}
- {apiGroups: [""], resources: [pods], verbs: [list, patch]}
- verbs: [delete]
  {{- include "sluice.registration" . | nindent 2 }}
  resourceNames: {{ include "sluice.registeredNames" . }}
- apiGroups: [apiregistration.k8s.io]
  resources: [apiservices]
  resourceNames: {{ include "sluice.apiServiceNames" . }}
  verbs: [get, delete]
{{- if include "sluice.aggregates" . }}
- apiGroups: [rbac.authorization.k8s.io]
  resources: [clusterroles]
  resourceNames: [kueue-batch-admin-role, kueue-batch-user-role]
  verbs: [delete]
{{- end }}
# For the way back to Kueue.
- {apiGroups: [apiextensions.k8s.io], resources: [customresourcedefinitions], verbs: [get]}
- {apiGroups: [kueue.x-k8s.io], resources: {{ include "sluice.kueueResources" . }}, verbs: [get, list, create]}
- {apiGroups: [kueue.x-k8s.io], resources: [workloads/status, admissionchecks/status], verbs: [patch]}
{{- end }}

{{- define "sluice.uninstallLocalRules" }}
- {apiGroups: [apps], resources: [deployments/scale], resourceNames: [sluice-gate], verbs: [patch]}
{{- end }}

{{- /* All of this exists only during an uninstall. */}}
{{- $hook := dict "helm.sh/hook" "pre-delete" "helm.sh/hook-delete-policy" "before-hook-creation,hook-succeeded" }}
{{ include "sluice.account" (dict "root" . "name" "sluice-uninstall" "cluster" "sluice.uninstallRules" "local" "sluice.uninstallLocalRules" "annotations" $hook) }}
---
apiVersion: batch/v1
kind: Job
metadata:
  name: sluice-uninstall
  namespace: {{ .Release.Namespace }}
  annotations: {{ merge (dict "helm.sh/hook-weight" "1") $hook | toJson }}
spec:
  backoffLimit: 0
  template:
    metadata:
      labels: {app.kubernetes.io/name: sluice-uninstall}
    spec:
      {{- include "sluice.podSettings" . | nindent 6 }}
      serviceAccountName: sluice-uninstall
      restartPolicy: Never
      containers:
        - name: uninstall
          image: {{ include "sluice.image" . }}
          command: [sluice-gate, uninstall]
          args:
            {{- include "sluice.clientArguments" . | nindent 12 }}
            {{- if .Values.fromKueue }}
            - --keep-jobs
            {{- end }}
            {{- /* Deleted along with their parts, they may be made again by the controller that aggregates them. */}}
            {{- if include "sluice.aggregates" . }}
            - --delete-role=kueue-batch-admin-role
            - --delete-role=kueue-batch-user-role
            {{- end }}
          {{- include "sluice.containerSettings" . | nindent 10 }}
          {{- include "sluice.clientMounts" . | nindent 10 }}
      volumes:
        - {name: tls, secret: {secretName: sluice-gate-tls, defaultMode: 0440, optional: true}}
        - {name: config, configMap: {name: sluice-gate}}
