# In the shape of `kubectl get -o yaml`, which sorts by name: `early` arrived before `delayed`.
apiVersion: v1
items:
- apiVersion: kueue.x-k8s.io/v1beta2
  kind: ResourceFlavor
  metadata:
    creationTimestamp: "2025-03-01T09:00:00Z"
    name: standard
    resourceVersion: "501"
  spec: {}
- apiVersion: kueue.x-k8s.io/v1beta2
  kind: ClusterQueue
  metadata:
    creationTimestamp: "2025-03-01T09:00:00Z"
    finalizers:
    - kueue.x-k8s.io/resource-in-use
    name: shared
    resourceVersion: "930"
  spec:
    namespaceSelector: {}
    resourceGroups:
    - coveredResources:
      - cpu
      flavors:
      - name: standard
        resources:
        - name: cpu
          nominalQuota: "4"
  status:
    admittedWorkloads: 1
    pendingWorkloads: 2
    reservingWorkloads: 1
- apiVersion: kueue.x-k8s.io/v1beta2
  kind: LocalQueue
  metadata:
    creationTimestamp: "2025-03-01T09:00:00Z"
    name: team
    namespace: default
    resourceVersion: "931"
  spec:
    clusterQueue: shared
- apiVersion: kueue.x-k8s.io/v1beta2
  kind: Workload
  metadata:
    creationTimestamp: "2025-03-01T10:20:00Z"
    finalizers:
    - kueue.x-k8s.io/resource-in-use
    generation: 1
    name: delayed
    namespace: default
    resourceVersion: "905"
    uid: c1d7a6e4-3b52-4f09-8c7d-2e9a5b1f6034
  spec:
    active: true
    podSets:
    - count: 2
      name: main
      template:
        metadata: {}
        spec:
          containers:
          - image: busybox
            name: work
            resources:
              requests:
                cpu: "2"
          restartPolicy: Never
    priority: 0
    queueName: team
  status:
    conditions:
    - lastTransitionTime: "2025-03-01T10:20:00Z"
      message: insufficient unused quota for cpu
      observedGeneration: 1
      reason: Pending
      status: "False"
      type: QuotaReserved
- apiVersion: kueue.x-k8s.io/v1beta2
  kind: Workload
  metadata:
    creationTimestamp: "2025-03-01T10:10:00Z"
    finalizers:
    - kueue.x-k8s.io/resource-in-use
    generation: 1
    name: early
    namespace: default
    resourceVersion: "929"
    uid: 8a4e1f73-96c0-4d2b-b5e8-7c3f0a9d2416
  spec:
    active: true
    podSets:
    - count: 2
      name: main
      template:
        metadata: {}
        spec:
          containers:
          - image: busybox
            name: work
            resources:
              requests:
                cpu: "2"
          restartPolicy: Never
    priority: 0
    queueName: team
  status:
    conditions:
    - lastTransitionTime: "2025-03-01T10:10:00Z"
      message: insufficient unused quota for cpu
      observedGeneration: 1
      reason: Pending
      status: "False"
      type: QuotaReserved
- apiVersion: kueue.x-k8s.io/v1beta2
  kind: Workload
  metadata:
    creationTimestamp: "2025-03-01T10:05:00Z"
    finalizers:
    - kueue.x-k8s.io/resource-in-use
    generation: 1
    name: running
    namespace: default
    resourceVersion: "710"
    uid: 5f0c2b9e-7d1a-4c58-9a3e-0b6d4e8f1a27
  spec:
    active: true
    podSets:
    - count: 2
      name: main
      template:
        metadata: {}
        spec:
          containers:
          - image: busybox
            name: work
            resources:
              requests:
                cpu: "2"
          restartPolicy: Never
    priority: 0
    queueName: team
  status:
    admission:
      clusterQueue: shared
      podSetAssignments:
      - count: 2
        flavors:
          cpu: standard
        name: main
        resourceUsage:
          cpu: "4"
    conditions:
    - lastTransitionTime: "2025-03-01T10:05:00Z"
      message: Quota reserved in ClusterQueue shared
      observedGeneration: 1
      reason: QuotaReserved
      status: "True"
      type: QuotaReserved
    - lastTransitionTime: "2025-03-01T10:05:00Z"
      message: The workload is admitted
      observedGeneration: 1
      reason: Admitted
      status: "True"
      type: Admitted
kind: List
metadata:
  resourceVersion: ""
