package bench_test

import (
	"flag"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"slices"
	"testing"
	"time"

	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"

	"github.com/karpenter-tenon/tenon/internal/planner/pack/packtest"
	v1 "github.com/karpenter-tenon/tenon/pkg/apis/v1"
	"github.com/karpenter-tenon/tenon/test/bench/fastforward"
	"github.com/karpenter-tenon/tenon/test/harness"
)

var (
	seedsFlag = flag.Uint64("seeds", 3, "how many simulated days to run")
	traceFlag = flag.Bool("trace-nodes", false, "print each launch, drain and move of a simulation")
)

// BenchmarkDay lives through the same simulated days under FirstFit, and under Cheapest with repack. Each day must
// be cheaper with repack, and have no more evictions.
func BenchmarkDay(b *testing.B) {
	for seed := range *seedsFlag {
		var sides []fastforward.Totals
		for _, packing := range []v1.Packing{{Policy: v1.PackingFirstFit}, withRepack} {
			b.Run(fmt.Sprintf("seed=%d/%s", seed, packing.Policy), func(b *testing.B) {
				day := liveDay(b, seed, packing)
				sides = append(sides, day)
				b.ReportMetric(day.Dollars, "USD")
				b.ReportMetric(day.Waiting.Minutes(), "pod-minutes-pending")
				reportEvictions(b, day)
			})
		}
		if len(sides) < 2 { // -bench has picked one
			continue
		}
		if sides[1].Dollars >= sides[0].Dollars || sides[1].Evictions > sides[0].Evictions {
			b.Errorf("seed %d: with repack, the day is no cheaper or has more evictions", seed)
		}
	}
}

func reportEvictions(b *testing.B, totals fastforward.Totals) {
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(float64(totals.Evictions), "evictions")
	b.ReportMetric(float64(totals.ByMoves), "by-moves")
	b.ReportMetric(float64(totals.Repeated), "repeated")
	b.ReportMetric(float64(totals.Moves), "moves")
	b.ReportMetric(float64(totals.Misses), "misses")
}

func simulate(b *testing.B, c billCase, edit func(*karpv1.NodePool)) *fastforward.Cluster {
	cluster := fastforward.New(b, c.files, edit)
	if *traceFlag {
		cluster.Trace = os.Stdout
	}
	return cluster
}

// liveDay runs 24 services, of 240 pods at their peaks, and 24 batch jobs. The pool has the default budget and
// consolidateAfter, and six families of up to 16 or 32 vCPUs.
func liveDay(b *testing.B, seed uint64, packing v1.Packing) fastforward.Totals {
	const scaleEvery, jobs = 10 * time.Minute, 24
	c := (&rig{b: b}).seededCase("", packtest.Workload(seed, 24, 240, true), []int{16, 32}[seed%2])
	cluster := simulate(b, c, func(pool *karpv1.NodePool) {
		harness.Require(pool, v1.LabelInstanceFamily, "c6a", "c6i", "m6a", "m6i", "r6a", "r6i")
	})
	cluster.SetPacking(packing)

	random, steps := rand.New(rand.NewPCG(seed, 1)), int(24*time.Hour/scaleEvery)
	services := slices.Clone(cluster.Workloads)
	curves := lo.Map(services, func(w *fastforward.Workload, _ int) curve { return drawCurve(random, w.Replicas) })
	starting := map[int][]*fastforward.Workload{}
	for i := range jobs {
		step := random.IntN(steps)
		starting[step] = append(starting[step], drawJob(random, i))
	}
	for step := range steps {
		at := time.Duration(step) * scaleEvery
		for i, w := range services {
			w.Replicas = curves[i].replicas(at)
		}
		cluster.Workloads = append(cluster.Workloads, starting[step]...)
		cluster.Run(at + scaleEvery - cluster.Elapsed())
	}
	return cluster.Totals
}

// curve is a service's demand over a day.
type curve struct{ least, most, peakHour float64 }

// drawCurve leaves a third of the services flat. The others peak between noon and eight, and fall to 30 to 60% of that.
func drawCurve(random *rand.Rand, replicas int) curve {
	c := curve{float64(replicas), float64(replicas), 12 + 8*random.Float64()}
	if random.IntN(3) > 0 {
		c.least *= 0.3 + 0.3*random.Float64()
	}
	return c
}

func (c curve) replicas(at time.Duration) int {
	height := (1 + math.Cos((at.Hours()-c.peakHour)/24*2*math.Pi)) / 2
	return int(math.Ceil(c.least + (c.most-c.least)*height))
}

// drawJob returns 2 to 12 pods that run for 10 to 60 minutes. Every second job must not be disrupted.
func drawJob(random *rand.Rand, number int) *fastforward.Workload {
	cpus, pod := 1+random.Int64N(4), &corev1.Pod{Status: corev1.PodStatus{Phase: corev1.PodPending}}
	pod.Namespace, pod.Name = "default", fmt.Sprint("job-", number)
	pod.Spec.Containers = []corev1.Container{{Resources: corev1.ResourceRequirements{Requests: corev1.ResourceList{
		corev1.ResourceCPU:    *resource.NewQuantity(cpus, resource.DecimalSI),
		corev1.ResourceMemory: *resource.NewQuantity(cpus*(1+random.Int64N(6))<<30, resource.BinarySI),
	}}}}
	if number%2 == 0 {
		pod.Annotations = map[string]string{karpv1.DoNotDisruptAnnotationKey: "true"}
	}
	runTime := time.Duration(10+random.IntN(51)) * time.Minute
	return &fastforward.Workload{Template: pod, Replicas: 2 + random.IntN(11), RunTime: runTime}
}
