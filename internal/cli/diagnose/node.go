package diagnose

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/awslabs/operatorpkg/status"
	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"
	"sigs.k8s.io/karpenter/pkg/controllers/disruption"
	podutils "sigs.k8s.io/karpenter/pkg/utils/pod"

	"github.com/karpenter-tenon/tenon/internal/cli/kube"
	"github.com/karpenter-tenon/tenon/internal/cli/preview"
	"github.com/karpenter-tenon/tenon/internal/history"
	"github.com/karpenter-tenon/tenon/internal/planner/move"
	v1 "github.com/karpenter-tenon/tenon/pkg/apis/v1"
	"github.com/karpenter-tenon/tenon/pkg/model/notice"
	"github.com/karpenter-tenon/tenon/pkg/model/offering"
)

func condition(claim *karpv1.NodeClaim, name string) *status.Condition {
	return claim.StatusConditions(status.WithObservedOnly()).Get(name)
}

// stalled tells a step of a claim's start that has met trouble from one that has not been tried.
func stalled(c *status.Condition) bool {
	return c != nil && !c.IsTrue() && c.Reason != "AwaitingReconciliation"
}

// Notices returns what AWS has announced about a machine and not called off.
func Notices(m kube.Machine) []notice.Record {
	holder := m.Object()
	if m.Claim != nil {
		holder = m.Claim
	}
	return lo.Filter(notice.Read(holder.GetAnnotations()), func(r notice.Record, _ int) bool { return r.Active() })
}

// nodeCase is one node being explained.
type nodeCase struct {
	Subject
	kube.Machine
	*Report
	pool *karpv1.NodePool
}

// Node explains a node, named by its Node, its NodeClaim or its instance ID. It may have ended.
func (s Subject) Node(ctx context.Context, name string) (*Report, error) {
	machines := s.Snapshot.Machines()
	m, found := lo.Find(machines, func(m kube.Machine) bool {
		return m.Object().GetName() == name || m.Claim != nil && m.Claim.Name == name || m.InstanceID() == name
	})
	if !found {
		live := lo.Map(machines, func(m kube.Machine, _ int) string { return m.Object().GetName() })
		return s.pastNode(ctx, name, live)
	}
	labels := m.Object().GetLabels()
	c := nodeCase{Subject: s, Machine: m, Report: &Report{}, pool: s.Snapshot.Pool(labels[karpv1.NodePoolLabelKey])}
	if m.Claim == nil {
		c.addf(Info, "owner", "it has no NodeClaim, so Karpenter neither replaces nor consolidates it")
	} else if m.Claim.Status.ProviderID != "" {
		c.addf(Info, "instance", "%s %s, %s, NodeClaim %s", labels[karpv1.CapacityTypeLabelKey],
			labels[corev1.LabelInstanceTypeStable], m.Claim.Status.ProviderID, m.Claim.Name)
	}
	for _, record := range Notices(m) {
		c.addf(Warn, "notice", "%s", record)
	}
	c.addHealth()
	c.addRepack()
	state, err := c.examine(ctx)
	if err != nil {
		return nil, err
	}
	c.Summary = fmt.Sprintf("Node %s %s.", m.Object().GetName(), state)
	ended, _ := s.Cluster.History(ctx) // a courtesy, like the events
	c.addNamesakes(lo.Filter(ended, func(e history.Entry, _ int) bool {
		return e.Node == name && e.InstanceID != m.InstanceID()
	}))
	objects := []client.Object{m.Object()}
	if m.Node != nil && m.Claim != nil {
		objects = append(objects, m.Claim)
	}
	s.events(ctx, c.Report, objects...)
	return c.Report, nil
}

// addHealth names the conditions that call for a repair: Ready, and the monitoring agent's, such as KernelReady.
func (c nodeCase) addHealth() {
	if c.Machine.Node == nil || c.Claim != nil && !condition(c.Claim, karpv1.ConditionTypeInitialized).IsTrue() {
		return
	}
	for _, state := range c.Machine.Node.Status.Conditions {
		if strings.HasSuffix(string(state.Type), "Ready") && state.Status != corev1.ConditionTrue {
			c.addf(Warn, "unhealthy", "%s=%s since %s: %s", state.Type, state.Status,
				state.LastTransitionTime.UTC().Format(time.RFC3339), state.Reason)
		}
	}
}

