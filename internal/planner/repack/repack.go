// Package repack finds moves: sets of running nodes that cheaper nodes, and room that exists, could replace.
//
// A node's waste is what it costs beyond the worth of its pods. The search takes the nodes with the most waste for each
// pod, gets a quick quote for several sets of them, and has the planner make real plans for the best few.
package repack

import (
	"cmp"
	"context"
	"slices"

	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"
	"sigs.k8s.io/karpenter/pkg/controllers/state"
	"sigs.k8s.io/karpenter/pkg/operator/options"

	"github.com/karpenter-tenon/tenon/internal/planner"
)

// Node is one that may be disrupted.
type Node struct {
	*state.StateNode
	// Price is for an hour.
	Price float64
	// Toll is how much more a move must save in an hour if it evicts these pods.
	Toll float64
	// Pods are those that would need a new place. The search may add default spread constraints to them.
	Pods []*corev1.Pod
}

func (n *Node) pool() string { return n.Labels()[karpv1.NodePoolLabelKey] }

func (n *Node) in(market string) bool { return n.Labels()[karpv1.CapacityTypeLabelKey] == market }

// Pool is what a NodePool allows of a move.
type Pool struct {
	// Budget is the most nodes that a move may replace.
	Budget int
	// MinSavingPercent is of the price of those nodes.
	MinSavingPercent float64
}

// Request is what to search.
type Request struct {
	Nodes []*Node
	// Pools is by name. The nodes of a pool that is missing stay as they are.
	Pools map[string]Pool
	// Approve, unless nil, may refuse a move.
	Approve func(*Move) bool
}

// Move replaces some nodes of one pool.
type Move struct {
	Pool  string
	Nodes []*Node
	// Plan has a place for each of their pods. Whatever its claims launch, at least half of the saving remains.
	Plan *planner.Plan
	// Before and After are hourly prices: of the nodes that go, and of those that come.
	Before, After float64
	Pods          int
}

// Saving is for an hour.
func (m *Move) Saving() float64 { return m.Before - m.After }

// Evicts returns the pods of the nodes that go.
func (m *Move) Evicts() []*corev1.Pod { return podsOf(m.Nodes) }

// Result is the outcome of one search.
type Result struct {
	// Moves has at most one for each pool, the greatest saving for each pod first. They may count on the same room, so
	// judge each again once another has started.
	Moves []*Move
	// More means that there are nodes which the search has not come to, so that the next may find a move though
	// nothing has changed.
	More bool
	// Immovable names the nodes with a pod for which no node can be packed by price.
	Immovable []string
}

// Searcher finds moves. It is not safe for concurrent use.
type Searcher struct {
	Planner *planner.Planner
	// fruitless names the nodes that have been searched in vain since the last time that all had been.
	fruitless map[string]bool
}

const (
	// window is how many of a pool's nodes one search looks at, and so the most that a move replaces.
	window = 24
	// podsPerSearch limits the plans of one search, since the core's work for each grows with the cluster's pods.
	podsPerSearch, maxPlans = 12_000, 6
)

// MayReplace reports whether a node is of a sort that moves replace. As in the core, spot nodes are traded for others
// only behind a gate. A reserved one costs nothing to keep, and room for a capacity buffer would be bought again.
func MayReplace(ctx context.Context, cluster *state.Cluster, n *state.StateNode) bool {
	market := n.Labels()[karpv1.CapacityTypeLabelKey]
	return market != karpv1.CapacityTypeReserved && !cluster.HasBufferPods(n.ProviderID()) &&
		(market != karpv1.CapacityTypeSpot || options.FromContext(ctx).FeatureGates.SpotToSpotConsolidation)
}

// Search looks for a move in each pool. Its work is bounded, so a large cluster takes several searches to cover.
func (s *Searcher) Search(ctx context.Context, request Request) (Result, error) {
	nodes := lo.Filter(request.Nodes, func(n *Node, _ int) bool {
		return request.Pools[n.pool()].Budget > 0 && len(n.Pods) > 0 && MayReplace(ctx, s.Planner.Cluster, n.StateNode)
	})
	if len(nodes) == 0 {
		return Result{}, nil
	}
	pods := podsOf(nodes)
	survey, err := s.Planner.Survey(ctx, pods)
	if err != nil {
		return Result{}, err
	}
	if s.fruitless == nil {
		s.fruitless = map[string]bool{}
	}

	wasteful, immovable := byWaste(survey, nodes)
	result := Result{Immovable: immovable}
	for _, ranked := range lo.PartitionBy(wasteful, (*Node).pool) {
		ranked = slices.DeleteFunc(ranked, func(n *Node) bool { return s.fruitless[n.Name()] })
		if len(ranked) == 0 {
			continue
		}
		pool := request.Pools[ranked[0].pool()]
		sets, covered := setsOf(ranked, pool.Budget)
		plans := min(max(podsPerSearch/len(pods), 1), maxPlans)
		move, err := s.bestMove(ctx, request, shortlist(survey, sets, pool, plans))
		if move != nil {
			move, err = s.trim(ctx, request, move, plans)
		}
		if err != nil {
			return Result{}, err
		}
		if move != nil {
			result.Moves = append(result.Moves, move)
			continue
		}
		for _, n := range ranked[:covered] {
			s.fruitless[n.Name()] = true
		}
		result.More = result.More || covered < len(ranked)
	}
	if !result.More && len(result.Moves) == 0 {
		clear(s.fruitless)
	}
	slices.SortStableFunc(result.Moves, func(a, b *Move) int {
		return cmp.Compare(b.Saving()/float64(b.Pods), a.Saving()/float64(a.Pods))
	})
	return result, nil
}

