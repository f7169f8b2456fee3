package move

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"
	"sigs.k8s.io/karpenter/pkg/controllers/disruption"
	nodeutils "sigs.k8s.io/karpenter/pkg/utils/node"
	podutils "sigs.k8s.io/karpenter/pkg/utils/pod"

	"github.com/karpenter-tenon/tenon/internal/planner/fingerprint"
	"github.com/karpenter-tenon/tenon/internal/planner/repack"
)

const (
	// confirmAfter is the core's own wait between finding a consolidation and checking it again.
	confirmAfter = 15 * time.Second
	// readyWithin is how long a move may then wait for the webhook to be told, and for earlier claims to launch.
	readyWithin = 10 * time.Second
	// restFactor times the length of fruitless work must pass before the next search, however much the cluster changes.
	restFactor = 10
)

// mover finds moves and starts them. It runs in the core's disruption loop, so nothing else spends a budget meanwhile.
type mover struct {
	*Tracker
	// core knows whether a pool and a node allow any consolidation.
	core     disruption.Method
	totals   map[string]disruption.NodePoolTotals
	searcher repack.Searcher

	// A sweep is the searches that it takes to cover all nodes. sweeping is the cluster as the current one found it,
	// and swept is the cluster in which the last one found no move.
	sweeping, swept fingerprint.Sum
	restUntil       time.Time
	// immovable names the nodes that the last search found no move could replace, because of their pods.
	immovable sets.Set[string]
	// dropped means that the last moves that were found did not pass their second check.
	dropped bool
}

// run starts the best move of each pool that is due for one, if the move is still good after a wait.
func (m *mover) run(ctx context.Context, budgets map[string]int, candidates []*disruption.Candidate) error {
	found, err := m.search(ctx, budgets, candidates)
	if err != nil || len(found) == 0 {
		return err
	}
	began := m.Clock.Now()
	if !m.sleep(ctx, confirmAfter) {
		return ctx.Err()
	}
	var errs []error
	dropped := true
	for _, move := range found {
		started, err := m.confirmAndStart(ctx, move)
		dropped, errs = dropped && !started, append(errs, err)
	}
	m.noteWait(began, dropped)
	return errors.Join(errs...)
}

// noteWait rests after the second wait in a row whose moves were all dropped, since each holds up drift and repair.
func (m *mover) noteWait(began time.Time, dropped bool) {
	if dropped && m.dropped {
		m.rest(began)
	}
	m.dropped = dropped
}

// rest puts off the next search, after fruitless work that began at a time.
func (m *mover) rest(began time.Time) {
	m.restUntil = m.Clock.Now().Add(restFactor * m.Clock.Since(began))
}

// sleep is false if the context ends first.
func (m *mover) sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-m.Clock.After(d):
		return true
	case <-ctx.Done():
		return false
	}
}

func (m *mover) search(
	ctx context.Context, budgets map[string]int, candidates []*disruption.Candidate,
) ([]*repack.Move, error) {
	pools, began := m.allowances(budgets), m.Clock.Now()
	candidates = lo.Filter(candidates, func(c *disruption.Candidate, _ int) bool {
		return lo.HasKey(pools, c.NodePool.Name)
	})
	if len(candidates) == 0 || began.Before(m.restUntil) {
		return nil, nil
	}
	tolls, err := m.tolls(ctx, candidates)
	if err != nil {
		return nil, err
	}
	now, err := fingerprint.OfConsolidation(ctx, m.Planner, candidates)
	now += fingerprint.OfMap(pools) + fingerprint.OfMap(tolls)
	if err != nil || now == m.swept && m.sweeping == 0 {
		return nil, err
	}
	nodes, err := m.nodesOf(ctx, candidates, tolls)
	if err != nil {
		return nil, err
	}
	searchesTotal.Inc()
	result, err := m.searcher.Search(ctx, repack.Request{
		Nodes: nodes, Pools: pools,
		Approve: func(move *repack.Move) bool { return m.isBalanced(move, among(candidates, move)) },
	})
	if err != nil {
		return nil, fmt.Errorf("searching for a move: %w", err)
	}
	m.noteSavings(lo.Keys(pools), result.Moves)
	m.immovable = sets.New(result.Immovable...)
	m.sweeping = lo.CoalesceOrEmpty(m.sweeping, now)
	if len(result.Moves) == 0 {
		m.rest(began)
		if !result.More {
			m.swept, m.sweeping = m.sweeping, 0
		}
	}
	return result.Moves, nil
}

