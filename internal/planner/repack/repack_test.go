package repack_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"syscall"
	"testing"
	"time"

	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"

	"github.com/karpenter-tenon/tenon/internal/planner"
	"github.com/karpenter-tenon/tenon/internal/planner/pack/packtest"
	pt "github.com/karpenter-tenon/tenon/internal/planner/plannertest"
	"github.com/karpenter-tenon/tenon/internal/planner/repack"
)

// cluster is a world with one pool, p, that has packed first-fit until now.
type cluster struct {
	*pt.World
	t         testing.TB
	pool      *karpv1.NodePool
	searcher  *repack.Searcher
	evictions map[string]int
}

func newCluster(t testing.TB, market string, types ...string) *cluster {
	w := pt.New(t, pt.Catalog())
	requirements := []pt.Requirement{pt.In(karpv1.CapacityTypeLabelKey, market), pt.In(corev1.LabelArchStable, "amd64")}
	if len(types) > 0 {
		requirements = append(requirements, pt.In(corev1.LabelInstanceTypeStable, types...))
	}
	return &cluster{w, t, w.AddPool("p", planner.Policy{}, requirements...), &repack.Searcher{Planner: w.Planner},
		map[string]int{}}
}

func (c *cluster) request(pool repack.Pool) repack.Request {
	c.Policies["p"] = planner.Policy{Cheapest: true, MaxNodeCPU: c.Policies["p"].MaxNodeCPU}
	request := repack.Request{Pools: map[string]repack.Pool{"p": pool}}
	byName := lo.KeyBy(c.Nodes, func(n *pt.Node) string { return n.Name })
	for _, node := range c.Planner.Cluster.DeepCopyNodes() {
		n := byName[node.Name()]
		request.Nodes = append(request.Nodes, &repack.Node{StateNode: node, Price: n.Offering.Price, Pods: c.PodsOn(n)})
	}
	return request
}

// next returns the next move, or nil if the whole cluster has been searched for one.
func (c *cluster) next(pool repack.Pool) *repack.Move {
	for {
		result, err := c.searcher.Search(c.Context(), c.request(pool))
		if err != nil {
			c.t.Fatal(err)
		}
		if len(result.Moves) > 0 || !result.More {
			return lo.FirstOrEmpty(result.Moves)
		}
	}
}

func (c *cluster) apply(move *repack.Move) {
	c.t.Helper()
	before := c.Price()
	var pods []*corev1.Pod
	for _, old := range move.Nodes {
		pods = append(pods, old.Pods...)
		n, _ := lo.Find(c.Nodes, func(n *pt.Node) bool { return n.Name == old.Name() })
		c.Terminate(n)
	}
	for _, pod := range pods {
		c.evictions[pod.Name]++
	}
	pending := c.Apply(move.Plan, pods)
	if saved := before - c.Price(); len(pending) > 0 || saved < move.Saving()/2-1e-9 {
		c.t.Fatalf("a move that should save %.3f saved %.3f, and left %d pods waiting", move.Saving(), saved,
			len(pending))
	}
	if err := c.Check(pods); err != nil {
		c.t.Fatal(err)
	}
}

func (c *cluster) settle(pool repack.Pool) {
	for move := c.next(pool); move != nil; move = c.next(pool) {
		if len(move.Nodes) > pool.Budget || move.Saving() < move.Before*pool.MinSavingPercent/100 {
			c.t.Fatalf("%d nodes at %.3f become some at %.3f, under %+v", len(move.Nodes), move.Before, move.After,
				pool)
		}
		c.apply(move)
	}
}

// age lets a workload arrive in four batches, and then a fifth of its services leave. It returns the lower bound.
func (c *cluster) age(services []packtest.Service) float64 {
	pods := pt.PodsOf(services)
	rand.New(rand.NewPCG(1, 1)).Shuffle(len(pods), func(i, j int) { pods[i], pods[j] = pods[j], pods[i] })
	for _, batch := range lo.Chunk(pods, len(pods)/4+1) {
		c.Run(batch)
	}
	staying := services[:len(services)*4/5]
	stays := lo.KeyBy(pt.PodsOf(staying), (*corev1.Pod).GetName)
	for _, n := range slices.Clone(c.Nodes) {
		c.Delete(lo.Filter(c.PodsOn(n), func(pod *corev1.Pod, _ int) bool { return stays[pod.Name] == nil })...)
		if len(c.PodsOn(n)) == 0 {
			c.Terminate(n)
		}
	}
	var machines []packtest.Machine
	for _, t := range c.Types {
		allowed := !slices.ContainsFunc(c.pool.Spec.Template.Spec.Requirements[1:], func(r pt.Requirement) bool {
			return !slices.Contains(r.Values, t.Requirements.Get(r.Key).Any())
		})
		if room := t.Allocatable(); allowed {
			machines = append(machines, packtest.Machine{
				Price: t.Offerings[0].Price, MilliCPU: room.Cpu().MilliValue(), MiB: room.Memory().Value() >> 20,
			})
		}
	}
	return packtest.LowerBound(staying, machines)
}

