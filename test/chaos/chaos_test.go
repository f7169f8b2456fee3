// Package chaos_test runs the real controller through seeded faults under a changing workload, and judges it by what
// the simulated account and kubelets recorded. A seed fixes which faults come together and what the workload does;
// the timing is the machine's. docs/reliability.md describes the faults and the invariants.
package chaos_test

import (
	"errors"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"
	"text/tabwriter"
	"time"

	"github.com/karpenter-tenon/tenon/internal/sandbox"
	"github.com/karpenter-tenon/tenon/internal/sandbox/aws"
	"github.com/karpenter-tenon/tenon/internal/sandbox/controlplane"
	"github.com/karpenter-tenon/tenon/pkg/apis/crds"
	"github.com/karpenter-tenon/tenon/test/harness"
)

var (
	firstSeed = flag.Uint64("first", 1, "the first seed to run")
	seedCount = flag.Uint64("seeds", 0, "how many seeds to run, in place of the short ones")
	laneCount = flag.Int("lanes", 2, "how many seeds run at once")
	// The default outlasts a search for lost instances, followed by a block that has been doubled.
	patience = flag.Duration("patience", 10*time.Minute, "how long the cluster may take to recover")
)

// shortSeeds draw no fault that takes minutes to get over.
var shortSeeds = []uint64{22, 37, 39}

const (
	rounds = 2
	// A round lasts until each of its faults has fired, within these bounds.
	shortestRound, longestRound = 8 * time.Second, 45 * time.Second
	// breather bounds the wait between rounds.
	breather = 30 * time.Second
	// nodeGrace outlasts a restart of the API server.
	nodeGrace = 2 * time.Minute
)

func TestChaos(t *testing.T) {
	if *laneCount < 1 || *seedCount > 1e6 {
		t.Fatalf("-lanes is %d and -seeds is %d: want at least 1, and at most a million", *laneCount, *seedCount)
	}
	seeds := shortSeeds
	if *seedCount > 0 {
		seeds = nil
		for n := range *seedCount {
			seeds = append(seeds, *firstSeed+n)
		}
	}
	all := &tally{faults: map[string]score{}}
	t.Cleanup(func() { t.Log("\n" + all.String()) })
	next := make(chan uint64, len(seeds))
	for _, seed := range seeds {
		next <- seed
	}
	close(next)
	var running sync.WaitGroup
	for range min(*laneCount, len(seeds)) {
		running.Go(func() {
			l := &lane{dir: t.TempDir()}
			defer l.stop()
			for seed := range next {
				t.Run(fmt.Sprint("seed", seed), func(t *testing.T) { runSeed(t, seed, l, all) })
			}
		})
	}
	running.Wait()
}

func runSeed(t *testing.T, seed uint64, l *lane, all *tally) {
	t.Cleanup(func() {
		all.finished(!t.Failed())
		if t.Failed() {
			l.stop()
			t.Logf("seed %d failed; run it again with: make chaos FIRST=%d SEEDS=1", seed, seed)
		} else {
			t.Logf("seed %d passed", seed)
		}
	})
	plan := draw(seed)
	r := start(t, seed, plan, l.controlPlane(t))
	defer r.judgeHistory(all)
	for _, round := range plan {
		r.play(round, all)
	}
	r.judgeRecovery()
}

// lane runs seeds one after another on one control plane, which costs as much to start as a seed does to run.
// A seed that passes has shown that it left the cluster empty.
type lane struct {
	dir   string
	plane *controlplane.ControlPlane
}

func (l *lane) controlPlane(t *testing.T) *controlplane.ControlPlane {
	var err error
	if l.plane == nil {
		l.plane, err = controlplane.Start(t.Context(), controlplane.Options{
			Dir: l.dir, CRDs: crds.All(),
			// A watch can then resume from etcd after a restart, and miss nothing.
			APIServerArgs:         []string{"--watch-cache=false", "--etcd-compaction-interval=0"},
			ControllerManagerArgs: []string{"--node-monitor-grace-period=" + nodeGrace.String()},
		})
	}
	if err != nil {
		t.Fatal(err)
	}
	return l.plane
}

func (l *lane) stop() {
	if l.plane != nil {
		l.plane.Stop()
		l.plane = nil
	}
}

// round is faults that strike together, and what the workload does meanwhile.
type round struct {
	faults []fault
	change change
	// rng is the round's own, so that one round's timing does not change what the next one draws.
	rng *rand.Rand
}

func (r round) needsStandby() bool { return r.faults[0].needsStandby }

// draw gives each round one fault of the processes and two of AWS.
func draw(seed uint64) []round {
	plan := make([]round, rounds)
	for n := range plan {
		turn := (seed-1)*rounds + uint64(n)
		plan[n] = round{
			faults: []fault{deal(processFaults, turn), deal(awsFaults, 2*turn), deal(awsFaults, 2*turn+1)},
			change: deal(changes, turn),
			rng:    rand.New(rand.NewPCG(seed, uint64(n))),
		}
	}
	return plan
}

// deal returns the nth card from a deck that is shuffled whenever it runs out, so that ten seeds meet every fault.
func deal[T any](deck []T, n uint64) T {
	size := uint64(len(deck))
	return deck[rand.New(rand.NewPCG(n/size, size)).Perm(len(deck))[n%size]]
}

