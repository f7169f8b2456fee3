package fastforward

import (
	"slices"
	"time"

	"github.com/samber/lo"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"
	"sigs.k8s.io/karpenter/pkg/controllers/disruption"
	claimdisruption "sigs.k8s.io/karpenter/pkg/controllers/nodeclaim/disruption"
	"sigs.k8s.io/karpenter/pkg/controllers/nodeclaim/podevents"
	"sigs.k8s.io/karpenter/pkg/controllers/provisioning"
	"sigs.k8s.io/karpenter/pkg/controllers/state"
	"sigs.k8s.io/karpenter/pkg/controllers/state/informer"
	"sigs.k8s.io/karpenter/pkg/events"
	"sigs.k8s.io/karpenter/pkg/state/cost"

	"github.com/karpenter-tenon/tenon/internal/gate"
	"github.com/karpenter-tenon/tenon/internal/lean"
	"github.com/karpenter-tenon/tenon/internal/packing"
	"github.com/karpenter-tenon/tenon/internal/planner"
	"github.com/karpenter-tenon/tenon/internal/planner/move"
	"github.com/karpenter-tenon/tenon/internal/planner/provision"
	"github.com/karpenter-tenon/tenon/internal/planner/steer"
)

const (
	// provisionEvery is how often the core's triggers start a pass while a pod needs a node.
	provisionEvery = 10 * time.Second
	// To save CPU, the disruption controller runs only every idleEvery once nothing has changed for idleAfter.
	idleAfter, idleEvery = 40 * time.Second, time.Minute
)

// controllers are the real ones, put together as in internal/operator/process, and called in turn.
type controllers struct {
	*Cluster
	pods, nodes, claims reconcile.Reconciler
	podEvents           *podevents.Controller
	conditions          *claimdisruption.Controller
	loop                *provision.Loop
	steerer             *steer.Steerer
	usher               *steer.Usher
	queue               *disruption.Queue
	disruption          *disruption.Controller
	tracker             *move.Tracker

	lastWrite, nextPass, nextRound time.Time
}

func newControllers(c *Cluster) *controllers {
	kube, clk, told := c.store, c.store.clock, recorder{c}
	cloud := c.newProvider()
	known, costs := state.NewCluster(clk, kube, cloud), cost.NewClusterCost(c.ctx, cloud, kube)
	p := &planner.Planner{
		Client: kube, Cluster: known, Provider: cloud, Recorder: told, Clock: clk,
		Policy: packing.Policies(kube, c.world.Account.Views),
	}
	p.Provisioner = provisioning.NewProvisioner(
		kube, told, provision.HidingLargeTypes(cloud, p.Policy), known, clk, nil, nil)
	queue := disruption.NewQueue(kube, told, known, clk, p.Provisioner)
	tracker := move.NewTracker(p, queue, costs, kube, "")
	methods := disruption.NewMethods(c.ctx, clk, known, kube, p.Provisioner, cloud, told, queue)
	methods = provision.KeepingNodesSmall(lean.Resting(methods, p))
	// Nothing drifts, and each method costs a copy of the cluster.
	methods = lo.Reject(methods, func(m disruption.Method, _ int) bool {
		return m.Reason() == karpv1.DisruptionReasonDrifted
	})
	return &controllers{
		Cluster: c, queue: queue, tracker: tracker, loop: provision.New(p),
		pods: informer.NewPodController(kube, known), nodes: informer.NewNodeController(kube, known),
		claims:     informer.NewNodeClaimController(kube, cloud, known, costs),
		podEvents:  podevents.NewController(clk, kube, cloud),
		conditions: claimdisruption.NewController(clk, kube, cloud),
		steerer:    steer.New(kube, told, clk), usher: steer.NewUsher(kube, clk),
		disruption: disruption.NewController(c.ctx, clk, kube, p.Provisioner, cloud, told, known, queue, costs,
			disruption.WithMethods(move.AfterConsolidation(methods, tracker)...)),
	}
}

