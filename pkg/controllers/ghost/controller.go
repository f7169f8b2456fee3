// Package ghost repairs a race in core v1.14.1. Its provisioner enters a new claim in the cluster state after
// creating it. If a fast capacity error has deleted the claim by then, the entry stays, never gets a provider ID,
// and stops all provisioning until a restart. Core v1.14.3 has the fix, and makes this package needless.
package ghost

import (
	"context"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"
	"sigs.k8s.io/karpenter/pkg/controllers/state"
)

// The late entry is usually milliseconds behind the deletion, but a starved process can take much longer.
var delays = []time.Duration{2 * time.Second, 15 * time.Second, 2 * time.Minute}

// check is one look at a deleted claim. The delay keeps the queue from merging the looks.
type check struct {
	claim string
	delay time.Duration
}

// Controller removes deleted claims from the core's cluster state.
type Controller struct {
	client  client.Client
	cluster *state.Cluster
}

// New returns a controller.
func New(c client.Client, cluster *state.Cluster) *Controller {
	return &Controller{client: c, cluster: cluster}
}

// Register adds the controller to the manager.
func (c *Controller) Register(_ context.Context, m manager.Manager) error {
	return builder.TypedControllerManagedBy[check](m).Named("nodeclaim.ghost").
		Watches(&karpv1.NodeClaim{}, handler.TypedFuncs[client.Object, check]{
			DeleteFunc: func(_ context.Context, e event.DeleteEvent, queue workqueue.TypedRateLimitingInterface[check]) {
				for _, delay := range delays {
					queue.AddAfter(check{e.Object.GetName(), delay}, delay)
				}
			},
		}).
		Complete(reconcile.TypedFunc[check](c.reconcile))
}

func (c *Controller) reconcile(ctx context.Context, look check) (reconcile.Result, error) {
	if !c.cluster.NodeClaimExists(look.claim) {
		return reconcile.Result{}, nil
	}
	err := c.client.Get(ctx, client.ObjectKey{Name: look.claim}, &karpv1.NodeClaim{})
	if !apierrors.IsNotFound(err) {
		return reconcile.Result{}, err
	}
	c.cluster.DeleteNodeClaim(look.claim)
	log.FromContext(ctx).Info("removed a deleted NodeClaim from the cluster state", "NodeClaim", look.claim)
	return reconcile.Result{}, nil
}