// run is one seed's cluster. Its methods are for the test's goroutine, unless they say otherwise.
type run struct {
	*harness.Harness
	t        *testing.T
	began    time.Time
	replicas *replicas
	claims   *history
	workload

	bystanders map[string]string // ID or name -> what it is
	warned     map[string]bool   // instances that were given notice
	baseline   footprint
	// stirred is closed once the round's workload has been changed, for which the test needs the API server.
	stirred chan struct{}
	// chores are what faults need done from the test's goroutine.
	chores chan func()
}

func start(t *testing.T, seed uint64, plan []round, plane *controlplane.ControlPlane) *run {
	h := harness.Start(t, harness.Options{NoController: true, Timeout: *patience, Sandbox: sandbox.Options{
		AWS: aws.Options{Seed: seed, Latency: sandbox.NetworkLatency}, NodeGrace: nodeGrace, ControlPlane: plane,
	}})
	r := &run{Harness: h, t: t, began: time.Now(), warned: map[string]bool{}, chores: make(chan func(), 16)}
	r.claims = watchClaims(t, h)
	r.addBystanders()
	r.replicas = newReplicas(r, slices.ContainsFunc(plan, round.needsStandby))
	r.createWorkload()
	r.await("the first pods", r.podsRun)
	r.await("a first measure", func() error {
		if !r.replicas.warm() {
			return errors.New("the leader is still starting its workers")
		}
		r.baseline = r.measure()
		return harness.Check(r.baseline.heap > 0, "the leader does not answer")
	})
	r.note("at the start, the leader has %+v", r.baseline)
	return r
}

// play arms a round's faults, and gives the controller work to do under them.
func (r *run) play(round round, all *tally) {
	// While a claim has no instance the core makes no others, and the faults would find nothing to strike.
	for began := time.Now(); time.Since(began) < breather && r.claims.waiting(); {
		r.tick()
	}
	if round.needsStandby() {
		r.replicas.addStandby()
	}
	r.await("a leader", func() error { return harness.Check(r.replicas.leader.Load() != nil, "there is none") })
	r.stirred = make(chan struct{})
	traps := make([]trap, len(round.faults))
	for i, f := range round.faults {
		r.note("fault: %s", f.name)
		traps[i] = f.arm(r, round.rng)
	}
	r.stir(round.change, round.rng)

	for began := time.Now(); time.Since(began) < longestRound; r.tick() {
		if time.Since(began) > shortestRound && !slices.ContainsFunc(traps, func(t trap) bool { return t.fired() == 0 }) {
			break
		}
	}
	for i, trap := range traps {
		trap.disarm()
		r.note("over: %s, which fired %d times", round.faults[i].name, trap.fired())
		all.played(round.faults[i].name, trap.fired())
	}
	for len(r.chores) > 0 {
		r.tick()
	}
}

// tick lets a moment pass, in which it does what a kubelet would for the controller's pods.
func (r *run) tick() {
	select {
	case chore := <-r.chores:
		chore()
	case err := <-r.ControlPlane.Failed():
		r.t.Fatal(err)
	case <-time.After(500 * time.Millisecond):
	}
	r.replicas.supervise()
}

// await is the harness's Eventually, but polls gently and keeps the controller running.
func (r *run) await(what string, check func() error) {
	r.t.Helper()
	r.within(*patience, what, check)
}

func (r *run) within(limit time.Duration, what string, check func() error) {
	r.t.Helper()
	began := time.Now()
	for err := check(); err != nil; err = check() {
		if time.Since(began) > limit {
			r.t.Fatalf("waited %s for %s: %v", limit, what, err)
		}
		for range 1 + min(time.Since(began)/(5*time.Second), 5) {
			r.tick()
		}
	}
}

// note adds a line to the seed's timeline.
func (r *run) note(format string, args ...any) {
	r.t.Helper()
	r.t.Logf("%5.1fs %s", time.Since(r.began).Seconds(), fmt.Sprintf(format, args...))
}

func (r *run) must(err error) {
	r.t.Helper()
	if err != nil {
		r.t.Fatal(err)
	}
}

// tally adds up the seeds, since a fault that is armed but never fires proves nothing.
type tally struct {
	mu                sync.Mutex
	faults            map[string]score
	passed, failed    int
	launched, surplus int
}

type score struct{ drawn, struck, times int }

func (t *tally) played(name string, times int) {
	t.mu.Lock()
	defer t.mu.Unlock()
	s := t.faults[name]
	t.faults[name] = score{s.drawn + 1, s.struck + min(times, 1), s.times + times}
}

func (t *tally) counted(launched, surplus int) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.launched, t.surplus = t.launched+launched, t.surplus+surplus
}

func (t *tally) finished(passed bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if passed {
		t.passed++
	} else {
		t.failed++
	}
}

func (t *tally) String() string {
	var text strings.Builder
	table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	_, _ = fmt.Fprintln(table, "FAULT\tSEEDS THAT DREW IT\tFIRED IN\tTIMES")
	for _, name := range slices.Sorted(maps.Keys(t.faults)) {
		s := t.faults[name]
		_, _ = fmt.Fprintf(table, "%s\t%d\t%d\t%d\n", name, s.drawn, s.struck, s.times)
	}
	_ = table.Flush() // a strings.Builder takes everything
	fmt.Fprintf(&text, "%d seeds passed and %d failed. %d instances were launched, %d of them surplus.", t.passed, t.failed, t.launched, t.surplus)
	return text.String()
}
