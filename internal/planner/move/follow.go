package move

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"
	"sigs.k8s.io/karpenter/pkg/cloudprovider"
	disruptionutils "sigs.k8s.io/karpenter/pkg/utils/disruption"

	"github.com/karpenter-tenon/tenon/internal/planner/steer"
)

const (
	// settleFor is how long after its old nodes have gone a move is judged. By then the provisioner has bought a node
	// for any pod that found no room.
	settleFor = 15 * time.Second
	// stalledAfter is how long a drain may evict no pod before the move's empty nodes are no longer kept for it.
	stalledAfter = 5 * time.Minute
)

// progress is a move under way.
type progress struct {
	Record
	pool string
	// leaving names the claims that it replaces.
	leaving []string
	// starting means that the core's queue may not have the move yet. The tracker's lock guards it.
	starting bool

	// Once the move has started, only the tracker's runs use these.
	// alive is when the core last had the move in its queue, or a node of the move was draining.
	alive time.Time
	// kinds has those of the pods that it moves.
	kinds steer.Places
	// left counts those that are still to be evicted, and advanced is when this leader last saw that change.
	left     int
	advanced time.Time
}

// begin has a move followed, unless it is already.
func (t *Tracker) begin(p *progress) *progress {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.moves[p.ID] == nil {
		t.moves[p.ID], p.alive = p, t.Clock.Now()
	}
	return p
}

func (t *Tracker) started(p *progress) {
	t.mu.Lock()
	defer t.mu.Unlock()
	p.starting = false
	if state := t.pools[p.pool]; state != nil {
		state.saving, state.last = 0, p.Started
	}
}

// adopt takes up the moves of an earlier leader.
func (t *Tracker) adopt(claims []*karpv1.NodeClaim) {
	marked := lo.Filter(claims, func(claim *karpv1.NodeClaim, _ int) bool { return Replaces(claim) })
	for _, old := range lo.PartitionBy(marked, idOf) {
		record, _ := RecordOf(old[0])
		t.begin(&progress{
			Record: record, pool: poolOf(old[0]), kinds: steer.Places{},
			leaving: lo.Map(old, func(claim *karpv1.NodeClaim, _ int) string { return claim.Name }),
		})
	}
}

// driveOrphans does the queue's work for each command that has lost its first claim, as to an interruption. The core
// reconciles a command through that claim alone, so the other nodes would stay tainted, and use up the budget, for good.
func (t *Tracker) driveOrphans(ctx context.Context, claims []*karpv1.NodeClaim) error {
	var errs []error
	for _, command := range t.queue.GetCommands() {
		first := command.Candidates[0].NodeClaim
		if !slices.ContainsFunc(claims, func(claim *karpv1.NodeClaim) bool { return claim.Name == first.Name }) {
			_, err := t.queue.Reconcile(ctx, first)
			errs = append(errs, err)
		}
	}
	return errors.Join(errs...)
}

// follow looks at each move once.
func (t *Tracker) follow(ctx context.Context, pools map[string]*karpv1.NodePool, claims []*karpv1.NodeClaim) error {
	t.mu.Lock()
	moves := lo.Reject(lo.Values(t.moves), func(p *progress, _ int) bool { return p.starting })
	t.mu.Unlock()

	var errs []error
	for _, p := range moves {
		old := lo.Filter(claims, func(c *karpv1.NodeClaim, _ int) bool { return slices.Contains(p.leaving, c.Name) })
		going := lo.Filter(old, func(claim *karpv1.NodeClaim, _ int) bool {
			return claim.DeletionTimestamp != nil || t.queue.HasAny(claim.Status.ProviderID)
		})
		switch {
		case len(going) > 0:
			p.alive = t.Clock.Now()
			errs = append(errs, t.watchPods(ctx, p, going))
			t.keepNewNodes(ctx, p, claims)
		case len(old) > 0:
			errs = append(errs, t.abandon(ctx, p, pools[p.pool], old, claims))
		case t.Clock.Since(p.alive) >= settleFor:
			t.judge(ctx, p, pools, claims)
		}
	}
	return errors.Join(errs...)
}

func idOf(claim *karpv1.NodeClaim) string {
	record, _ := RecordOf(claim)
	return record.ID
}

// watchPods keeps the gate on for the owners of the pods that are still to be evicted.
func (t *Tracker) watchPods(ctx context.Context, p *progress, going []*karpv1.NodeClaim) error {
	left := 0
	for _, claim := range going {
		pods, err := t.movingPods(ctx, claim.Status.NodeName)
		if err != nil {
			return err
		}
		t.expect(pods)
		maps.Copy(p.kinds, steer.Kinds{}.Places(pods))
		left += len(pods)
	}
	if left != p.left {
		p.left, p.advanced = left, t.Clock.Now()
	}
	return nil
}

// keepNewNodes shields a move's nodes from the core's consolidation while the drain advances. The provisioner does
// that only for the pods that it sees, and it sees neither those that a budget holds nor those not yet replaced.
func (t *Tracker) keepNewNodes(ctx context.Context, p *progress, claims []*karpv1.NodeClaim) {
	if t.Clock.Since(p.advanced) < stalledAfter {
		for _, claim := range p.created(claims) {
			t.Cluster.NominateNodeForPod(ctx, claim.Status.ProviderID)
		}
	}
}