var upTo16 = []string{"c-2", "c-4", "c-8", "c-16", "m-2", "m-4", "m-8", "m-16", "r-2", "r-4", "r-8", "r-16"}

func agedCluster(t testing.TB, seed uint64) (c *cluster, bound float64) {
	c = newCluster(t, karpv1.CapacityTypeOnDemand, [][]string{nil, upTo16}[seed%2]...)
	return c, c.age(packtest.Workload(seed, 25, 200, seed%4 >= 2))
}

func TestAnAgedClusterSettlesNearTheLowerBoundAndStaysQuiet(t *testing.T) {
	const seeds = 4
	pool, logs := repack.Pool{Budget: 100, MinSavingPercent: 5}, 0.0
	for seed := range uint64(seeds) {
		c, bound := agedCluster(t, seed)
		c.settle(pool)
		twice := lo.CountBy(lo.Values(c.evictions), func(n int) bool { return n > 1 })
		if logs += math.Log(c.Price() / bound); c.Price() > 1.10*bound || twice*10 > len(c.evictions) {
			t.Errorf("seed %d: settled at %.3f times the bound, with %d pods evicted twice", seed, c.Price()/bound,
				twice)
		}
		if move := c.next(pool); move != nil {
			t.Errorf("seed %d: once settled, there was another move: %+v", seed, move)
		}
	}
	if mean := math.Exp(logs / seeds); mean > 1.06 {
		t.Errorf("the geometric mean is %.3f times the bound", mean)
	}
}

func TestNoFallbackErasesTheSaving(t *testing.T) {
	for _, market := range []string{karpv1.CapacityTypeOnDemand, karpv1.CapacityTypeSpot} {
		c := newCluster(t, market, upTo16...)
		c.Options.FeatureGates.SpotToSpotConsolidation = true
		c.age(packtest.Workload(7, 10, 80, true))
		c.Whim = rand.New(rand.NewPCG(1, 2))
		if c.settle(repack.Pool{Budget: 3, MinSavingPercent: 5}); len(c.evictions) == 0 {
			t.Errorf("%s: there was no move", market)
		}
	}
}

func TestWhatAllowsAMove(t *testing.T) {
	// One r-64 at 4.032 can become a c-32 and a c-4 at 1.44.
	free := repack.Pool{Budget: 1, MinSavingPercent: 5}
	for name, test := range map[string]struct {
		market string
		pool   repack.Pool
		change func(*cluster)
		after  float64
	}{
		"one node becomes two":      {pool: free, after: 1.44},
		"a budget of 0 allows none": {pool: repack.Pool{}},
		"nor too small a saving":    {pool: repack.Pool{Budget: 1, MinSavingPercent: 70}},
		"nor spot without its gate": {pool: free, market: karpv1.CapacityTypeSpot},
		"nor one spot node for too few types": {pool: free, market: karpv1.CapacityTypeSpot, change: func(c *cluster) {
			c.Options.FeatureGates.SpotToSpotConsolidation = true
		}},
		"nor a limit that another node takes up": {pool: free, change: func(c *cluster) {
			c.Run(pt.Pods("full", 1, "31900m", "1Gi"))
			c.Planner.Cluster.NominateNodeForPod(c.Context(), c.Nodes[1].Name)
			c.pool.Spec.Limits = karpv1.Limits{corev1.ResourceCPU: resource.MustParse("64")}
		}},
		"room that exists is used": {pool: free, after: 1.28, change: func(c *cluster) {
			c.Run(pt.Pods("large", 2, "28", "1Gi", pt.Apart(corev1.LabelHostname)))
			c.Delete(lo.Filter(c.PodsOn(c.Nodes[0]), func(pod *corev1.Pod, _ int) bool {
				return pod.Labels["app"] == "large"
			})...)
		}},
	} {
		t.Run(name, func(t *testing.T) {
			c := newCluster(t, lo.CoalesceOrEmpty(test.market, karpv1.CapacityTypeOnDemand))
			c.Run(pt.Pods("web", 11, "3", "1Gi"))
			if test.change != nil {
				test.change(c)
			}
			if got := lo.FromPtr(c.next(test.pool)).After; math.Abs(got-test.after) > 1e-9 {
				t.Errorf("the new nodes cost %v, want %v", got, test.after)
			}
		})
	}
}

func TestAMoveIsFoundBehindNodesThatCannotBeImproved(t *testing.T) {
	c := newCluster(t, karpv1.CapacityTypeOnDemand, "c-16", "m-16")
	c.Run(pt.Pods("lonely", 40, "100m", "15Gi", pt.Apart(corev1.LabelHostname)))
	c.pool.Spec.Template.Spec.Requirements[2].Values = []string{"m-16"}
	c.Run(pt.Pods("busy", 1, "15850m", "1Gi"))
	c.pool.Spec.Template.Spec.Requirements[2].Values = []string{"c-16", "m-16"}
	move := c.next(repack.Pool{Budget: 1, MinSavingPercent: 5})
	if move == nil || move.Nodes[0].Pods[0].Name != "busy-0" {
		t.Errorf("got %+v", move)
	}
}

