{{- if include "sluice.aggregates" . }}
{{- /* kubectl gives a plural that both groups have to the one with the higher priority. */}}
{{- range $group, $groupPriority := dict "kueue.x-k8s.io" 1000 "visibility.kueue.x-k8s.io" 100 }}
{{- range $version, $priority := dict "v1beta1" 10 "v1beta2" 20 }}
---
# The certifier adds the caBundle.
apiVersion: apiregistration.k8s.io/v1
kind: APIService
metadata: {name: {{ $version }}.{{ $group }}}
spec:
  group: {{ $group }}
  version: {{ $version }}
  groupPriorityMinimum: {{ $groupPriority }}
  versionPriority: {{ $priority }}
  service: {namespace: {{ $.Release.Namespace }}, name: sluice, port: 7401}
{{- end }}
{{- end }}
{{- end }}
