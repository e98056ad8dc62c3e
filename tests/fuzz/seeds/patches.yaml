# Each document is one seed: requests in a row. `patch` also names the object, `as` is the format,
# `by` the field manager, and `status` says that it goes to /status.
- as: merge
  patch: {kind: Workload, metadata: {name: waiting, labels: {a: b}}, spec: {priority: 50, payload: null}}
- as: merge
  patch: {kind: Workload, metadata: {name: running}, spec: {active: false}}
---
- as: strategic
  patch:
    kind: Workload
    metadata:
      name: running
      finalizers: [example.com/more]
      $deleteFromPrimitiveList/finalizers: [example.com/keep]
      $setElementOrder/finalizers: [example.com/more]
      labels: {$patch: replace, team: b}
      ownerReferences: [{apiVersion: batch/v1, kind: Job, name: j, uid: u}, {$patch: delete, uid: v}]
---
- as: json
  patch: {kind: Workload, metadata: {name: waiting}}
  steps:
  - {op: test, path: /spec/queueName, value: q}
  - {op: add, path: /metadata/labels, value: {a/b: c}}
  - {op: move, from: /metadata/labels/a~1b, path: /metadata/labels/d}
  - {op: copy, from: /spec/podSets/0, path: /spec/podSets/-}
  - {op: replace, path: /spec/podSets/1/name, value: second}
  - {op: remove, path: /spec/podSets/0}
---
- as: apply
  by: admin
  force: true
  patch:
    kind: ClusterQueue
    metadata: {name: a, labels: {tier: gold}}
    spec:
      stopPolicy: HoldAndDrain
      resourceGroups:
      - {coveredResources: [cpu], flavors: [{name: f, resources: [{name: cpu, nominalQuota: 8}]}]}
- as: apply
  by: admin
  patch: {kind: ClusterQueue, metadata: {name: a}}
---
- as: merge
  patch:
    kind: LocalQueue
    metadata:
      name: q
      annotations: {kubectl.kubernetes.io/last-applied-configuration: '{"spec":{"clusterQueue":"a"}}'}
- as: apply
  patch: {kind: LocalQueue, metadata: {name: q}, spec: {clusterQueue: a, fairSharing: {weight: 2}}}
---
- as: apply
  by: gate
  status: true
  force: true
  patch:
    kind: Workload
    metadata: {name: reserved}
    status:
      admissionChecks:
      - {name: gate, state: Ready, message: fine, lastTransitionTime: "2027-01-15T08:00:00Z"}
---
- as: apply
  by: owner
  status: true
  patch:
    kind: Workload
    metadata: {name: running}
    status:
      reclaimablePods: [{name: main, count: 1}]
      conditions:
      - {type: PodsReady, status: "True", reason: Up, message: "", lastTransitionTime: "2027-01-15T08:00:00Z"}
---
- as: merge
  status: true
  patch: {kind: Workload, metadata: {name: waiting}, status: {requeueState: {count: 1, requeueAt: "2027-01-15T09:00:00Z"}}}
