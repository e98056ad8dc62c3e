# For `./dev cluster`, or any cluster with sluice installed. The second Job waits for the first.
apiVersion: kueue.x-k8s.io/v1beta2
kind: ResourceFlavor
metadata: {name: any}
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: ClusterQueue
metadata: {name: batch}
spec:
  namespaceSelector: {}
  resourceGroups:
    - coveredResources: [cpu]
      flavors: [{name: any, resources: [{name: cpu, nominalQuota: 4}]}]
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: LocalQueue
metadata: {name: batch}
spec: {clusterQueue: batch}
---
apiVersion: batch/v1
kind: Job
metadata:
  name: train
  labels: {kueue.x-k8s.io/queue-name: batch}
spec:
  template:
    spec:
      restartPolicy: Never
      containers: [{name: main, image: busybox, args: [sleep, "60"], resources: {requests: {cpu: 3}}}]
---
apiVersion: batch/v1
kind: Job
metadata:
  name: sweep
  labels: {kueue.x-k8s.io/queue-name: batch}
spec:
  template:
    spec:
      restartPolicy: Never
      containers: [{name: main, image: busybox, args: [sleep, "60"], resources: {requests: {cpu: 3}}}]
