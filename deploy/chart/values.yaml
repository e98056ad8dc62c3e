# docs/cluster.md describes these.

image: ""  # As built from deploy/Dockerfile. The default is sluice:VERSION.
imagePullSecrets: []

# Serve Kueue's API through the cluster's API server.
aggregation: true

# A group of nodes with an etcd of its own, in place of one node.
group: false
nodes: 3

# Fill the new store from Kueue, as soon as that is stopped. Turn it off once Kueue's CRDs are gone.
fromKueue: false

config: {}      # The config file of `sluice serve`, as {fairSharing: {}, keepFinished: 72h}.
identities: []  # Further entries of its access file, for clients that reach sluice directly.
kinds: []       # Further kinds of job.

certificateLife: 365d

# Scheduled backups, on a PersistentVolumeClaim of yours. A group's must be ReadWriteMany.
backups:
  claimName: ""
  every: 1h
  keep: 7

# For a rendered manifest. Helm has --create-namespace.
createNamespace: false

# Of all pods.
nodeSelector: {}
tolerations: []
priorityClassName: ""

server:
  storage: 10Gi
  storageClassName: ""
  resources:
    requests: {cpu: 100m, memory: 256Mi}
    limits: {memory: 1Gi}  # Near this limit it refuses creations.

gate:
  replicas: 2
  resources:
    requests: {cpu: 100m, memory: 128Mi}

etcd:
  image: ""  # The default is `image`, which has Debian's etcd.
  storage: 4Gi
  storageClassName: ""
  resources:
    requests: {cpu: 100m, memory: 512Mi}
    limits: {memory: 1Gi}
