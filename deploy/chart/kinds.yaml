# The gate's built-in kinds of job, for RBAC. A test compares the result with --print-rbac.
kinds:
- {group: batch, resource: jobs, suspend: true}
- {group: jobset.x-k8s.io, resource: jobsets, suspend: true}
- {group: kubeflow.org, resource: tfjobs, suspend: true}
- {group: kubeflow.org, resource: pytorchjobs, suspend: true}
- {group: kubeflow.org, resource: xgboostjobs, suspend: true}
- {group: kubeflow.org, resource: paddlejobs, suspend: true}
- {group: kubeflow.org, resource: jaxjobs, suspend: true}
- {group: kubeflow.org, resource: mpijobs, suspend: true}
- {group: ray.io, resource: rayjobs, suspend: true}
- {group: ray.io, resource: rayclusters, suspend: true}
- {group: training.kubedl.io, resource: tfjobs}
- {group: training.kubedl.io, resource: pytorchjobs}
- {group: training.kubedl.io, resource: xgboostjobs}
- {group: training.kubedl.io, resource: mpijobs}
- {group: training.kubedl.io, resource: marsjobs}
- {group: training.kubedl.io, resource: xdljobs}
- {group: training.kubedl.io, resource: elasticdljobs}
- {group: batch.volcano.sh, resource: jobs}
