package bench_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"

	"github.com/karpenter-tenon/tenon/internal/sandbox"
	"github.com/karpenter-tenon/tenon/internal/sandbox/aws"
	v1 "github.com/karpenter-tenon/tenon/pkg/apis/v1"
	"github.com/karpenter-tenon/tenon/test/harness"
)

// workload is some pods, and the class and pool that it runs on.
type workload struct {
	tenon       *v1.TenonSpec
	pods        int32
	cpu, memory string
	markets     []string
	// vcpus are the sizes that the pool allows. With none, it allows any.
	vcpus []string
}

func startCostCluster(b *testing.B) *harness.Harness {
	return harness.Start(b, harness.Options{
		Sandbox:    sandbox.Options{NodeGrace: 10 * time.Minute},
		Controller: harness.ControllerOptions{Env: []string{harness.NoLeaderElection}},
		Timeout:    10 * time.Minute,
	})
}

// runWorkload returns the instances that the workload runs on, once all of its pods do. The pods arrive before the
// pool, so that the core packs them in one round whatever the speed of the machine.
func runWorkload(h *harness.Harness, name string, n workload) (instances []aws.Instance) {
	app := harness.Deployment(name, n.pods, n.cpu)
	app.Spec.Template.Spec.Containers[0].Resources.Requests[corev1.ResourceMemory] = resource.MustParse(n.memory)
	app.Spec.Template.Spec.NodeSelector = map[string]string{karpv1.NodePoolLabelKey: name}
	class, pool := harness.NodeClass(name), harness.NodePool(name, name)
	class.Spec.Tenon = n.tenon
	harness.Require(pool, v1.LabelInstanceCPU, n.vcpus...)
	harness.Require(pool, v1.LabelInstanceGeneration, "5", "6", "7")
	harness.Require(pool, corev1.LabelArchStable, "amd64")
	harness.Require(pool, karpv1.CapacityTypeLabelKey, n.markets...)

	h.Create(class, app)
	h.WaitReady(class)
	h.WaitTried(app)
	h.Create(pool)
	h.WaitPods(app, int(n.pods))
	for _, i := range h.LiveInstances() {
		if i.Tags[v1.TagNodePool] == name {
			instances = append(instances, i)
		}
	}
	return instances
}

// reportBill reports what the instances cost an hour, at a price that the controller has no part in.
func reportBill(b *testing.B, instances []aws.Instance, price func(aws.Instance) float64) (hourly float64) {
	kinds := map[string]int{}
	for _, i := range instances {
		hourly += price(i)
		kinds[fmt.Sprint(i.Market, " ", i.Type)]++
	}
	b.Log(kinds)
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(float64(len(instances)), "nodes")
	b.ReportMetric(hourly, "USD/h")
	return hourly
}

// BenchmarkCostWithPodNetworking runs 300 small pods on demand, with and without prefix delegation.
func BenchmarkCostWithPodNetworking(b *testing.B) {
	h := startCostCluster(b)
	prefixes := &v1.TenonSpec{PodNetworking: &v1.PodNetworking{Mode: v1.PodNetworkingPrefixDelegation}}
	small := []string{"2", "4", "8"}
	for _, c := range []struct {
		name  string
		vcpus []string
		tenon *v1.TenonSpec
	}{
		{"small-nodes-without", small, nil}, {"small-nodes-with", small, prefixes},
		{"any-size-without", nil, nil}, {"any-size-with", nil, prefixes},
	} {
		b.Run(c.name, func(b *testing.B) {
			n := workload{
				tenon: c.tenon, pods: 300,
				cpu: "25m", memory: "64Mi", markets: []string{karpv1.CapacityTypeOnDemand}, vcpus: c.vcpus,
			}
			hourly := reportBill(b, runWorkload(h.For(b), c.name, n), func(i aws.Instance) float64 { return i.Price })
			b.ReportMetric(float64(n.pods)/hourly, "pods/USD/h")
		})
	}
}

// BenchmarkCostWithPricing runs 60 pods of 1 CPU and 3Gi for an account that has 60% off the m6i family on demand,
// and pays for an agent on each node, with and without telling the class so.
func BenchmarkCostWithPricing(b *testing.B) {
	const percentOff, agentHourly, gp3HourlyPerGiB = 60, 0.02, 0.08 / 730
	billed := func(i aws.Instance) float64 {
		hourly := i.Price
		if i.Market == aws.OnDemand && strings.HasPrefix(i.Type, "m6i.") {
			hourly *= 1 - percentOff/100.0
		}
		return hourly + agentHourly + gp3HourlyPerGiB*float64(i.BlockDevices[0].SizeGiB)
	}
	declared := &v1.TenonSpec{
		Pricing: &v1.Pricing{PerNodeHourly: fmt.Sprint(agentHourly), IncludeVolumes: true, Discounts: []v1.Discount{{
			Percent: percentOff,
			Requirements: []v1.Requirement{
				{Key: v1.LabelInstanceFamily, Operator: corev1.NodeSelectorOpIn, Values: []string{"m6i"}},
			},
		}}},
	}

	h := startCostCluster(b)
	onDemand, either := []string{karpv1.CapacityTypeOnDemand},
		[]string{karpv1.CapacityTypeOnDemand, karpv1.CapacityTypeSpot}
	for _, c := range []struct {
		name    string
		markets []string
		tenon   *v1.TenonSpec
	}{
		{"on-demand-without", onDemand, nil}, {"on-demand-with", onDemand, declared},
		{"also-spot-without", either, nil}, {"also-spot-with", either, declared},
	} {
		b.Run(c.name, func(b *testing.B) {
			n := workload{
				tenon: c.tenon, pods: 60, cpu: "1", memory: "3Gi", markets: c.markets,
				vcpus: []string{"2", "4", "8", "16"},
			}
			reportBill(b, runWorkload(h.For(b), c.name, n), billed)
		})
	}
}
