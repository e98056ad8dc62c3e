# What the sandbox holds before each input. Each part between blank lines is also a seed.
apiVersion: kueue.x-k8s.io/v1beta2
kind: ResourceFlavor
metadata: {name: f}
spec:
  nodeLabels: {zone: a}

---
apiVersion: kueue.x-k8s.io/v1beta2
kind: AdmissionCheck
metadata: {name: gate}
spec: {controllerName: example.com/gate}

---
apiVersion: kueue.x-k8s.io/v1beta2
kind: WorkloadPriorityClass
metadata: {name: high}
value: 100

---
apiVersion: kueue.x-k8s.io/v1beta2
kind: Cohort
metadata: {name: pool}
spec:
  fairSharing: {weight: 2}

---
apiVersion: kueue.x-k8s.io/v1beta2
kind: ClusterQueue
metadata: {name: a}
spec:
  cohortName: pool
  namespaceSelector: {}
  preemption: {withinClusterQueue: LowerPriority, reclaimWithinCohort: Any}
  resourceGroups:
  - coveredResources: [cpu]
    flavors:
    - {name: f, resources: [{name: cpu, nominalQuota: 4, borrowingLimit: 2}]}

---
apiVersion: kueue.x-k8s.io/v1beta2
kind: ClusterQueue
metadata: {name: checked}
spec:
  cohortName: pool
  namespaceSelector: {}
  admissionChecksStrategy: {admissionChecks: [{name: gate}]}
  resourceGroups:
  - coveredResources: [cpu]
    flavors:
    - {name: f, resources: [{name: cpu, nominalQuota: 3, lendingLimit: 2}]}

---
apiVersion: kueue.x-k8s.io/v1beta2
kind: LocalQueue
metadata: {name: q}
spec: {clusterQueue: a}

---
apiVersion: kueue.x-k8s.io/v1beta2
kind: LocalQueue
metadata: {name: checked}
spec: {clusterQueue: checked}

---
apiVersion: kueue.x-k8s.io/v1beta2
kind: Workload
metadata: {name: running, labels: {team: a}, finalizers: [example.com/keep]}
spec:
  queueName: q
  maximumExecutionTimeSeconds: 600
  podSets:
  - count: 2
    template: {spec: {containers: [{name: c, resources: {requests: {cpu: 1}}}]}}

---
apiVersion: kueue.x-k8s.io/v1beta2
kind: Workload
metadata: {name: claimed}
spec:
  queueName: q
  claimPolicy: {maxAttempts: 2, backoff: 1s}
  podSets:
  - count: 1
    template: {spec: {containers: [{name: c, resources: {requests: {cpu: 1}}}]}}

---
apiVersion: kueue.x-k8s.io/v1beta2
kind: Workload
metadata: {name: evicting}
spec:
  queueName: q
  queuingCondition: true
  podSets:
  - count: 1
    template: {spec: {containers: [{name: c, resources: {requests: {cpu: 1}}}]}}

---
apiVersion: kueue.x-k8s.io/v1beta2
kind: Workload
metadata: {name: finished}
spec:
  queueName: q
  priorityClassRef: {group: kueue.x-k8s.io, kind: WorkloadPriorityClass, name: high}
  podSets:
  - count: 1
    template: {spec: {containers: [{name: c, resources: {requests: {cpu: 500m}}}]}}

---
apiVersion: kueue.x-k8s.io/v1beta2
kind: Workload
metadata: {name: reserved}
spec:
  queueName: checked
  podSets:
  - count: 1
    template: {spec: {containers: [{name: c, resources: {requests: {cpu: 1}}}]}}

---
apiVersion: kueue.x-k8s.io/v1beta2
kind: Workload
metadata: {name: waiting}
spec:
  queueName: q
  payload: aGk=
  podSets:
  - count: 3
    template: {spec: {containers: [{name: c, resources: {requests: {cpu: 1}}}]}}

---
apiVersion: kueue.x-k8s.io/v1beta2
kind: Workload
metadata: {name: inactive}
spec:
  queueName: q
  active: false
  podSets:
  - count: 1
    template: {spec: {containers: [{name: c, resources: {requests: {cpu: 1}}}]}}
