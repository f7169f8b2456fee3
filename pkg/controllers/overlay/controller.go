// Package overlay runs the core's NodeOverlay evaluation, with one trigger more than the core gives it.
//
// The core files each overlaid price under its offering's labels, and looks again only when a spec changes or six
// hours have passed. A class's zones and reservations are in its status, so a new one would go without overlays.
package overlay

import (
	"context"
	"slices"

	"github.com/awslabs/operatorpkg/reasonable"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"
	"sigs.k8s.io/karpenter/pkg/apis/v1alpha1"
	"sigs.k8s.io/karpenter/pkg/controllers/nodeoverlay"

	v1 "github.com/karpenter-tenon/tenon/pkg/apis/v1"
)

// Controller is registered in place of the core's. Beside it, the two would overwrite each other's results.
type Controller struct {
	core *nodeoverlay.Controller
}

// New wraps the core's controller.
func New(core *nodeoverlay.Controller) *Controller { return &Controller{core: core} }

// Register adds the controller to the manager.
func (c *Controller) Register(_ context.Context, m manager.Manager) error {
	// Every evaluation covers everything, so all events share one key.
	evaluate := handler.EnqueueRequestsFromMapFunc(func(context.Context, client.Object) []reconcile.Request {
		return []reconcile.Request{{}}
	})
	edited := predicate.GenerationChangedPredicate{}
	moved := predicate.Funcs{UpdateFunc: func(e event.UpdateEvent) bool {
		return !slices.Equal(places(e.ObjectOld.(*v1.EC2NodeClass)), places(e.ObjectNew.(*v1.EC2NodeClass)))
	}}
	return builder.ControllerManagedBy(m).Named(c.core.Name()).
		Watches(&v1alpha1.NodeOverlay{}, evaluate, builder.WithPredicates(edited)).
		Watches(&karpv1.NodePool{}, evaluate, builder.WithPredicates(edited)).
		Watches(&v1.EC2NodeClass{}, evaluate, builder.WithPredicates(predicate.Or[client.Object](edited, moved))).
		WithOptions(controller.Options{RateLimiter: reasonable.RateLimiter()}).
		Complete(c.core)
}

// places lists what a class's status adds to the labels of its offerings.
func places(class *v1.EC2NodeClass) []string {
	all := sets.New[string]()
	for _, subnet := range class.Status.Subnets {
		all.Insert(subnet.Zone)
	}
	for _, reservation := range class.Status.CapacityReservations {
		all.Insert(reservation.ID)
	}
	return sets.List(all)
}