// addRepack names the move that replaces the node, or that launched it.
func (c nodeCase) addRepack() {
	if c.Claim == nil {
		return
	}
	if record, found := move.RecordOf(c.Claim); found {
		c.addf(Info, "repack", "it %s a move that began at %s: %s",
			lo.Ternary(record.Leaves, "is replaced in", "was launched for"),
			record.Started.UTC().Format(time.RFC3339), record)
	}
}

func (c nodeCase) examine(ctx context.Context) (state string, err error) {
	switch {
	case c.Claim == nil:
		return "is not Karpenter's", nil
	case !v1.Refers(c.Claim.Spec.NodeClassRef):
		return "belongs to another provider, " + c.Claim.Spec.NodeClassRef.Group, nil
	case c.Claim.DeletionTimestamp != nil:
		return "is terminating", c.terminating(ctx)
	case condition(c.Claim, karpv1.ConditionTypeDisruptionReason).IsTrue():
		c.addf(Info, "disruption", "%s; it is drained once any replacement is ready",
			condition(c.Claim, karpv1.ConditionTypeDisruptionReason).Reason)
		return "is being replaced", nil
	case !condition(c.Claim, karpv1.ConditionTypeInitialized).IsTrue() || c.Machine.Node == nil:
		c.starting()
		return "is starting", nil
	case c.pool == nil:
		return "has no NodePool, so it is neither replaced nor consolidated", nil
	case condition(c.Claim, karpv1.ConditionTypeDrifted).IsTrue():
		return "has drifted", c.drifted(ctx)
	}
	c.addf(OK, "drift", "it matches its pool and class")
	return "is running", c.consolidation(ctx)
}

func (c nodeCase) starting() {
	for _, step := range []string{
		karpv1.ConditionTypeLaunched, karpv1.ConditionTypeRegistered, karpv1.ConditionTypeInitialized,
	} {
		switch reached := condition(c.Claim, step); {
		case reached.IsTrue():
			c.addf(OK, step, "at %s", reached.LastTransitionTime.UTC().Format(time.RFC3339))
			continue
		case stalled(reached):
			c.addf(lo.Ternary(step == karpv1.ConditionTypeLaunched, Fail, Warn), step, "%s: %s",
				reached.Reason, reached.Message)
		default:
			c.addf(Warn, step, "not yet")
		}
		return
	}
}

func (c nodeCase) pods(matches func(*corev1.Pod) bool) []*corev1.Pod {
	return lo.Filter(lo.ToSlicePtr(c.Snapshot.Pods.Items), func(pod *corev1.Pod, _ int) bool {
		return c.Machine.Node != nil && pod.Spec.NodeName == c.Machine.Node.Name && matches(pod)
	})
}

func (c nodeCase) blockers(ctx context.Context, ofNode, ofPods Level) error {
	blockers, err := c.World.Blockers(ctx, c.Claim)
	for _, blocker := range blockers {
		c.addf(lo.Ternary(blocker == preview.Pinned, ofNode, ofPods), "held by", "%s", blocker)
	}
	return err
}

func (c nodeCase) terminating(ctx context.Context) error {
	if err := c.blockers(ctx, Fail, Fail); err != nil {
		return err
	}
	if waiting := c.pods(func(pod *corev1.Pod) bool {
		return podutils.IsWaitingEviction(pod, clock.RealClock{})
	}); len(waiting) > 0 {
		c.addf(Info, "drain", "pods left: %d, such as %s/%s", len(waiting), waiting[0].Namespace, waiting[0].Name)
	}
	// False means that the core has stopped waiting.
	if detached := condition(c.Claim, karpv1.ConditionTypeVolumesDetached); detached != nil && detached.IsUnknown() {
		if err := c.attachments(ctx); err != nil {
			return err
		}
	}
	if class := c.Snapshot.Class(c.Claim.Spec.NodeClassRef.Name); class != nil {
		if until := notice.HoldUntil(c.Claim, class.Spec.Interruption(),
			class.Spec.MinDelay()); time.Now().Before(until) {
			c.addf(Info, "delay", "its class keeps the instance until %s", until.UTC().Format(time.RFC3339))
		}
	}
	switch deadline := notice.Deadline(c.Claim); {
	case condition(c.Claim, karpv1.ConditionTypeInstanceTerminating).IsTrue():
		c.addf(Info, "instance", "it is drained, and waits for the instance to end")
	case deadline.IsZero():
		c.addf(Info, "deadline", "none: without a terminationGracePeriod, the drain waits for as long as it must")
	default:
		c.addf(Info, "deadline", "its pods are deleted regardless by %s", deadline.UTC().Format(time.RFC3339))
	}
	return nil
}

