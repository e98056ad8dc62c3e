{{- /* Takes `name`, `group`, `resource`, `verbs`, its readable `parts`, and the roles that it is `for`. */}}
{{- define "sluice.kueueRole" }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: kueue-{{ .name }}-role
  labels:
    rbac.kueue.x-k8s.io/role: {{ .name }}
    {{- range .for }}
    rbac.kueue.x-k8s.io/batch-{{ . }}: "true"
    {{- end }}
rules:
  - {apiGroups: [{{ .group }}], resources: [{{ .resource }}], verbs: {{ toJson .verbs }}}
  {{- with .parts }}
  - {apiGroups: [{{ $.group }}], resources: [{{ range $i, $part := . }}{{ if $i }}, {{ end }}{{ $.resource }}/{{ $part }}{{ end }}], verbs: [get]}
  {{- end }}
{{- end }}

{{- /* The roles of Kueue's manual, under its names, so that existing bindings go on working. */}}
{{- if include "sluice.aggregates" . }}
{{- range list "admin" "user" }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: kueue-batch-{{ . }}-role}
aggregationRule:
  clusterRoleSelectors:
    - matchLabels: {rbac.kueue.x-k8s.io/batch-{{ . }}: "true"}
{{- end }}

{{- $view := list "get" "list" "watch" }}
{{- $edit := concat $view (list "create" "delete" "patch" "update") }}
{{- $admins := list "admin" }}
{{- $both := list "admin" "user" }}

{{- range $resource, $parts := dict
      "admissionchecks" (list "status" "history")
      "clusterqueues" (list "status" "history" "estimates")
      "cohorts" (list "status" "history")
      "localqueues" (list "status" "history" "estimates")
      "resourceflavors" (list "history")
      "workloadpriorityclasses" (list "history")
      "workloads" (list "status" "history" "explanation") }}
{{- $kind := $resource | replace "classes" "classs" | trimSuffix "s" }}
{{- $role := dict "group" "kueue.x-k8s.io" "resource" $resource "parts" $parts }}
{{- $viewers := ternary $both $admins (has $kind (list "localqueue" "workload")) }}
{{- include "sluice.kueueRole" (merge (dict "name" (print $kind "-editor") "verbs" $edit "for" $admins) $role) }}
{{- include "sluice.kueueRole" (merge (dict "name" (print $kind "-viewer") "verbs" $view "for" $viewers) $role) }}
{{- end }}

{{- $role := dict "group" "visibility.kueue.x-k8s.io" "verbs" $view }}
{{- include "sluice.kueueRole" (merge (dict "name" "pending-workloads-cq-viewer" "resource" "clusterqueues/pendingworkloads" "for" $admins) $role) }}
{{- include "sluice.kueueRole" (merge (dict "name" "pending-workloads-lq-viewer" "resource" "localqueues/pendingworkloads" "for" $both) $role) }}

{{- range (.Files.Get "kinds.yaml" | fromYaml).kinds }}
{{- if .suspend }}
{{- $kind := trimSuffix "s" .resource }}
{{- $role := dict "group" .group "resource" .resource "parts" (list "status") "for" $both }}
{{- include "sluice.kueueRole" (merge (dict "name" (print $kind "-editor") "verbs" $edit) $role) }}
{{- include "sluice.kueueRole" (merge (dict "name" (print $kind "-viewer") "verbs" $view) $role) }}
{{- end }}
{{- end }}
{{- end }}
