package provision

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"
	"sigs.k8s.io/karpenter/pkg/controllers/provisioning"
	scheduler "sigs.k8s.io/karpenter/pkg/controllers/provisioning/scheduling"
	"sigs.k8s.io/karpenter/pkg/metrics"
	"sigs.k8s.io/karpenter/pkg/operator/options"

	"github.com/karpenter-tenon/tenon/internal/planner"
	"github.com/karpenter-tenon/tenon/internal/planner/steer"
)

const (
	// planFor is the core's own limit on a pass, after which it buys nodes for the pods that it has placed so far.
	planFor = time.Minute
	// announceFor is how long a pass waits for its claims to reach the cache, so as to give them their events.
	announceFor = 5 * time.Second
)

// provision is one pass: it plans for the pods that need a node, records the outcome, and creates the claims.
func (l *Loop) provision(ctx context.Context, isCheapest func(pool string) bool) error {
	kinds := steer.Kinds{}
	plan, err := l.plan(ctx, kinds)
	if err != nil {
		return err
	}
	if options.FromContext(ctx).FeatureGates.CapacityBuffer {
		l.recordBuffers(ctx, plan.Results)
	}
	for _, claim := range plan.NewNodeClaims {
		if isCheapest(claim.NodePoolName) {
			// The claims of one pool share a map.
			places := kinds.Places(withoutBuffers(claim.Pods)).String()
			claim.Annotations = lo.Assign(claim.Annotations, map[string]string{steer.AnnotationPlaces: places})
		}
	}
	names, err := l.Provisioner.CreateNodeClaims(ctx, plan.NewNodeClaims,
		provisioning.WithReason(metrics.ProvisionedReason), provisioning.RecordPodNomination)
	inTime, cancel := context.WithTimeout(ctx, announceFor)
	defer cancel()
	for i, claim := range plan.NewNodeClaims {
		if purchase, known := plan.Purchases[claim]; known && names[i] != "" && isCheapest(claim.NodePoolName) {
			l.announce(inTime, names[i], claim, purchase)
		}
	}
	return err
}

// plan returns an empty plan if there is nothing to do.
func (l *Loop) plan(ctx context.Context, kinds steer.Kinds) (*planner.Plan, error) {
	controller := map[string]string{scheduler.ControllerLabel: l.Provisioner.Name()}
	defer metrics.Measure(scheduler.DurationSeconds, controller)()

	// Nodes are read before pods. A pod that is bound in between then counts on neither side, and not on both.
	nodes := l.Cluster.DeepCopyNodes()
	pending, err := l.pendingPods(ctx)
	if err != nil {
		return nil, err
	}
	draining, err := nodes.Deleting().CurrentlyReschedulablePods(ctx, l.Client, l.Clock, l.Recorder)
	if err != nil {
		return nil, fmt.Errorf("listing the pods of nodes that are going away: %w", err)
	}
	pods := slices.Concat(pending, draining)
	if len(pods) == 0 {
		return &planner.Plan{}, nil
	}

	destinations, err := l.destinationsFor(ctx, kinds.Places(withoutBuffers(pods)))
	if err != nil {
		return nil, err
	}
	pods = steer.WithoutLanded(pods, destinations)
	steer.Assign(destinations, withoutBuffers(pods), kinds, l.Clock.Now())
	request := planner.Request{
		Pods: pods, Nodes: nodes.Active(), Promised: map[types.UID]string{}, Deleting: sets.New[types.UID](),
	}
	for _, pod := range draining {
		request.Deleting.Insert(pod.UID)
	}
	onTheirWay := 0
	for _, d := range destinations {
		for _, pod := range d.Assigned {
			request.Promised[pod.UID] = d.Claim.Name
		}
		if !d.Registered() {
			onTheirWay += len(d.Assigned)
		}
	}
	request.Pods = deferringToMoves(request, nodes.Deleting())
	for _, pod := range pending {
		if steer.IsSteered(pod) {
			pod.Status.NominatedNodeName = ""
		}
	}
	if onTheirWay == len(request.Pods) {
		l.recordWaiting(ctx, destinations)
		return &planner.Plan{}, nil
	}

	inTime, cancel := context.WithTimeout(ctx, planFor)
	defer cancel()
	plan, err := l.Plan(inTime, request)
	switch {
	case errors.Is(err, provisioning.ErrNodePoolsNotFound):
		log.FromContext(ctx).Info("no dynamic nodepools found")
		failures := lo.SliceToMap(withoutBuffers(pods), func(pod *corev1.Pod) (*corev1.Pod, error) { return pod, err })
		l.Cluster.MarkPodSchedulingDecisions(ctx, failures, nil, nil)
		return &planner.Plan{}, nil
	case err != nil && (plan == nil || !errors.Is(err, context.DeadlineExceeded)):
		return nil, fmt.Errorf("planning: %w", err)
	}
	if l.patience.holdsBack(plan.NewNodeClaims, destinations, kinds, l.Clock.Now()) {
		plan.NewNodeClaims = nil
		l.Trigger("displaced pods")
	}
	l.record(ctx, plan)
	l.updatePlaces(ctx, destinations, plan.ExistingNodes, kinds)
	return plan, nil
}

