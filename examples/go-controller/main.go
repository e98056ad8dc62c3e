// A job owner on client-go. It "runs" each admitted Workload for the time in its annotation
// example.com/run-for and then finishes it, and it gives back the quota of one that is evicted.
// Several copies may run: they elect one through a Lease.
//
//	sluice kubeconfig > config && go-controller -kubeconfig config -id first
package main

import (
	"context"
	"encoding/json"
	"flag"
	"log"
	"os/signal"
	"syscall"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/dynamic/dynamicinformer"
	coordination "k8s.io/client-go/kubernetes/typed/coordination/v1"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/client-go/tools/leaderelection"
	"k8s.io/client-go/tools/leaderelection/resourcelock"
	"k8s.io/client-go/util/workqueue"
)

var workloads = schema.GroupVersionResource{Group: "kueue.x-k8s.io", Version: "v1beta2", Resource: "workloads"}

// The part of a Workload that this controller reads and writes.
type workload struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata"`
	Status            struct {
		Conditions []metav1.Condition `json:"conditions"`
	} `json:"status"`
}

type controller struct {
	client dynamic.NamespaceableResourceInterface
	cache  cache.Store
	queue  workqueue.RateLimitingInterface
}

func (c *controller) reconcile(ctx context.Context, key string) error {
	cached, exists, err := c.cache.GetByKey(key)
	if !exists {
		return err
	}
	var w workload
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(cached.(*unstructured.Unstructured).Object, &w); err != nil {
		return err
	}
	is := func(condition string) bool { return meta.IsStatusConditionTrue(w.Status.Conditions, condition) }

	switch {
	case is("Finished"):
	case is("Evicted") && is("QuotaReserved"):
		// The manager kueue-admission owns status.admission, so leaving that out removes it.
		return c.apply(ctx, w, "kueue-admission", "released",
			*meta.FindStatusCondition(w.Status.Conditions, "Evicted"),
			condition("QuotaReserved", metav1.ConditionFalse, "Pending"),
			condition("Admitted", metav1.ConditionFalse, "NoReservation"))
	case is("Admitted"):
		runFor, _ := time.ParseDuration(w.Annotations["example.com/run-for"])
		admittedAt := meta.FindStatusCondition(w.Status.Conditions, "Admitted").LastTransitionTime
		if left := time.Until(admittedAt.Add(runFor)); left > 0 {
			c.queue.AddAfter(key, left)
			return nil
		}
		return c.apply(ctx, w, "go-controller", "finished", condition("Finished", metav1.ConditionTrue, "Succeeded"))
	}
	return nil
}

func condition(kind string, status metav1.ConditionStatus, reason string) metav1.Condition {
	return metav1.Condition{Type: kind, Status: status, Reason: reason, LastTransitionTime: metav1.Now()}
}

// Applies the conditions as all that the manager has to say, unless the workload has changed.
func (c *controller) apply(ctx context.Context, w workload, manager, outcome string, conditions ...metav1.Condition) error {
	w.Status.Conditions = conditions
	body, err := json.Marshal(w)
	if err != nil {
		return err
	}
	force := true
	options := metav1.PatchOptions{FieldManager: manager, Force: &force}
	if _, err := c.client.Namespace(w.Namespace).Patch(ctx, w.Name, types.ApplyPatchType, body, options, "status"); err != nil {
		return err
	}
	log.Printf("%s %s/%s", outcome, w.Namespace, w.Name)
	return nil
}

func lead(ctx context.Context, client dynamic.Interface) {
	informer := dynamicinformer.NewDynamicSharedInformerFactory(client, 0).ForResource(workloads).Informer()
	c := controller{
		client: client.Resource(workloads),
		cache:  informer.GetStore(),
		queue:  workqueue.NewRateLimitingQueue(workqueue.DefaultControllerRateLimiter()),
	}
	enqueue := func(object interface{}) {
		if key, err := cache.MetaNamespaceKeyFunc(object); err == nil {
			c.queue.Add(key)
		}
	}
	informer.AddEventHandler(cache.ResourceEventHandlerFuncs{
		AddFunc:    enqueue,
		UpdateFunc: func(_, object interface{}) { enqueue(object) },
	})
	go informer.Run(ctx.Done())
	if !cache.WaitForCacheSync(ctx.Done(), informer.HasSynced) {
		return
	}
	log.Print("leading")

	for ctx.Err() == nil {
		key, _ := c.queue.Get()
		if err := c.reconcile(ctx, key.(string)); err != nil {
			log.Printf("will retry %s: %v", key, err)
			c.queue.AddRateLimited(key)
		} else {
			c.queue.Forget(key)
		}
		c.queue.Done(key)
	}
}

func main() {
	kubeconfig := flag.String("kubeconfig", "", "a file with the output of `sluice kubeconfig`")
	id := flag.String("id", "", "this copy's name in the election")
	flag.Parse()
	if *kubeconfig == "" || *id == "" {
		log.Fatal("-kubeconfig and -id are required")
	}
	config, err := clientcmd.BuildConfigFromFlags("", *kubeconfig)
	if err != nil {
		log.Fatal(err)
	}
	config.QPS = -1 // client-go would otherwise hold itself to five requests a second.

	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGINT, syscall.SIGTERM)
	defer stop()
	leaderelection.RunOrDie(ctx, leaderelection.LeaderElectionConfig{
		Lock: &resourcelock.LeaseLock{
			LeaseMeta:  metav1.ObjectMeta{Namespace: "default", Name: "go-controller"},
			Client:     coordination.NewForConfigOrDie(config),
			LockConfig: resourcelock.ResourceLockConfig{Identity: *id},
		},
		LeaseDuration:   60 * time.Second,
		RenewDeadline:   45 * time.Second, // The longest restart of the server that it rides out.
		RetryPeriod:     time.Second,
		ReleaseOnCancel: true,
		Callbacks: leaderelection.LeaderCallbacks{
			OnStartedLeading: func(ctx context.Context) { lead(ctx, dynamic.NewForConfigOrDie(config)) },
			OnStoppedLeading: func() { log.Print("stopped") },
			OnNewLeader:      func(leader string) { log.Printf("the leader is %s", leader) },
		},
	})
}