// attachments lists the volumes that the core waits for: all but those of pods that it does not drain.
func (c nodeCase) attachments(ctx context.Context) error {
	var attachments storagev1.VolumeAttachmentList
	if err := c.Cluster.List(ctx, &attachments); err != nil {
		return err
	}
	staying := map[string]bool{"": true}
	for _, pod := range c.pods(func(pod *corev1.Pod) bool { return !podutils.IsDrainable(pod, clock.RealClock{}) }) {
		for _, v := range pod.Spec.Volumes {
			var claim corev1.PersistentVolumeClaim
			if name := preview.ClaimOf(pod, v); name != "" &&
				c.Cluster.Get(ctx, client.ObjectKey{Namespace: pod.Namespace, Name: name}, &claim) == nil {
				staying[claim.Spec.VolumeName] = true
			}
		}
	}
	for _, a := range attachments.Items {
		if volume := lo.FromPtr(a.Spec.Source.PersistentVolumeName); a.Spec.NodeName == c.Claim.Status.NodeName &&
			!staying[volume] {
			c.addf(Fail, "held by", "volume %s, which is still attached (VolumeAttachment %s)", volume, a.Name)
		}
	}
	return nil
}

func (c nodeCase) drifted(ctx context.Context) error {
	drifts, err := c.World.Drifts(ctx, nil)
	if err != nil {
		return err
	}
	reason := condition(c.Claim, karpv1.ConditionTypeDrifted).Reason
	if d, ok := lo.Find(drifts, func(d preview.Drift) bool {
		return d.NodeClaim == c.Claim.Name && d.Reason == reason
	}); ok {
		reason += ": " + d.Detail
	}
	c.addf(Warn, "drift", "%s", reason)
	if err := c.budget(ctx, karpv1.DisruptionReasonDrifted, Fail); err != nil {
		return err
	}
	if c.World.Spare(c.pool) == 0 {
		c.addf(Fail, "held by", "spec.limits.nodes of NodePool %s, which leaves no room for a replacement", c.pool.Name)
	}
	// With a grace period, pods can delay a replacement but not prevent it.
	if err := c.blockers(ctx, Fail, lo.Ternary(c.Claim.Spec.TerminationGracePeriod == nil, Fail, Warn)); err != nil {
		return err
	}
	_, err = c.move(ctx, Fail)
	return err
}

func (c nodeCase) budget(ctx context.Context, reason karpv1.DisruptionReason, level Level) error {
	budgets, err := c.World.Budgets(ctx, reason)
	if budgets[c.pool.Name] > 0 {
		c.addf(OK, "budget", "NodePool %s has room to disrupt a node for the reason %s", c.pool.Name, reason)
		return err
	}
	if c.pool.MustGetAllowedDisruptions(clock.RealClock{}, c.World.Size(c.pool), reason) > 0 {
		c.addf(Warn, "budget", "it waits its turn: nodes that are leaving or not Ready take up the budget of "+
			"NodePool %s for the reason %s", c.pool.Name, reason)
		return err
	}
	rules := lo.Map(c.pool.Spec.Disruption.Budgets, func(b karpv1.Budget, _ int) string {
		if b.Schedule != nil && b.Duration != nil {
			return fmt.Sprintf("nodes: %s for %s from %q", b.Nodes, b.Duration.Duration, *b.Schedule)
		}
		return "nodes: " + b.Nodes
	})
	c.addf(level, "held by",
		"the budgets of NodePool %s (%s), which allow no more disruption for the reason %s just now",
		c.pool.Name, strings.Join(rules, "; "), reason)
	return err
}