// created returns those of the claims that the move has bought.
func (p *progress) created(claims []*karpv1.NodeClaim) []*karpv1.NodeClaim {
	return lo.Filter(claims, func(claim *karpv1.NodeClaim, _ int) bool { return idOf(claim) == p.ID && !Replaces(claim) })
}

// abandon takes back a move that the core's queue has given up, or lost in a restart. The core opens the old nodes
// again. The move ends at the run that finds nothing left to take back.
func (t *Tracker) abandon(
	ctx context.Context, p *progress, pool *karpv1.NodePool, old, claims []*karpv1.NodeClaim,
) error {
	// A move also leaves the queue when its old claims have been deleted, which the cache may not show yet.
	var marked []*karpv1.NodeClaim
	for _, cached := range old {
		claim := &karpv1.NodeClaim{}
		err := t.reader.Get(ctx, client.ObjectKeyFromObject(cached), claim)
		if err != nil || claim.DeletionTimestamp != nil {
			return client.IgnoreNotFound(err)
		}
		if idOf(claim) == p.ID || idOf(cached) == p.ID {
			marked = append(marked, claim)
		}
	}
	// The marks go last, since a new leader knows the move by them.
	if err := t.deleteUnused(ctx, p.created(claims)); err != nil {
		return err
	}
	for _, claim := range marked {
		if err := annotate(ctx, t.Client, claim, Annotation, ""); client.IgnoreNotFound(err) != nil {
			return fmt.Errorf("taking %s out of an abandoned move: %w", claim.Name, err)
		}
	}
	if len(marked) == 0 {
		t.tell(pool, p.ID, corev1.EventTypeWarning, "RepackAbandoned", fmt.Sprintf(
			"The new nodes could not be had, or the controller restarted, so this move was given up: %s. "+
				"The next waits %s", p.Record, t.end(p, outcomeAbandoned)))
	}
	return nil
}

// deleteUnused deletes the claims that are still starting and have no pod. Those that are initialized count against
// budgets, and so are left to the core's consolidation.
func (t *Tracker) deleteUnused(ctx context.Context, claims []*karpv1.NodeClaim) error {
	for _, claim := range claims {
		claim = claim.DeepCopy() // reading a condition writes to the claim
		if claim.DeletionTimestamp != nil || claim.StatusConditions().IsTrue(karpv1.ConditionTypeInitialized) {
			continue
		}
		pods, err := t.movingPods(ctx, claim.Status.NodeName)
		if err == nil && len(pods) == 0 {
			err = t.Client.Delete(ctx, claim)
		}
		if client.IgnoreNotFound(err) != nil {
			return fmt.Errorf("deleting %s, which was for an abandoned move: %w", claim.Name, err)
		}
	}
	return nil
}

// judge ends a move whose old nodes are gone. It is charged for its own nodes, and for any that have since been bought
// for pods of the kinds that it moved.
func (t *Tracker) judge(
	ctx context.Context, p *progress, pools map[string]*karpv1.NodePool, claims []*karpv1.NodeClaim,
) {
	saving := p.Before
	for _, claim := range claims {
		id := idOf(claim)
		besides := id == "" && !claim.CreationTimestamp.Time.Before(p.Started) &&
			steer.ParsePlaces(claim.Annotations[steer.AnnotationPlaces]).Overlap(p.kinds)
		if claim.DeletionTimestamp == nil && (id == p.ID || besides) {
			saving -= t.priceOf(ctx, pools[poolOf(claim)], claim)
		}
	}
	// A node of the move that has been lost, or has no price just now, is no saving.
	intended := p.Before - p.After
	saving = min(saving, intended)
	planned.WithLabelValues(p.pool).Add(intended)
	realised.WithLabelValues(p.pool).Add(saving)
	podsTotal.WithLabelValues(p.pool).Add(float64(p.Pods))

	// Fallback types may take half of the saving. Any more is a surprise.
	message := fmt.Sprintf("The move saves %s an hour, of %s that were planned", dollars(saving), dollars(intended))
	if saving >= 0.49*intended {
		t.end(p, outcomeSaved)
		t.tell(pools[p.pool], p.ID, corev1.EventTypeNormal, "Repacked", message)
	} else {
		message += fmt.Sprint(". The next waits ", t.end(p, outcomeFellShort))
		t.tell(pools[p.pool], p.ID, corev1.EventTypeWarning, "RepackFellShort", message)
	}
}

// priceOf returns zero for a claim that has not been launched, or whose type is no longer offered.
func (t *Tracker) priceOf(ctx context.Context, pool *karpv1.NodePool, claim *karpv1.NodeClaim) float64 {
	if pool == nil {
		return 0
	}
	types, _ := t.Provider.GetInstanceTypes(ctx, pool)
	launched, _ := lo.Find(types, func(t *cloudprovider.InstanceType) bool {
		return t.Name == claim.Labels[corev1.LabelInstanceTypeStable]
	})
	return disruptionutils.ResolveOfferingPrice(claim.Labels, launched)
}

// end forgets a move, and returns the pause until its pool's next.
func (t *Tracker) end(p *progress, outcome string) time.Duration {
	movesTotal.WithLabelValues(p.pool, outcome).Inc()
	t.mu.Lock()
	defer t.mu.Unlock()
	delete(t.moves, p.ID)
	state := t.pools[p.pool]
	if state == nil {
		return 0
	}
	state.last = t.Clock.Now()
	if state.misses++; outcome == outcomeSaved {
		state.misses = 0
	}
	return state.pause()
}