func podsOf(nodes []*Node) []*corev1.Pod {
	return lo.FlatMap(nodes, func(n *Node, _ int) []*corev1.Pod { return n.Pods })
}

func priceOf(nodes []*Node) float64 { return lo.SumBy(nodes, func(n *Node) float64 { return n.Price }) }

// byWaste returns the nodes that waste anything and cost more than their toll. Those with the most waste beyond it for
// each pod come first. It also names those whose pods' worth is not known.
func byWaste(survey *planner.Survey, nodes []*Node) (ranked []*Node, immovable []string) {
	waste := map[*Node]float64{}
	for _, n := range nodes {
		switch worth, ok := survey.Worth(n.Pods); {
		case !ok:
			immovable = append(immovable, n.Name())
		case max(worth, n.Toll) < n.Price:
			ranked, waste[n] = append(ranked, n), (n.Price-worth-n.Toll)/float64(len(n.Pods))
		}
	}
	slices.SortFunc(ranked, func(a, b *Node) int {
		return cmp.Or(cmp.Compare(waste[b], waste[a]), cmp.Compare(a.Name(), b.Name()))
	})
	return ranked, immovable
}

// setsOf returns the sets to quote for, and how many of the ranked nodes they cover. They are the first few nodes, for
// several sizes of few, and where the budget keeps those small, runs of the next nodes.
func setsOf(ranked []*Node, budget int) (sets [][]*Node, covered int) {
	const most = 14
	covered = min(len(ranked), budget, window)
	for size := 1; size < covered; size += 1 + size/3 {
		sets = append(sets, ranked[:size])
	}
	sets = append(sets, ranked[:covered])
	size, stride := covered, (covered+1)/2
	for first := stride; covered < min(len(ranked), window) && len(sets) < most; first += stride {
		covered = min(first+size, len(ranked))
		sets = append(sets, ranked[covered-size:covered])
	}
	return sets, covered
}

// gain is the saving beyond the tolls and the least that the pool asks for. Seeking the most of it adds a node to a
// move only if that node pays its own way, and yet makes moves large enough that their new nodes need not be replaced.
func (p Pool) gain(nodes []*Node, after float64) float64 {
	return priceOf(nodes)*(1-p.MinSavingPercent/100) - lo.SumBy(nodes, func(n *Node) float64 { return n.Toll }) - after
}

// shortlist returns the sets with the best quotes. One that promises too little may still pay by using existing room.
func shortlist(survey *planner.Survey, sets [][]*Node, pool Pool, count int) [][]*Node {
	type quoted struct {
		nodes []*Node
		gain  float64
	}
	var all []quoted
	for _, nodes := range sets {
		byZone := map[string][]*corev1.Pod{}
		for _, n := range nodes {
			zone := n.Labels()[corev1.LabelTopologyZone]
			byZone[zone] = append(byZone[zone], n.Pods...)
		}
		if price, ok := survey.Quote(byZone); ok {
			all = append(all, quoted{nodes, pool.gain(nodes, price)})
		}
	}
	slices.SortStableFunc(all, func(a, b quoted) int { return cmp.Compare(b.gain, a.gain) })
	return lo.Map(lo.Slice(all, 0, count), func(q quoted, _ int) []*Node { return q.nodes })
}

// bestMove returns the best of the first two sets that make a move, or nil.
func (s *Searcher) bestMove(ctx context.Context, request Request, sets [][]*Node) (best *Move, err error) {
	for _, nodes := range sets {
		pool := request.Pools[nodes[0].pool()]
		move, err := s.Judge(ctx, nodes, pool)
		switch {
		case err != nil:
			return nil, err
		case move == nil || request.Approve != nil && !request.Approve(move):
		case best == nil:
			best = move
		case pool.gain(move.Nodes, move.After) > pool.gain(best.Nodes, best.After):
			return move, nil
		default:
			return best, nil
		}
	}
	return best, nil
}

// trim leaves out of a move the nodes whose type it would buy again, where that gains more. It tries the least wasteful
// first, with up to so many plans.
func (s *Searcher) trim(ctx context.Context, request Request, move *Move, plans int) (*Move, error) {
	pool := request.Pools[move.Pool]
	for _, n := range slices.Backward(move.Nodes) {
		boughtAgain := lo.SomeBy(lo.Values(move.Plan.Purchases), func(p planner.Purchase) bool {
			return p.InstanceType == n.Labels()[corev1.LabelInstanceTypeStable]
		})
		if !boughtAgain || len(move.Nodes) == 1 || plans == 0 {
			continue
		}
		plans--
		smaller, err := s.Judge(ctx, lo.Without(move.Nodes, n), pool)
		if err != nil {
			return nil, err
		}
		if smaller != nil && pool.gain(smaller.Nodes, smaller.After) >= pool.gain(move.Nodes, move.After) &&
			(request.Approve == nil || request.Approve(smaller)) {
			move = smaller
		}
	}
	return move, nil
}
