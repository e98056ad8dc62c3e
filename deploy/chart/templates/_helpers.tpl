{{- define "sluice.image" -}}
{{ .Values.image | default (printf "sluice:%s" .Chart.AppVersion) }}
{{- end }}

{{- /* Empty for false. Kueue's own APIServices and roles have the names of ours. */}}
{{- define "sluice.aggregates" -}}
{{ if and .Values.aggregation (not .Values.fromKueue) }}true{{ end }}
{{- end }}

{{- /* The node with the imported store must found the group before another could. */}}
{{- define "sluice.replicas" -}}
{{ if and .Values.group (not .Values.fromKueue) }}{{ .Values.nodes }}{{ else }}1{{ end }}
{{- end }}

{{- define "sluice.etcdHost" -}}
sluice-etcd-{{ index . 1 }}.sluice-etcd.{{ (index . 0).Release.Namespace }}.svc
{{- end }}

{{- /* How the gate reaches sluice. Given all nodes, it moves on sooner than a Service would. */}}
{{- define "sluice.clientArguments" -}}
{{- $servers := list (printf "sluice.%s.svc:7400" .Release.Namespace) }}
{{- if .Values.group }}
  {{- $servers = list }}
  {{- range until (int (include "sluice.replicas" .)) }}
    {{- $servers = append $servers (printf "sluice-%d.sluice-nodes.%s.svc:7400" . $.Release.Namespace) }}
  {{- end }}
{{- end -}}
- --server={{ join "," $servers }}
- --ca-file=/etc/sluice/tls/ca.crt
- --cert-file=/etc/sluice/tls/tls.crt
- --key-file=/etc/sluice/tls/tls.key
- --config=/etc/sluice/config/gate.yaml
{{- end }}

{{- define "sluice.clientMounts" -}}
volumeMounts:
  - {name: tls, mountPath: /etc/sluice/tls, readOnly: true}
  - {name: config, mountPath: /etc/sluice/config, readOnly: true}
{{- end }}

{{- define "sluice.podSettings" -}}
# A Service would otherwise set variables that look like options.
enableServiceLinks: false
securityContext:
  runAsNonRoot: true
  runAsUser: 10001
  runAsGroup: 10001
  fsGroup: 10001
  fsGroupChangePolicy: OnRootMismatch
  seccompProfile: {type: RuntimeDefault}
{{- range $name, $value := pick .Values "imagePullSecrets" "nodeSelector" "tolerations" "priorityClassName" }}
{{- if $value }}
{{ $name }}: {{ toJson $value }}
{{- end }}
{{- end }}
{{- end }}

{{- define "sluice.containerSettings" -}}
terminationMessagePolicy: FallbackToLogsOnError
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: {drop: [ALL]}
{{- end }}

{{- /* Takes the name of the pods that must each have a machine of their own. */}}
{{- define "sluice.apart" -}}
affinity:
  podAntiAffinity:
    requiredDuringSchedulingIgnoredDuringExecution:
      - topologyKey: kubernetes.io/hostname
        labelSelector:
          matchLabels: {app.kubernetes.io/name: {{ . }}}
{{- end }}

{{- /* Takes the values `server` or `etcd`. */}}
{{- define "sluice.claim" -}}
volumeClaimTemplates:
  - metadata: {name: store}
    spec:
      accessModes: [ReadWriteOnce]
      {{- with .storageClassName }}
      storageClassName: {{ . }}
      {{- end }}
      resources:
        requests: {storage: {{ .storage }}}
{{- end }}

{{- /* Takes the root and the pods' name. */}}
{{- define "sluice.budget" -}}
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: {{ index . 1 }}, namespace: {{ (index . 0).Release.Namespace }}}
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app.kubernetes.io/name: {{ index . 1 }}}
{{- end }}

{{- /*
A service account with its rules. Takes `root`, `name`, `cluster` and `local` (the names of the
templates of its rules everywhere and in its own namespace), and `annotations`.
*/}}
{{- define "sluice.account" -}}
{{- $namespace := .root.Release.Namespace }}
{{- $metadata := dict "name" .name }}
{{- with .annotations }}{{ $_ := set $metadata "annotations" . }}{{ end }}
{{- $inNamespace := merge (dict "namespace" $namespace) $metadata -}}
apiVersion: v1
kind: ServiceAccount
metadata: {{ toJson $inNamespace }}
{{- range $kind, $rules := dict "ClusterRole" .cluster "Role" .local }}
{{- if $rules }}
{{- $own := ternary $inNamespace $metadata (eq $kind "Role") }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}
metadata: {{ toJson $own }}
rules:
  {{- include $rules $.root | trim | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}Binding
metadata: {{ toJson $own }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: {{ $kind }}, name: {{ $.name }}}
subjects: [{kind: ServiceAccount, name: {{ $.name }}, namespace: {{ $namespace }}}]
{{- end }}
{{- end }}
{{- end }}

{{- define "sluice.kueueResources" -}}
[admissionchecks, clusterqueues, cohorts, localqueues, resourceflavors, workloadpriorityclasses, workloads]
{{- end }}

{{- define "sluice.apiServiceNames" -}}
[v1beta1.kueue.x-k8s.io, v1beta2.kueue.x-k8s.io, v1beta1.visibility.kueue.x-k8s.io, v1beta2.visibility.kueue.x-k8s.io]
{{- end }}

{{- /* What the gate registers in the cluster by itself. */}}
{{- define "sluice.registration" -}}
apiGroups: [admissionregistration.k8s.io]
resources: [mutatingwebhookconfigurations, validatingadmissionpolicies, validatingadmissionpolicybindings]
{{- end }}
{{- define "sluice.registeredNames" -}}
[sluice-gate, sluice-gate-queue-name, sluice-gate-managed, sluice-gate-job-uid]
{{- end }}