// move finds out where the node's pods would go. The plan is nil if some have nowhere.
func (c nodeCase) move(ctx context.Context, level Level) (*preview.Plan, error) {
	plan, err := c.World.PlanWithout(ctx, c.Machine.Node, c.pods(podutils.IsReschedulable))
	if err != nil || len(plan.Unschedulable) == 0 || c.pool.Spec.Replicas != nil {
		return plan, err
	}
	for _, stuck := range plan.Unschedulable {
		c.addf(level, "held by", "pod %s, which could run nowhere else: %s", stuck.Pods[0], stuck.Reason)
	}
	return nil, nil
}

func (c nodeCase) consolidation(ctx context.Context) error {
	const topic = "consolidation"
	policy, busy := c.pool.Spec.Disruption, len(c.pods(podutils.IsReschedulable)) > 0
	switch {
	case c.pool.Spec.Replicas != nil:
		c.addf(Info, topic, "never: NodePool %s is static", c.pool.Name)
		return nil
	case policy.ConsolidateAfter.Duration == nil:
		c.addf(Info, topic, "never: NodePool %s has consolidateAfter: Never", c.pool.Name)
		return nil
	case busy && policy.ConsolidationPolicy == karpv1.ConsolidationPolicyWhenEmpty:
		c.addf(Info, topic, "not while it has pods: NodePool %s has consolidationPolicy: WhenEmpty", c.pool.Name)
		return nil
	case !condition(c.Claim, karpv1.ConditionTypeConsolidatable).IsTrue():
		c.addf(Info, topic, "not until its pods have stayed the same for consolidateAfter, which is %s",
			policy.ConsolidateAfter.Duration)
	}
	if err := c.budget(ctx,
		lo.Ternary(busy, karpv1.DisruptionReasonUnderutilized, karpv1.DisruptionReasonEmpty), Warn); err != nil {
		return err
	}
	if err := c.blockers(ctx, Warn, Warn); err != nil {
		return err
	}
	plan, err := c.move(ctx, Warn)
	if plan != nil {
		c.addf(Info, topic, "%s", c.saving(plan))
	}
	if class := c.Snapshot.Class(c.Claim.Spec.NodeClassRef.Name); class != nil && class.Spec.Packing().Repack != nil {
		c.addf(Info, "repack", "its class allows moves to several new nodes at once, which `tenon repack` lists")
	}
	return err
}

func (c nodeCase) saving(plan *preview.Plan) string {
	needed := lo.Filter(plan.Nodes, func(n *preview.Node, _ int) bool { return len(n.Pods) > 0 })
	if len(needed) == 0 {
		return "the cluster could do without it"
	}
	if len(needed) > 1 {
		return fmt.Sprintf("no saving: its pods would need %d new nodes", len(needed))
	}
	labels, other := c.Claim.Labels, needed[0]
	market := offering.Market(labels[karpv1.CapacityTypeLabelKey])
	now, _ := c.World.Account.Price(c.World.ClassOf(c.pool), labels[corev1.LabelInstanceTypeStable],
		labels[corev1.LabelTopologyZone], market)
	prices := lo.Ternary(now.Estimated || other.Estimated, " (by estimated prices; --live has real ones)", "")
	if overlaid, ok := c.World.Price(c.pool, labels); ok {
		now.Hourly = overlaid
	}
	switch {
	case market == offering.Reserved:
		return "no saving: its reservation is billed anyway"
	case other.HourlyCost >= preview.Round(now.Hourly):
		return "no saving: its pods fit on no other node, and on no cheaper type" + prices
	case market == offering.Spot && other.CapacityType == offering.Spot &&
		!c.World.Account.Settings.Core.FeatureGates.SpotToSpotConsolidation:
		return fmt.Sprintf("a spot %s would be cheaper%s, but the SpotToSpotConsolidation feature gate is off",
			other.InstanceType, prices)
	case market == offering.Spot && other.CapacityType == offering.Spot:
		return fmt.Sprintf("a spot %s would be cheaper%s; the core moves from spot to spot only if %d types are",
			other.InstanceType, prices, disruption.MinInstanceTypesForSpotToSpotConsolidation)
	}
	return fmt.Sprintf("its pods would fit on a cheaper %s %s%s", other.CapacityType, other.InstanceType, prices)
}
