// Package fastforward runs hours of a cluster's life in seconds, on a clock of its own.
//
// What decides is real: the core's provisioner, disruption controller, budgets and queue, and Tenon's catalog, launch
// plans, provisioning loop, steering and repack. What surrounds them is simulated: the API server, kube-scheduler,
// ReplicaSets and Jobs, the webhook's gate, and nodes that arrive and drain. Nothing fails, and nothing races.
package fastforward

import (
	"context"
	"fmt"
	"io"
	"slices"
	"testing"
	"time"

	"github.com/go-logr/logr/funcr"
	"github.com/samber/lo"
	"github.com/spf13/pflag"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"

	"github.com/karpenter-tenon/tenon/internal/cli/account"
	"github.com/karpenter-tenon/tenon/internal/cli/manifest"
	"github.com/karpenter-tenon/tenon/internal/cli/preview"
	"github.com/karpenter-tenon/tenon/internal/gate"
	"github.com/karpenter-tenon/tenon/internal/operator"
	v1 "github.com/karpenter-tenon/tenon/pkg/apis/v1"
)

// tick is the step of the clock.
const tick = 5 * time.Second

// Cluster starts with no node.
type Cluster struct {
	// Workloads may be changed between runs.
	Workloads []*Workload
	Totals
	// ReplaceAfter is how long an evicted pod's replacement takes to appear. If it is set, pods are also evicted one
	// in each tick, as PodDisruptionBudgets or a busy API server would have it.
	ReplaceAfter time.Duration
	// Trace, unless nil, is told of each node that comes or goes, and of each move.
	Trace io.Writer

	t           testing.TB
	ctx         context.Context
	began, now  time.Time
	store       *store
	world       *preview.World
	controllers *controllers
	// prices has the hourly price of each claim that has an instance.
	prices map[string]float64
	// lastChange is when a claim was last launched or ended.
	lastChange time.Time
	// lastEviction is when a pod was last evicted.
	lastEviction time.Time
}

// Totals is what has been spent and disturbed.
type Totals struct {
	Dollars float64
	// Evictions counts all. Of those, ByMoves were for a repack, and Repeated hit a pod that replaced an evicted one.
	Evictions, ByMoves, Repeated int
	// Moves and Misses count the moves that started, and those that were abandoned or fell short.
	Moves, Misses int
	// Unsteered counts the pods that had the gate, and lost it without a nomination.
	Unsteered int
	// Waiting is how long pods have had no node, in all.
	Waiting time.Duration
}

// New reads pools, classes, DaemonSets and workloads from manifests, and lets edit change each pool.
func New(t testing.TB, files []string, edit func(*karpv1.NodePool)) *Cluster {
	began := time.Date(2026, time.January, 1, 0, 0, 0, 0, time.UTC)
	c := &Cluster{t: t, began: began, now: began, prices: map[string]float64{}}
	c.store = &store{clock: simulatedClock{cluster: c}, objects: kinds{}}

	set, err := manifest.Read(files, nil)
	c.must(err)
	c.must(set.Err())
	pods, others, err := set.Expand()
	c.must(err)
	c.Workloads = workloadsOf(pods)
	for _, pool := range preview.Only[*karpv1.NodePool](others) {
		edit(pool)
	}

	operator.LimitInstanceTypes()
	var flags account.Flags
	flags.Bind(pflag.NewFlagSet("", pflag.ContinueOnError))
	settings, err := flags.Settings()
	c.must(err)
	offline, err := account.Offline(t.Context(), settings, others)
	c.must(err)
	c.world, err = preview.New(t.Context(), offline, others)
	c.must(err)

	options := settings.Core
	options.FeatureGates.CapacityBuffer, options.FeatureGates.ReservedCapacity = false, false
	options.BatchIdleDuration = 0 // the time between passes makes the batches
	// The controllers only log some errors. With nothing that fails, each is a fault of theirs or of the simulation.
	errorsOnly := funcr.New(func(_, line string) { t.Error(line) }, funcr.Options{Verbosity: -1})
	c.ctx = options.ToContext(log.IntoContext(t.Context(), errorsOnly))

	resolved := slices.Concat(lo.ToAnySlice(lo.Values(c.world.Classes)), lo.ToAnySlice(c.world.Pools))
	for _, o := range slices.Concat(lo.ToAnySlice(others), resolved) {
		c.store.put(o.(client.Object).DeepCopyObject().(client.Object))
	}
	c.store.put(&coordinationv1.Lease{ObjectMeta: metav1.ObjectMeta{Name: gate.LeaseName}})
	c.controllers = newControllers(c)
	return c
}