func (m *mover) nodesOf(
	ctx context.Context, candidates []*disruption.Candidate, tolls map[string]float64,
) ([]*repack.Node, error) {
	nodes := make([]*repack.Node, len(candidates))
	for i, c := range candidates {
		pods, err := m.movingPods(ctx, c.Name())
		if err != nil {
			return nil, err
		}
		nodes[i] = &repack.Node{StateNode: c.StateNode, Price: c.Price, Toll: tolls[c.Name()], Pods: pods}
	}
	return nodes, nil
}

// movingPods returns copies of the pods that would need another node if this one went.
func (t *Tracker) movingPods(ctx context.Context, node string) ([]*corev1.Pod, error) {
	pods, err := nodeutils.GetPods(ctx, t.Client, node)
	return lo.Filter(pods, func(pod *corev1.Pod, _ int) bool { return podutils.IsReschedulable(pod) }), err
}

// among returns the candidates that a move replaces.
func among(candidates []*disruption.Candidate, move *repack.Move) []*disruption.Candidate {
	return lo.Filter(candidates, func(c *disruption.Candidate, _ int) bool {
		return slices.ContainsFunc(move.Nodes, func(n *repack.Node) bool { return n.Name() == c.Name() })
	})
}

// isBalanced applies the Balanced consolidation policy, if the pool has it.
func (m *mover) isBalanced(move *repack.Move, leaving []*disruption.Candidate) bool {
	cost := disruption.Command{Candidates: leaving}.PoolDisruptionCost(move.Pool)
	return !leaving[0].NodePool.Spec.Disruption.ConsolidationPolicy.IsBalanced() ||
		disruption.ScoreMove(move.Saving(), cost, m.totals[move.Pool], karpv1.BalancedK).Approved()
}

// confirmAndStart plans a move afresh, and starts it unless anything now speaks against it.
func (m *mover) confirmAndStart(ctx context.Context, found *repack.Move) (started bool, _ error) {
	// A move that needs no new node evicts at once, so the webhook must know of its pods first.
	for began := m.Clock.Now(); !m.expect(found.Evicts()) || !m.Cluster.Synced(ctx); {
		if m.Clock.Since(began) >= readyWithin || !m.sleep(ctx, 100*time.Millisecond) {
			return false, nil // the next round finds the move again
		}
	}
	candidates, err := disruption.GetCandidates(
		ctx, m.Cluster, m.Client, m.Recorder, m.Clock, m.Provider, m.core.ShouldDisrupt, m.core.Class(), m.queue)
	leaving := among(candidates, found)
	if err != nil || len(leaving) < len(found.Nodes) {
		return false, err
	}
	budgets, err := disruption.BuildDisruptionBudgetMapping(
		ctx, m.Cluster, m.Clock, m.Client, m.Provider, m.Recorder, m.core.Reason())
	allowance, due := m.allowances(budgets)[found.Pool]
	if err != nil || !due || m.Policy(ctx, leaving[0].NodePool).Repack == nil {
		return false, err
	}
	tolls, err := m.tolls(ctx, candidates)
	if err != nil {
		return false, err
	}
	nodes, err := m.nodesOf(ctx, leaving, tolls)
	if err != nil {
		return false, err
	}
	move, err := m.searcher.Judge(ctx, nodes, allowance)
	if err != nil || move == nil || !m.isBalanced(move, leaving) {
		return false, err
	}
	err = m.start(ctx, move, leaving)
	return err == nil, err
}
