package fastforward

import (
	"cmp"
	"slices"
	"time"

	"github.com/awslabs/operatorpkg/status"
	"github.com/samber/lo"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"
	"sigs.k8s.io/karpenter/pkg/controllers/nodeclaim/lifecycle"
	"sigs.k8s.io/karpenter/pkg/utils/daemonset"

	"github.com/karpenter-tenon/tenon/internal/planner/move"
	"github.com/karpenter-tenon/tenon/pkg/model/launch"
	"github.com/karpenter-tenon/tenon/pkg/providers/instance"
	"github.com/karpenter-tenon/tenon/pkg/providers/launcher"
)

// A node is paid for from its launch, takes pods after bootTime, and is paid for until drainTime after its deletion.
const bootTime, drainTime = 45 * time.Second, 30 * time.Second

// launchClaims gives each new claim the first choice of its real launch plan.
func (c *Cluster) launchClaims() {
	for _, claim := range all[*karpv1.NodeClaim](c.store) {
		if claim.Status.ProviderID != "" {
			continue
		}
		class := c.world.Classes[claim.Spec.NodeClassRef.Name]
		plan, err := c.world.Assembly.Launcher.Plan(c.ctx, claim, class)
		c.must(err)
		choices := lo.FlatMap(plan.Groups, func(g launch.Group, _ int) []launch.Override { return g.Overrides })
		// EC2 would take any of the zones that tie.
		inZone := lo.CountValuesBy(all[*karpv1.NodeClaim](c.store), func(other *karpv1.NodeClaim) string {
			return other.Labels[corev1.LabelTopologyZone]
		})
		choice := slices.MinFunc(choices, func(a, b launch.Override) int {
			return cmp.Or(plan.Compare(a, b), inZone[a.Zone]-inZone[b.Zone])
		})
		created, err := c.world.Assembly.CloudProvider.Describe(claim, class, launcher.Launched{
			Class: launch.StampOf(class),
			Instance: instance.Instance{
				ID: "i-" + claim.Name, Type: choice.Type.Name, Market: plan.Market, Zone: choice.Zone,
			},
		})
		c.must(err)
		claim = lifecycle.PopulateNodeClaimDetails(claim.DeepCopy(), created)
		claim.StatusConditions(status.WithClock(c.store.clock)).SetTrue(karpv1.ConditionTypeLaunched)
		c.store.put(claim)
		c.prices[claim.Name], c.lastChange = choice.Price, c.now
		c.trace("launch %s, %s at $%.3f", claim.Name, choice.Type.Name, choice.Price)
	}
}

// advanceClaims lets nodes join, drain and end.
func (c *Cluster) advanceClaims() {
	for _, claim := range all[*karpv1.NodeClaim](c.store) {
		switch deleted := claim.DeletionTimestamp; {
		case deleted != nil:
			if c.drain(claim) && c.now.Sub(deleted.Time) >= drainTime {
				c.terminate(claim)
			}
		case claim.Status.NodeName == "" && c.now.Sub(claim.CreationTimestamp.Time) >= bootTime:
			c.join(claim.DeepCopy())
		}
	}
}

func (c *Cluster) join(claim *karpv1.NodeClaim) {
	claim.Status.NodeName = claim.Name
	claim.Spec.Requirements = nil // nothing reads them from here on, but each simulation would copy them
	conditions := claim.StatusConditions(status.WithClock(c.store.clock))
	conditions.SetTrue(karpv1.ConditionTypeRegistered)
	conditions.SetTrue(karpv1.ConditionTypeInitialized)
	c.store.put(claim)
	node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: claim.Name}}
	node.Labels = lo.Assign(withoutDetails(claim.Labels), map[string]string{
		karpv1.NodeRegisteredLabelKey: "true", karpv1.NodeInitializedLabelKey: "true", corev1.LabelHostname: node.Name,
	})
	node.Spec.ProviderID, node.Spec.Taints = claim.Status.ProviderID, claim.Spec.Taints
	node.Status.Capacity, node.Status.Allocatable = claim.Status.Capacity, claim.Status.Allocatable
	node.Status.Conditions = []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}}
	c.store.put(node)

	for _, set := range all[*appsv1.DaemonSet](c.store) {
		if pod := daemonset.PodForDaemonSet(set.DeepCopy()); suits(node, pod) {
			pod.Name, pod.Namespace = set.Name+"-"+node.Name, set.Namespace
			pod.OwnerReferences = []metav1.OwnerReference{{APIVersion: "apps/v1", Kind: "DaemonSet", Name: set.Name}}
			pod.Spec.NodeName, pod.Status.Phase = node.Name, corev1.PodRunning
			c.store.put(pod)
		}
	}
}

// drain evicts a node's pods, and reports whether none is left.
func (c *Cluster) drain(claim *karpv1.NodeClaim) (empty bool) {
	before, empty := c.Evictions, true
	for _, w := range c.Workloads {
		for _, r := range w.replicas {
			switch {
			case r.node != claim.Name:
			case c.ReplaceAfter > 0 && c.lastEviction.Equal(c.now):
				empty = false
			default:
				c.store.remove(r.pod)
				c.lastEviction = c.now
				c.Evictions++
				c.ByMoves += lo.Ternary(move.Replaces(claim), 1, 0)
				c.Repeated += lo.Ternary(r.evicted, 1, 0)
				*r = replica{evicted: true, due: c.now.Add(c.ReplaceAfter)}
			}
		}
	}
	if c.Evictions > before {
		c.trace("drain %s at $%.3f, of %d pods", claim.Name, c.prices[claim.Name], c.Evictions-before)
	}
	return empty
}

func (c *Cluster) terminate(claim *karpv1.NodeClaim) {
	for _, daemon := range all[*corev1.Pod](c.store) {
		if daemon.Spec.NodeName == claim.Name {
			c.store.remove(daemon)
		}
	}
	c.store.remove(&corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: claim.Name}})
	c.store.remove(claim)
	delete(c.prices, claim.Name)
	c.lastChange = c.now
}