// SetPacking gives every class a packing policy.
func (c *Cluster) SetPacking(packing v1.Packing) {
	for _, class := range all[*v1.EC2NodeClass](c.store) {
		class = class.DeepCopy()
		class.Spec.Tenon = lo.CoalesceOrEmpty(class.Spec.Tenon, &v1.TenonSpec{})
		class.Spec.Tenon.Packing = &packing
		c.store.put(class)
	}
}

// ResetTotals starts the counts afresh, and forgets which pods have been evicted.
func (c *Cluster) ResetTotals() {
	c.Totals = Totals{}
	for _, w := range c.Workloads {
		for _, r := range w.replicas {
			r.evicted = false
		}
	}
}

// Run lets at least that much time pass.
func (c *Cluster) Run(d time.Duration) {
	for end := c.now.Add(d); c.now.Before(end); {
		c.step()
		c.controllers.disrupt()
	}
}

// Settle runs until no node has come or gone for a time. It is false if that has not happened within the limit.
func (c *Cluster) Settle(quiet, limit time.Duration) bool {
	for began := c.now; c.now.Sub(lo.Latest(began, c.lastChange)) < quiet; c.Run(tick) {
		if c.now.Sub(began) > limit {
			return false
		}
	}
	return true
}

// InterruptFirst deletes the first claim of each disruption under way, as a spot warning would.
func (c *Cluster) InterruptFirst() {
	for _, command := range c.controllers.queue.GetCommands() {
		c.must(c.store.Delete(c.ctx, command.Candidates[0].NodeClaim))
	}
}

// Elapsed is the time since the start.
func (c *Cluster) Elapsed() time.Duration { return c.now.Sub(c.began) }

// Price is what the nodes cost in an hour.
func (c *Cluster) Price() float64 { return lo.Sum(lo.Values(c.prices)) }

// Nodes counts those that are paid for.
func (c *Cluster) Nodes() int { return len(c.prices) }

// Pending counts the pods that have no node.
func (c *Cluster) Pending() int { return len(c.pendingPods()) }

func (c *Cluster) pendingPods() []*corev1.Pod {
	return lo.Filter(all[*corev1.Pod](c.store), func(pod *corev1.Pod, _ int) bool { return pod.Spec.NodeName == "" })
}

// step lets one tick pass for all but the disruption controller.
func (c *Cluster) step() {
	c.Dollars += c.Price() * tick.Hours()
	c.Waiting += time.Duration(c.Pending()) * tick
	c.now = c.now.Add(tick)

	c.controllers.followMoves()
	c.advanceClaims()
	c.keepReplicas()
	c.controllers.placePods()
	c.controllers.provision()
	c.launchClaims()
	c.controllers.inform()
}

func (c *Cluster) trace(format string, args ...any) {
	if c.Trace != nil {
		fmt.Fprintf(c.Trace, "%9s $%.3f  %s\n", c.Elapsed(), c.Price(), fmt.Sprintf(format, args...))
	}
}

func (c *Cluster) must(err error) {
	c.t.Helper()
	if err != nil {
		c.t.Fatalf("after %s: %v", c.Elapsed(), err)
	}
}

// simulatedClock tells the cluster's time. Its timers are real, but only the batcher sets any, and none has to run out.
type simulatedClock struct {
	clock.RealClock
	cluster *Cluster
}

func (s simulatedClock) Now() time.Time                  { return s.cluster.now }
func (s simulatedClock) Since(t time.Time) time.Duration { return s.Now().Sub(t) }

// After is how the disruption controller waits before it checks a decision again. All else goes on meanwhile.
func (s simulatedClock) After(d time.Duration) <-chan time.Time {
	for end := s.Now().Add(d); s.Now().Before(end); {
		s.cluster.step()
	}
	done := make(chan time.Time, 1)
	done <- s.Now()
	return done
}
