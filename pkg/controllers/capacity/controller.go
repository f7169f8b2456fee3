// Package capacity learns from registered nodes how much memory an instance type really has, and records it on
// their EC2NodeClass, where it outlives both the nodes and the process.
package capacity

import (
	"context"
	"fmt"
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"

	v1 "github.com/karpenter-tenon/tenon/pkg/apis/v1"
	"github.com/karpenter-tenon/tenon/pkg/model/node"
)

// gather is how long news from nodes is collected for one write. It is shorter than the core's batch window, so that
// a pod that did not fit is scheduled again with what its node taught us.
const gather = 500 * time.Millisecond

// Controller keeps v1.AnnotationDiscoveredMemory.
type Controller struct {
	client client.Client
}

// New returns the controller.
func New(c client.Client) *Controller {
	return &Controller{client: c}
}

// Register adds the controller to a manager.
func (c *Controller) Register(_ context.Context, m manager.Manager) error {
	return builder.ControllerManagedBy(m).
		Named("nodeclass.capacity").
		For(&v1.EC2NodeClass{}).
		Watches(&corev1.Node{}, whenChanged(reportOf)).
		Watches(&karpv1.NodeClaim{}, whenChanged(launchOf)).
		Complete(c)
}

// Reconcile adds what a class's nodes report to its annotation, and drops what no longer applies.
func (c *Controller) Reconcile(ctx context.Context, req reconcile.Request) (reconcile.Result, error) {
	class := &v1.EC2NodeClass{}
	if err := c.client.Get(ctx, req.NamespacedName, class); err != nil {
		return reconcile.Result{}, client.IgnoreNotFound(err)
	}
	// A class without images is being mended, and may well come back to the ones it had.
	if !class.DeletionTimestamp.IsZero() || len(class.Status.AMIs) == 0 {
		return reconcile.Result{}, nil
	}
	discovered := node.ReadDiscovered(class)
	if err := c.observe(ctx, class.Name, &discovered); err != nil {
		return reconcile.Result{}, err
	}
	value := discovered.Encode()
	if value == class.Annotations[v1.AnnotationDiscoveredMemory] {
		return reconcile.Result{}, nil
	}

	patch := client.MergeFromWithOptions(class.DeepCopy(), client.MergeFromWithOptimisticLock{})
	if value == "" {
		delete(class.Annotations, v1.AnnotationDiscoveredMemory)
	} else {
		metav1.SetMetaDataAnnotation(&class.ObjectMeta, v1.AnnotationDiscoveredMemory, value)
	}
	// After a conflict, the newer class is on its way and brings another reconcile.
	if err := c.client.Patch(ctx, class, patch); client.IgnoreNotFound(err) != nil && !apierrors.IsConflict(err) {
		return reconcile.Result{}, fmt.Errorf("recording discovered memory: %w", err)
	}
	return reconcile.Result{}, nil
}

func (c *Controller) observe(ctx context.Context, class string, discovered *node.Discovered) error {
	var (
		claims  karpv1.NodeClaimList
		nodes   corev1.NodeList
		ofClass = client.MatchingLabels{v1.LabelNodeClass: class}
	)
	if err := c.client.List(ctx, &claims, ofClass, client.UnsafeDisableDeepCopy); err != nil {
		return fmt.Errorf("listing NodeClaims: %w", err)
	}
	if err := c.client.List(ctx, &nodes, ofClass, client.UnsafeDisableDeepCopy); err != nil {
		return fmt.Errorf("listing nodes: %w", err)
	}
	reports := make(map[string]report, len(nodes.Items))
	for i := range nodes.Items {
		r := reportOf(&nodes.Items[i])
		reports[r.providerID] = r
	}
	for i := range claims.Items {
		l := launchOf(&claims.Items[i])
		if r, ok := reports[l.providerID]; ok {
			discovered.Observe(node.Observation{
				ImageID: l.imageID, InstanceType: l.instanceType, ClassHash: l.classHash, NominalMiB: l.nominalMiB,
				Capacity: r.capacity, Allocatable: r.allocatable,
			})
		}
	}
	return nil
}

// report is what a node says of its memory. It is zero until the node is registered.
type report struct {
	providerID            string
	capacity, allocatable int64
}

func reportOf(n *corev1.Node) report {
	if n.Labels[karpv1.NodeRegisteredLabelKey] != "true" || n.Spec.ProviderID == "" {
		return report{}
	}
	r := report{providerID: n.Spec.ProviderID, capacity: n.Status.Capacity.Memory().Value(), allocatable: n.Status.Allocatable.Memory().Value()}
	// The core takes the huge pages that a NodeOverlay declares out of memory, so they must not count twice.
	for name, size := range n.Status.Capacity {
		if strings.HasPrefix(string(name), corev1.ResourceHugePagesPrefix) {
			r.allocatable += size.Value()
		}
	}
	return r
}

// launch is what a claim says of its instance. It is zero until the claim is launched.
type launch struct {
	providerID, imageID, instanceType, classHash string
	nominalMiB                                   int64
}

func launchOf(claim *karpv1.NodeClaim) launch {
	if claim.Status.ProviderID == "" {
		return launch{}
	}
	nominalMiB, _ := strconv.ParseInt(claim.Labels[v1.LabelInstanceMemory], 10, 32)
	return launch{
		providerID:   claim.Status.ProviderID,
		imageID:      claim.Status.ImageID,
		instanceType: claim.Labels[corev1.LabelInstanceTypeStable],
		classHash:    claim.Annotations[v1.AnnotationHash],
		nominalMiB:   nominalMiB,
	}
}

// whenChanged queues an object's class when the facts that are read from the object change, and not on a heartbeat.
func whenChanged[O client.Object, F comparable](facts func(O) F) handler.EventHandler {
	type queue = workqueue.TypedRateLimitingInterface[reconcile.Request]
	enqueue := func(q queue, before F, o client.Object) {
		if class := o.GetLabels()[v1.LabelNodeClass]; class != "" && facts(o.(O)) != before {
			q.AddAfter(reconcile.Request{NamespacedName: client.ObjectKey{Name: class}}, gather)
		}
	}
	return handler.Funcs{
		CreateFunc: func(_ context.Context, e event.CreateEvent, q queue) {
			var none F
			enqueue(q, none, e.Object)
		},
		UpdateFunc: func(_ context.Context, e event.UpdateEvent, q queue) {
			enqueue(q, facts(e.ObjectOld.(O)), e.ObjectNew)
		},
	}
}
