// Package account stands in for the controller's providers. It answers from the built-in catalog or from a real AWS
// account, which it cannot change.
package account

import (
	"context"
	"fmt"

	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"
	coreoptions "sigs.k8s.io/karpenter/pkg/operator/options"

	v1 "github.com/karpenter-tenon/tenon/pkg/apis/v1"
	"github.com/karpenter-tenon/tenon/pkg/awsclient"
	"github.com/karpenter-tenon/tenon/pkg/model/family"
	"github.com/karpenter-tenon/tenon/pkg/model/launch"
	"github.com/karpenter-tenon/tenon/pkg/model/node"
	"github.com/karpenter-tenon/tenon/pkg/model/offering"
	"github.com/karpenter-tenon/tenon/pkg/model/price"
	"github.com/karpenter-tenon/tenon/pkg/providers/instance"
	"github.com/karpenter-tenon/tenon/pkg/providers/reservation"
	"github.com/karpenter-tenon/tenon/pkg/providers/subnet"
	"github.com/karpenter-tenon/tenon/pkg/providers/view"
)

// Account is what the controller would know of AWS.
type Account struct {
	Region  string
	Cluster family.Cluster
	Core    coreoptions.Options
	Catalog *node.Catalog
	Views   *view.Provider
	// Notes say what was assumed, or could not be read.
	Notes []string

	// These are nil offline.
	AWS          *awsclient.Clients
	Instances    *instance.Provider
	Subnets      *subnet.Provider
	Reservations *reservation.Provider

	prices  *price.Table
	resolve func(context.Context, client.Client, *v1.EC2NodeClass) error
}

// Resolve gives a class the annotations and status that the controller would. Kube must be a copy of the cluster.
func (a *Account) Resolve(ctx context.Context, kube client.Client, name string) (*v1.EC2NodeClass, error) {
	class, key := &v1.EC2NodeClass{}, client.ObjectKey{Name: name}
	if err := kube.Get(ctx, key, class); err != nil {
		return nil, err
	}
	if class.DeletionTimestamp.IsZero() {
		if err := a.resolve(ctx, kube, class); err != nil {
			return nil, fmt.Errorf("resolving EC2NodeClass %s: %w", name, err)
		}
	}
	class = &v1.EC2NodeClass{}
	return class, kube.Get(ctx, key, class)
}

// Request starts a launch request as the controller's launcher does.
func (a *Account) Request(claim *karpv1.NodeClaim, class *v1.EC2NodeClass, offerings *offering.View) launch.Request {
	return launch.Request{
		Claim: claim, Class: class, Cluster: a.Cluster, View: offerings,
		BestEffort:   a.Core.MinValuesPolicy == coreoptions.MinValuesPolicyBestEffort,
		Reservations: a.Core.FeatureGates.ReservedCapacity,
	}
}

// Rehearsals returns the plans that the controller would make dry runs of, for a class whose status is resolved.
func (a *Account) Rehearsals(class *v1.EC2NodeClass, pools []karpv1.NodePool) ([]*launch.Plan, error) {
	offerings, err := a.Views.ForDraft(class)
	if err != nil {
		return nil, err
	}
	return launch.Rehearsals(a.Request(nil, class, offerings), pools)
}

// Validate is the class controller's trial launch, without the calls to EC2: even a dry run needs a launch template.
func (a *Account) Validate(_ context.Context, class *v1.EC2NodeClass) error {
	_, err := a.Rehearsals(class, nil)
	return err
}

// Price quotes a running node from its labels, and reports false if its type is unknown. The class may be nil.
func (a *Account) Price(class *v1.EC2NodeClass, instanceType, zone string, market offering.Market) (price.Quote, bool) {
	machine := a.Catalog.Lookup(instanceType)
	if machine == nil {
		return price.Quote{}, false
	}
	if market != offering.Spot {
		market = offering.OnDemand // a reservation is billed at that rate
	}
	if class != nil {
		class = class.DeepCopy()
		class.Spec.PlacementGroupSelector, class.Status.CapacityReservations = nil, nil
		if offerings, err := a.Views.For(class); err == nil {
			for _, offer := range offerings.Lookup(instanceType).Offers {
				if offer.Market == market && offer.Zone.Name == zone {
					return price.Quote{Hourly: offer.Hourly, Estimated: offer.Estimated}, true
				}
			}
		}
	}
	if quote, ok := a.prices.Spot(machine, zone); ok && market == offering.Spot {
		return quote, true
	}
	return a.prices.OnDemand(machine), true
}

// addViews completes the sources. Shortages and interruptions are known to the running controller alone.
func (a *Account) addViews(settings Settings, sources view.Sources) {
	nothing := offering.NewBlocks()
	sources.Catalog = func() *node.Catalog { return a.Catalog }
	sources.Prices = func() *price.Table { return a.prices }
	sources.Blocks = func() *offering.Blocks { return nothing }
	a.Views = view.New(sources, node.Options{
		Region: a.Region, MemoryOverhead: settings.MemoryOverhead, ReservedENIs: settings.ReservedENIs,
	}, clock.RealClock{})
}
