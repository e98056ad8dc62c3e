# Three units for the queue of queues.yaml, which has room for two of them.
apiVersion: kueue.x-k8s.io/v1beta2
kind: Workload
metadata:
  name: train
spec:
  queueName: gpus
  podSets:
    - count: 2  # Both pods are admitted together, or neither is.
      template:
        spec:
          containers:
            - name: worker
              resources:
                requests: {cpu: 4, nvidia.com/gpu: 1}
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: Workload
metadata:
  name: evaluate
spec:
  queueName: gpus
  podSets:
    - template:
        spec:
          containers:
            - name: worker
              resources:
                requests: {cpu: 2, nvidia.com/gpu: 2}
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: Workload
metadata:
  name: sweep
spec:
  queueName: gpus
  priorityClassRef: {group: kueue.x-k8s.io, kind: WorkloadPriorityClass, name: background}
  podSets:
    - template:
        spec:
          containers:
            - name: worker
              resources:
                requests: {cpu: 8, nvidia.com/gpu: 2}
