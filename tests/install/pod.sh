#!/usr/bin/env bash
# pod.sh SLUICE: has a real kube-apiserver judge deploy/, and starts that program as the pods
# would. etcd, kube-apiserver and kubectl must be on PATH. Everything listens on loopback.
program=$(realpath "${1:?usage: $0 SLUICE}")
# shellcheck source=tests/install/common.sh
source "$(dirname "$0")/common.sh"
manifest=$root/deploy/pod.yaml

read -r etcd_port peer_port api_port metrics_port own_etcd_port node_port < <(python3 -c '
import socket
held = [socket.create_server(("127.0.0.1", 0)) for _ in range(6)]
print(*(each.getsockname()[1] for each in held))')
etcd=http://127.0.0.1:$etcd_port peer=http://127.0.0.1:$peer_port
own_etcd=https://127.0.0.1:$own_etcd_port

step "starting etcd and $(kube-apiserver --version)"
start etcd etcd --data-dir etcd --listen-client-urls "$etcd" --advertise-client-urls "$etcd" \
  --listen-peer-urls "$peer" --initial-advertise-peer-urls "$peer" --initial-cluster "default=$peer"
await etcd curl -fsS "$etcd/health"

token=$(openssl rand -hex 16)
echo "$token,checker,1,system:masters" >tokens.csv
openssl genrsa -out accounts.key 2048 2>/dev/null
start apiserver kube-apiserver --etcd-servers "$etcd" --cert-dir certificates \
  --bind-address 127.0.0.1 --secure-port "$api_port" --advertise-address 127.0.0.1 \
  --endpoint-reconciler-type none --service-cluster-ip-range 10.0.0.0/24 \
  --token-auth-file tokens.csv --authorization-mode RBAC --service-account-issuer check \
  --service-account-key-file accounts.key --service-account-signing-key-file accounts.key
kube() {
  kubectl --kubeconfig /dev/null --cache-dir cache --server "https://127.0.0.1:$api_port" \
    --certificate-authority certificates/apiserver.crt --token "$token" --namespace check "$@"
}
await apiserver kube get --raw /readyz

kube create namespace check >/dev/null
kube label namespace check pod-security.kubernetes.io/{enforce,warn}=restricted >/dev/null
kube create serviceaccount default >/dev/null # No controller is there to make it.
dry_run() { kube create --dry-run=server --validate=strict --warnings-as-errors "$@"; }

step "the server accepts the pod, under the restricted Pod Security Standard"
dry_run -f "$manifest"

step "and would have refused a wrong one"
for edit in '/restartPolicy: Always/d' '/runAsNonRoot/d' 's/readinessProbe/readyProbe/' \
  's/name: store, mountPath/name: other, mountPath/'; do
  if sed "$edit" "$manifest" | dry_run -f - >/dev/null 2>&1; then die "accepted after $edit"; fi
done

step "the program starts with the pod's variables and ConfigMap, and answers its probes"
pod_field() { sed '/^---/,$d' "$manifest" | dry_run -f - -o jsonpath="$1"; }
variables=$(pod_field '{range .spec.initContainers[*].env[*]}{.name}={.value} {end}')
probes=$(pod_field '{.spec.initContainers[*]..httpGet.path}')
[[ $variables && $probes ]] || die "the sidecar has no variables or no probes"
mkdir queues
dry_run -f "$manifest" -o jsonpath='{.data.queues\.yaml}' >queues/queues.yaml
# shellcheck disable=SC2086 # Each variable is one word. The flags replace its paths and ports.
start sluice env $variables \
  "$program" serve --data data --socket socket --apply queues --http 127.0.0.1:0 \
  --metrics "127.0.0.1:$metrics_port"
await sluice "$program" --server unix:socket status
for path in $probes; do
  shows ok curl -fsS "http://127.0.0.1:$metrics_port$path"
done
shows admitted "$program" --server unix:socket submit first --queue batch --request cpu=1
grep -q -- --trust-loopback sluice.log || die "the pod's other users would be refused"
if grep -q "unknown variable" sluice.log; then die "$(cat sluice.log)"; fi

step "the server accepts the StatefulSet, and the program starts with its variables"
dry_run -f "$root/deploy/statefulset.yaml"
variables=$(sed '/^---/,$d' "$root/deploy/statefulset.yaml" | dry_run -f - -o jsonpath='
  {range .spec.template.spec.containers[*].env[*]}{.name}={.value} {end}')
mkdir -p node/{etcd,tls,access}
openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=node -addext subjectAltName=IP:127.0.0.1 \
  -keyout node/tls/tls.key -out node/tls/tls.crt 2>/dev/null
cp node/tls/tls.crt node/tls/ca.crt
cp node/tls/* node/etcd
echo "identities: [{name: checker, token: $token, role: admin}]" >node/access/access.yaml
chmod 0440 node/*/*
start node-etcd etcd --data-dir node/etcd-data --listen-client-urls "$own_etcd" \
  --advertise-client-urls "$own_etcd" --listen-peer-urls http://127.0.0.1:0 --client-cert-auth \
  --trusted-ca-file node/etcd/ca.crt --cert-file node/etcd/tls.crt --key-file node/etcd/tls.key
# shellcheck disable=SC2086 # As above.
start node env ${variables//\/etc\/sluice/node} \
  "$program" serve --data node/data --socket node/socket --etcd "$own_etcd" \
  --listen "127.0.0.1:$node_port" --advertise "127.0.0.1:$node_port" --http 127.0.0.1:0 \
  --metrics 127.0.0.1:0
await node "$program" --server unix:node/socket status
shows leader "$program" --server unix:node/socket status
if grep -q "unknown variable" node.log; then die "$(cat node.log)"; fi

step passed