// inform tells the core of all that has been written, and of what it writes in turn.
func (c *controllers) inform() {
	for changed := c.store.takeChanges(); len(changed) > 0; changed = c.store.takeChanges() {
		for _, o := range changed {
			request := reconcile.Request{NamespacedName: client.ObjectKeyFromObject(o)}
			switch o := o.(type) {
			case *corev1.Pod:
				c.must(errorOf(c.pods.Reconcile(c.ctx, request)))
				c.must(errorOf(c.podEvents.Reconcile(c.ctx, o)))
			case *corev1.Node:
				c.must(errorOf(c.nodes.Reconcile(c.ctx, request)))
			case *karpv1.NodeClaim:
				c.must(errorOf(c.claims.Reconcile(c.ctx, request)))
			case *coordinationv1.Lease:
				continue
			}
			c.lastWrite, c.nextRound = c.now, lo.Earliest(c.nextRound, c.now.Add(2*tick))
		}
	}
}

func errorOf[T any](_ T, err error) error { return err }

// followMoves runs the tracker and the core's queue, with a webhook that says that it runs.
func (c *controllers) followMoves() {
	lease := c.lease().DeepCopy()
	metav1.SetMetaDataAnnotation(&lease.ObjectMeta, gate.AnnotationWebhookSeen, c.now.Format(time.RFC3339))
	c.store.put(lease)
	c.must(c.tracker.Run(c.ctx))
	for _, command := range c.queue.GetCommands() {
		// The real queue hears of a command only while this claim exists.
		if claim := command.Candidates[0].NodeClaim; lo.HasKey(c.prices, claim.Name) {
			c.must(errorOf(c.queue.Reconcile(c.ctx, claim)))
		}
	}
}

func (c *Cluster) lease() *coordinationv1.Lease { return all[*coordinationv1.Lease](c.store)[0] }

// placePods lets steering nominate the pending pods, and then the scheduler bind them.
func (c *controllers) placePods() {
	if c.Pending() == 0 {
		return
	}
	c.must(errorOf(c.steerer.Reconcile(c.ctx)))
	for gated := true; gated; gated = slices.ContainsFunc(c.pendingPods(), gate.Has) {
		before := lo.KeyBy(c.pendingPods(), (*corev1.Pod).GetUID)
		c.must(errorOf(c.usher.Reconcile(c.ctx)))
		c.Unsteered += lo.CountBy(c.pendingPods(), func(pod *corev1.Pod) bool {
			return gate.Has(before[pod.UID]) && !gate.Has(pod) && pod.Status.NominatedNodeName == ""
		})
		c.schedule()
	}
}

func (c *controllers) provision() {
	draining := c.now.Sub(c.lastEviction) < c.ReplaceAfter
	needed := slices.ContainsFunc(c.pendingPods(), steer.NeedsNode) || !c.queue.IsEmpty() || draining
	if needed && !c.now.Before(c.nextPass) {
		c.inform()
		c.nextPass = c.now.Add(provisionEvery)
		c.loop.Trigger("")
		c.must(errorOf(c.loop.Reconcile(c.ctx)))
	}
}

// disrupt runs a round of the disruption controller, if one is due. Time passes in it.
func (c *controllers) disrupt() {
	if c.now.Before(c.nextRound) {
		return
	}
	for _, claim := range all[*karpv1.NodeClaim](c.store) {
		c.must(errorOf(c.conditions.Reconcile(c.ctx, claim.DeepCopy())))
	}
	c.inform()
	result, err := c.disruption.Reconcile(c.ctx)
	c.must(err)
	c.launchClaims()
	c.inform()
	c.nextRound = c.now.Add(lo.Ternary(c.now.Sub(c.lastWrite) < idleAfter, result.RequeueAfter, idleEvery))
}

// recorder counts the moves by their events.
type recorder struct{ *Cluster }

func (r recorder) Publish(all ...events.Event) {
	for _, event := range all {
		switch event.Reason {
		case "Repacking":
			r.Moves++
			r.trace("move: %s", event.Message)
		case "RepackFellShort", "RepackAbandoned":
			r.Misses++
			r.trace("miss: %s", event.Message)
		}
	}
}
