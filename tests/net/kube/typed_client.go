// A client that decodes into Kubernetes' own Go types, as one built on Kueue's does.
//
//	typed-client decode                   prints each line of its input that is no PodTemplateSpec
//	typed-client KUBECONFIG list          prints the workloads' names and the queues' quotas
//	typed-client KUBECONFIG watch NAME    watches the workloads until it has seen this one
//	typed-client KUBECONFIG label NAME    reads the workload, adds a label, and writes it back
package main

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"log"
	"os"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
)

type workload struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata"`
	Spec              struct {
		QueueName string `json:"queueName"`
		Priority  *int32 `json:"priority,omitempty"`
		PodSets   []struct {
			Name            string                 `json:"name"`
			Count           int32                  `json:"count"`
			Template        corev1.PodTemplateSpec `json:"template"`
			TopologyRequest *struct {
				PodIndexLabel      *string `json:"podIndexLabel,omitempty"`
				SubGroupIndexLabel *string `json:"subGroupIndexLabel,omitempty"`
				SubGroupCount      *int32  `json:"subGroupCount,omitempty"`
			} `json:"topologyRequest,omitempty"`
		} `json:"podSets"`
	} `json:"spec"`
}

type clusterQueue struct {
	Spec struct {
		ResourceGroups []struct {
			Flavors []struct {
				Resources []struct{ NominalQuota resource.Quantity }
			}
		}
	}
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func fetch(request *rest.Request, into interface{}) {
	body, err := request.DoRaw(context.Background())
	if err != nil {
		log.Fatalf("%v: %s", err, body)
	}
	check(json.Unmarshal(body, into))
}

func decodeLines() {
	lines := bufio.NewScanner(os.Stdin)
	for lines.Scan() {
		if err := json.Unmarshal(lines.Bytes(), &corev1.PodTemplateSpec{}); err != nil {
			fmt.Println(lines.Text(), err)
		}
	}
	check(lines.Err())
}

func list(client rest.Interface) {
	var workloads struct{ Items []workload }
	fetch(client.Get().Resource("workloads"), &workloads)
	for _, each := range workloads.Items {
		fmt.Println(each.Name)
	}
	var queues struct{ Items []clusterQueue }
	fetch(client.Get().Resource("clusterqueues"), &queues)
	for _, each := range queues.Items {
		fmt.Println(each.Spec.ResourceGroups[0].Flavors[0].Resources[0].NominalQuota.String())
	}
}

func watch(client rest.Interface, name string) {
	stream, err := client.Get().Resource("workloads").Param("watch", "true").Stream(context.Background())
	check(err)
	defer stream.Close()
	var event struct{ Object workload }
	for events := json.NewDecoder(stream); event.Object.Name != name; {
		check(events.Decode(&event))
	}
}

func label(client rest.Interface, name string) {
	var w workload
	fetch(client.Get().Namespace("default").Resource("workloads").Name(name), &w)
	w.Labels = map[string]string{"seen": "yes"}
	body, err := json.Marshal(w)
	check(err)
	fetch(client.Put().Namespace("default").Resource("workloads").Name(name).Body(body), &w)
}

func main() {
	if os.Args[1] == "decode" {
		decodeLines()
		return
	}
	config, err := clientcmd.BuildConfigFromFlags("", os.Args[1])
	check(err)
	config.APIPath = "/apis"
	config.GroupVersion = &schema.GroupVersion{Group: "kueue.x-k8s.io", Version: "v1beta2"}
	config.NegotiatedSerializer = scheme.Codecs.WithoutConversion()
	client, err := rest.RESTClientFor(config)
	check(err)
	switch os.Args[2] {
	case "list":
		list(client)
	case "watch":
		watch(client, os.Args[3])
	case "label":
		label(client, os.Args[3])
	}
}
