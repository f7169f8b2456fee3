package move

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"sync"
	"time"

	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"
	"sigs.k8s.io/karpenter/pkg/controllers/disruption"
	"sigs.k8s.io/karpenter/pkg/events"
	"sigs.k8s.io/karpenter/pkg/state/cost"
	nodepoolutils "sigs.k8s.io/karpenter/pkg/utils/nodepool"

	"github.com/karpenter-tenon/tenon/internal/planner"
	"github.com/karpenter-tenon/tenon/internal/planner/repack"
	"github.com/karpenter-tenon/tenon/pkg/periodic"
)

// surveyEvery is how often the pools' policies and the means of steering are looked at.
const surveyEvery = 5 * time.Second

// Tracker knows which pools may start a move. It follows each move to its end, and keeps the webhook informed.
type Tracker struct {
	*planner.Planner
	queue     *disruption.Queue
	costs     *cost.ClusterCost
	reader    client.Reader
	namespace string

	mu sync.Mutex
	// pools has those with a repack policy.
	pools map[string]*poolState
	// moves has those under way, by their IDs.
	moves map[string]*progress
	// owners has the controllers whose pods are being evicted, and when one of those pods was last seen.
	owners map[types.UID]time.Time
	// listed has those that are on the Lease. Only the tracker's runs write it.
	listed []types.UID

	// Only the tracker's runs use these.
	surveyed, published, permitted time.Time
}

type poolState struct {
	planner.RepackPolicy
	// steerable means that evicted pods can be steered, without which no move is made.
	steerable bool
	// since is when repack was turned on, as far as this leader knows, and last is when a move last started or ended.
	since, last time.Time
	// misses counts the moves in a row that were abandoned or fell short.
	misses int
	// saving is that of the best move that the last search found.
	saving float64
}

// longestBackOff bounds the pause after misses.
const longestBackOff = 6 * time.Hour

// pause is the least time from one move to the next. It doubles with each miss.
func (p *poolState) pause() time.Duration {
	if p.misses == 0 {
		return p.Interval
	}
	return max(p.Interval, min(max(p.Interval, time.Minute)<<min(p.misses, 9), longestBackOff))
}

// NewTracker takes a reader that is not cached, and the namespace of the Lease that it shares with the webhook.
func NewTracker(
	p *planner.Planner, queue *disruption.Queue, costs *cost.ClusterCost, reader client.Reader, namespace string,
) *Tracker {
	return &Tracker{
		Planner: p, queue: queue, reader: reader, costs: costs, namespace: namespace,
		pools: map[string]*poolState{}, moves: map[string]*progress{}, owners: map[types.UID]time.Time{},
	}
}

// Register adds the tracker to the manager.
func (t *Tracker) Register(ctx context.Context, m manager.Manager) error {
	return periodic.Task{Name: "repack", Period: time.Second, Run: t.Run}.Register(ctx, m)
}

// Run looks at the pools and the moves once. Runs must not overlap.
func (t *Tracker) Run(ctx context.Context) error {
	due := t.Clock.Since(t.surveyed) >= surveyEvery
	if !due && !t.isBusy() {
		return nil
	}
	var (
		pools  karpv1.NodePoolList
		claims karpv1.NodeClaimList
	)
	if err := errors.Join(
		t.Client.List(ctx, &pools, client.UnsafeDisableDeepCopy),
		t.Client.List(ctx, &claims, client.UnsafeDisableDeepCopy),
	); err != nil {
		return fmt.Errorf("listing pools and claims: %w", err)
	}
	byName, all := lo.KeyBy(lo.ToSlicePtr(pools.Items), (*karpv1.NodePool).GetName), lo.ToSlicePtr(claims.Items)
	// A new leader must know of the moves under way before any pool is due.
	t.adopt(all)
	if due {
		t.survey(ctx, byName, all)
	}
	return errors.Join(t.driveOrphans(ctx, all), t.follow(ctx, byName, all), t.publishOwners(ctx))
}

// survey brings the pools' states and metrics up to date, and says why repack is off if it is.
func (t *Tracker) survey(ctx context.Context, pools map[string]*karpv1.NodePool, claims []*karpv1.NodeClaim) {
	t.surveyed = t.Clock.Now()
	policies := map[string]*planner.RepackPolicy{}
	for name, pool := range pools {
		if policy := t.Policy(ctx, pool).Repack; policy != nil && pool.Spec.Replicas == nil &&
			nodepoolutils.IsManaged(pool, t.Provider) {
			policies[name] = policy
		}
	}
	var obstacle error
	if len(policies) > 0 {
		obstacle = t.findObstacle(ctx)
	}
	for name := range policies {
		if obstacle != nil {
			t.tell(pools[name], "", corev1.EventTypeWarning, "RepackOff", "No move is made, because "+obstacle.Error())
		}
	}

	t.mu.Lock()
	defer t.mu.Unlock()
	maps.DeleteFunc(t.pools, func(name string, _ *poolState) bool {
		if policies[name] == nil {
			costNow.DeleteLabelValues(name)
			cheapestCost.DeleteLabelValues(name)
		}
		return policies[name] == nil
	})
	for name, policy := range policies {
		if t.pools[name] == nil {
			starts := startsOfMoves(name, claims)
			t.pools[name] = &poolState{since: lo.Earliest(append(starts, t.surveyed)...), last: lo.Latest(starts...)}
			publishZeros(name)
		}
		state, price := t.pools[name], t.costs.GetNodepoolCost(pools[name])
		state.RepackPolicy, state.steerable = *policy, obstacle == nil
		costNow.WithLabelValues(name).Set(price)
		cheapestCost.WithLabelValues(name).Set(max(0, price-state.saving))
	}
}

// startsOfMoves returns when a pool's moves started, as far as its claims tell.
func startsOfMoves(pool string, claims []*karpv1.NodeClaim) (starts []time.Time) {
	for _, claim := range claims {
		if record, found := RecordOf(claim); found && poolOf(claim) == pool {
			starts = append(starts, record.Started)
		}
	}
	return starts
}

func poolOf(claim *karpv1.NodeClaim) string { return claim.Labels[karpv1.NodePoolLabelKey] }

// allowances returns what a move may do, in each pool that may start one now.
func (t *Tracker) allowances(budgets map[string]int) map[string]repack.Pool {
	t.mu.Lock()
	defer t.mu.Unlock()
	allowed := map[string]repack.Pool{}
	for name, state := range t.pools {
		if state.steerable && budgets[name] > 0 && t.Clock.Since(state.last) >= state.pause() {
			allowed[name] = repack.Pool{Budget: budgets[name], MinSavingPercent: state.MinSavingPercent}
		}
	}
	for _, p := range t.moves {
		delete(allowed, p.pool)
	}
	return allowed
}

func (t *Tracker) isBusy() bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return len(t.moves) > 0 || len(t.owners) > 0 || len(t.listed) > 0
}

// noteSavings records what a search of some pools found.
func (t *Tracker) noteSavings(pools []string, moves []*repack.Move) {
	savings := lo.SliceToMap(moves, func(m *repack.Move) (string, float64) { return m.Pool, m.Saving() })
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, name := range pools {
		if state := t.pools[name]; state != nil {
			state.saving = savings[name]
		}
	}
}

// tell gives a pool an event, if it still exists. An event is not repeated for the same move.
func (t *Tracker) tell(pool *karpv1.NodePool, moveID, kind, reason, message string) {
	if pool != nil {
		t.Recorder.Publish(events.Event{
			InvolvedObject: pool, Type: kind, Reason: reason, Message: message,
			DedupeValues: []string{string(pool.UID), moveID, message},
		})
	}
}