func TestANodeThatWouldBeBoughtAgainStays(t *testing.T) {
	c := newCluster(t, karpv1.CapacityTypeOnDemand, "c-8", "c-32")
	c.Run(pt.Pods("batch", 3, "7500m", "1Gi"))
	c.Run(pt.Pods("anchor", 1, "4500m", "1Gi", func(pod *corev1.Pod) {
		pod.Spec.NodeSelector = map[string]string{corev1.LabelInstanceTypeStable: "c-8"}
	}))
	move := c.next(repack.Pool{Budget: 2, MinSavingPercent: 5})
	if move == nil || move.Pods != 3 {
		t.Errorf("got %+v, want a move of the three batch pods", move)
	}
}

func TestAMoveMustAlsoSaveItsTolls(t *testing.T) {
	// One r-64 at 4.032 can become nodes at 1.44, which is 2.39 more than the least saving.
	for toll, want := range map[float64]int{2.38: 1, 2.40: 0} {
		c := newCluster(t, karpv1.CapacityTypeOnDemand)
		c.Run(pt.Pods("web", 11, "3", "1Gi"))
		request := c.request(repack.Pool{Budget: 1, MinSavingPercent: 5})
		request.Nodes[0].Toll = toll
		if result, err := c.searcher.Search(c.Context(), request); err != nil || len(result.Moves) != want {
			t.Errorf("at a toll of %v there are %d moves, want %d; error %v", toll, len(result.Moves), want, err)
		}
	}
}

func TestANodeWhosePodSuitsNoPoolIsReportedAsImmovable(t *testing.T) {
	c := newCluster(t, karpv1.CapacityTypeOnDemand, "c-8", "c-32")
	c.Run(pt.Pods("pinned", 1, "7500m", "1Gi", func(pod *corev1.Pod) {
		pod.Spec.NodeSelector = map[string]string{corev1.LabelInstanceTypeStable: "c-8"}
	}))
	c.Run(pt.Pods("free", 1, "7500m", "1Gi"))
	c.pool.Spec.Template.Spec.Requirements[2].Values = []string{"c-32"}
	result, err := c.searcher.Search(c.Context(), c.request(repack.Pool{Budget: 1}))
	if want := []string{c.Nodes[0].Name}; err != nil || !slices.Equal(result.Immovable, want) {
		t.Errorf("got %v and %v, want %v", result.Immovable, err, want)
	}
}

// BenchmarkSettle repacks aged clusters to the end, with no budget and with the core's default of 10%.
func BenchmarkSettle(b *testing.B) {
	for _, percent := range []int{100, 10} {
		for seed := range uint64(8) {
			b.Run(fmt.Sprintf("budget=%d%%/seed=%d", percent, seed), func(b *testing.B) {
				for b.Loop() {
					c, bound := agedCluster(b, seed)
					before := c.Price()
					c.settle(repack.Pool{Budget: (len(c.Nodes)*percent + 99) / 100, MinSavingPercent: 5})
					b.ReportMetric(before/bound, "before/bound")
					b.ReportMetric(c.Price()/bound, "after/bound")
					b.ReportMetric(float64(lo.Sum(lo.Values(c.evictions)))/(before-c.Price()), "evictions/USD/h")
					b.ReportMetric(float64(lo.CountBy(lo.Values(c.evictions), func(n int) bool { return n > 1 })),
						"evicted-twice")
				}
			})
		}
	}
}

// BenchmarkSearch makes one search of about 1,000 nodes and 15,000 pods, from which some pods have left.
func BenchmarkSearch(b *testing.B) {
	c := newCluster(b, karpv1.CapacityTypeOnDemand)
	c.Policies["p"] = planner.Policy{Cheapest: true, MaxNodeCPU: 16}
	c.Run(pt.PodsOf(packtest.Workload(1, 500, 17_000, true)))
	random, pods := rand.New(rand.NewPCG(1, 1)), 0
	for _, n := range c.Nodes {
		c.Delete(lo.Filter(c.PodsOn(n), func(*corev1.Pod, int) bool { return random.IntN(17) < 2 })...)
		pods += len(c.PodsOn(n))
	}
	request := c.request(repack.Pool{Budget: len(c.Nodes) / 10, MinSavingPercent: 5})
	began := cpuTime(b)
	for b.Loop() {
		if result, err := c.searcher.Search(c.Context(), request); err != nil || len(result.Moves) == 0 {
			b.Fatalf("got %v, error %v", result, err)
		}
	}
	b.ReportMetric((cpuTime(b)-began).Seconds()/float64(b.N), "cpu-s/op")
	b.ReportMetric(float64(len(c.Nodes)), "nodes")
	b.ReportMetric(float64(pods), "pods")
}

func cpuTime(b *testing.B) time.Duration {
	var usage syscall.Rusage
	if err := syscall.Getrusage(syscall.RUSAGE_SELF, &usage); err != nil {
		b.Fatal(err)
	}
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}