// pendingPods returns copies of the core's pending pods, and of the steered ones, which the core leaves out.
func (l *Loop) pendingPods(ctx context.Context) ([]*corev1.Pod, error) {
	// Listing these first loses none whose nomination is cleared in between. One that is nominated in between is
	// missed, and keeps its place.
	var unbound corev1.PodList
	err := l.Client.List(ctx, &unbound, client.MatchingFields{"spec.nodeName": ""}, client.UnsafeDisableDeepCopy)
	if err != nil {
		return nil, fmt.Errorf("listing pods: %w", err)
	}
	pods, err := l.Provisioner.GetPendingPods(ctx)
	if err != nil {
		return nil, err
	}
	for i := range unbound.Items {
		if pod := &unbound.Items[i]; steer.IsSteered(pod) && steer.NeedsNode(pod) {
			pods = append(pods, pod.DeepCopy())
		}
	}
	return lo.UniqBy(pods, func(pod *corev1.Pod) types.UID { return pod.UID }), nil
}

// destinationsFor returns the claims that earlier passes made places on. An older node's places still count if they
// are wanted, since a drain can take hours.
func (l *Loop) destinationsFor(ctx context.Context, wanted steer.Places) ([]*steer.Destination, error) {
	now := l.Clock.Now()
	return steer.ListDestinations(ctx, l.Client, func(d *steer.Destination) bool {
		return d.IsNew(now) || d.Places.Overlap(wanted)
	})
}

// updatePlaces records the pods that a plan adds to new nodes, and those that no longer fit there.
func (l *Loop) updatePlaces(
	ctx context.Context, destinations []*steer.Destination, nodes []*scheduler.ExistingNode, kinds steer.Kinds,
) {
	planned := map[string][]*corev1.Pod{}
	for _, node := range nodes {
		if node.NodeClaim != nil {
			planned[node.NodeClaim.Name] = withoutBuffers(node.Pods)
		}
	}
	for _, d := range destinations {
		before, now := kinds.Places(d.Assigned), kinds.Places(planned[d.Claim.Name])
		if !d.IsNew(l.Clock.Now()) || maps.Equal(before, now) {
			continue
		}
		// The other kinds keep their free places, for pods that are about to be created.
		bound, places := kinds.Places(steer.Staying(d.Bound)), maps.Clone(d.Places)
		for kind := range lo.Assign(now, before) {
			if now[kind] != before[kind] {
				places[kind] = bound[kind] + now[kind]
			}
		}
		claim := d.Claim.DeepCopy()
		claim.Annotations[steer.AnnotationPlaces] = places.String()
		if err := l.Client.Patch(ctx, claim, client.MergeFrom(d.Claim)); client.IgnoreNotFound(err) != nil {
			log.FromContext(ctx).Error(err, "could not record which pods a node is for", "NodeClaim", claim.Name)
		}
	}
}

// withoutBuffers leaves out the pods that stand for capacity buffers, which exist only in memory.
func withoutBuffers(pods []*corev1.Pod) []*corev1.Pod {
	return slices.DeleteFunc(slices.Clone(pods), provisioning.IsVirtualPod)
}

func poolOf(claim *karpv1.NodeClaim) string { return claim.Labels[karpv1.NodePoolLabelKey] }
