package fastforward_test

import (
	"math"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"

	v1 "github.com/karpenter-tenon/tenon/pkg/apis/v1"
	ff "github.com/karpenter-tenon/tenon/test/bench/fastforward"
)

// The hourly prices of the three sizes of c6a, and how long a node takes to boot and to drain.
const (
	small, medium, large = 0.0765, 0.306, 0.612
	boot, drain          = 45 * time.Second, 30 * time.Second
)

func newCluster(t *testing.T, budgets ...karpv1.Budget) *ff.Cluster {
	return ff.New(t, []string{"testdata/small.yaml"}, func(pool *karpv1.NodePool) {
		pool.Spec.Disruption.Budgets = lo.CoalesceSliceOrEmpty(budgets, pool.Spec.Disruption.Budgets)
	})
}

func repackEvery(c *ff.Cluster, interval time.Duration) {
	c.SetPacking(v1.Packing{
		Policy: v1.PackingCheapest, Repack: &v1.Repack{Interval: &metav1.Duration{Duration: interval}},
	})
}

// expect lets the dollars be off by so many.
func expect(t *testing.T, c *ff.Cluster, price float64, want ff.Totals, within float64) {
	t.Helper()
	if diff := cmp.Diff(want, c.Totals, cmpopts.EquateApprox(0, within)); diff != "" {
		t.Errorf("after %s (-want +got):\n%s", c.Elapsed(), diff)
	}
	if math.Abs(c.Price()-price) > 1e-6 {
		t.Errorf("after %s the nodes cost %v, want %v", c.Elapsed(), c.Price(), price)
	}
	c.ResetTotals()
}

func TestDollarsAndEvictionsAreCounted(t *testing.T) {
	c := newCluster(t)
	c.Run(5 * time.Second) // to the launch
	c.Run(time.Hour)
	expect(t, c, large, ff.Totals{Dollars: large, Waiting: 6 * boot}, 1e-6)

	// The move starts within 90 seconds. Both fleets are paid for while one boots and the other drains.
	repackEvery(c, time.Minute)
	c.Run(time.Hour)
	least, late := medium+small+large*(boot+drain).Hours(), (large-medium-small)*(90*time.Second).Hours()
	expect(t, c, medium+small, ff.Totals{Dollars: least + late/2, Evictions: 6, ByMoves: 6, Moves: 1}, late/2)

	c.Workloads[0].Replicas = 0
	c.Run(5 * time.Minute)
	if c.Evictions > 0 || c.Price() > 0 {
		t.Errorf("scaling to zero evicted %d pods, and left nodes at %v", c.Evictions, c.Price())
	}
}

func TestAnEvictedJobStartsOver(t *testing.T) {
	c := newCluster(t)
	job := c.Workloads[0]
	job.RunTime = 20 * time.Minute
	c.Run(15 * time.Minute)
	repackEvery(c, time.Minute)
	if c.Run(15 * time.Minute); job.Replicas != 6 || c.Evictions != 6 {
		t.Errorf("after %d evictions, %d of 6 pods are left", c.Evictions, job.Replicas)
	}
	if c.Run(10 * time.Minute); job.Replicas != 0 {
		t.Errorf("%d pods have not finished", job.Replicas)
	}
}

// Three pods cost a quarter less on small nodes than on the medium one, which is less than their full toll.
func TestPodsThatHaveJustMovedWaitForTheirTollToFall(t *testing.T) {
	for interval, soon := range map[time.Duration]float64{0: 3 * small, 3 * time.Second: medium} {
		c := newCluster(t)
		c.Run(5 * time.Minute)
		repackEvery(c, interval)
		for _, replicas := range []int{6, 5, 3} {
			c.Workloads[0].Replicas = replicas
			c.Run(4 * time.Minute)
		}
		if math.Abs(c.Price()-soon) > 1e-6 {
			t.Errorf("at an interval of %s, the nodes soon cost %v: %+v", interval, c.Price(), c.Totals)
		}
		if c.Run(time.Hour); math.Abs(c.Price()-3*small) > 1e-6 {
			t.Errorf("at an interval of %s, the nodes cost %v in the end: %+v", interval, c.Price(), c.Totals)
		}
	}
}

func TestTollsDoNotKeepAFleetWhoseLoadHasFallenFar(t *testing.T) {
	c := newCluster(t)
	c.Run(5 * time.Minute)
	repackEvery(c, 2*time.Minute)
	c.Run(5 * time.Minute)
	c.Workloads[0].Replicas = 1
	if c.Run(10 * time.Minute); math.Abs(c.Price()-small) > 1e-6 {
		t.Errorf("one pod's nodes cost %v: %+v", c.Price(), c.Totals)
	}
}

// spreadOverThreeLargeNodes returns a cluster that one move improves, to a medium and a small node in each zone.
func spreadOverThreeLargeNodes(t *testing.T) *ff.Cluster {
	c := newCluster(t, karpv1.Budget{Nodes: "100%"})
	web := c.Workloads[0]
	web.Replicas, web.Template.Spec.TopologySpreadConstraints = 18, []corev1.TopologySpreadConstraint{{
		MaxSkew: 1, TopologyKey: corev1.LabelTopologyZone, WhenUnsatisfiable: corev1.DoNotSchedule,
		LabelSelector: &metav1.LabelSelector{MatchLabels: web.Template.Labels},
	}}
	c.Run(5 * time.Minute)
	expect(t, c, 3*large, c.Totals, 0)
	return c
}

// expectOneMove runs until that move is long over.
func expectOneMove(t *testing.T, c *ff.Cluster) {
	t.Helper()
	c.Run(10 * time.Minute)
	if c.Moves != 1 || c.Misses > 0 || c.Evictions != 18 || math.Abs(c.Price()-3*(medium+small)) > 1e-6 {
		t.Errorf("the nodes cost %v: %+v", c.Price(), c.Totals)
	}
}

// The provisioner then sees only some of the spread's pods.
func TestAMoveKeepsItsPlacesWhileReplacementsAreLate(t *testing.T) {
	c := spreadOverThreeLargeNodes(t)
	c.ReplaceAfter = 15 * time.Second
	repackEvery(c, time.Hour)
	if expectOneMove(t, c); c.Unsteered > 0 {
		t.Errorf("%d pods had no place", c.Unsteered)
	}
}

func TestAMoveGoesOnWhenOneOfItsOldNodesIsInterrupted(t *testing.T) {
	c := spreadOverThreeLargeNodes(t)
	repackEvery(c, time.Hour)
	for c.Moves == 0 && c.Elapsed() < time.Hour {
		c.Run(time.Second)
	}
	c.InterruptFirst()
	expectOneMove(t, c)
}
