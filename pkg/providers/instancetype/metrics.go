package instancetype

import (
	"sync/atomic"

	"github.com/prometheus/client_golang/prometheus"
	"sigs.k8s.io/controller-runtime/pkg/metrics"

	"github.com/karpenter-tenon/tenon/pkg/model/node"
)

var (
	cpuCores = prometheus.NewDesc("karpenter_cloudprovider_instance_type_cpu_cores",
		"The vCPUs of an instance type.", []string{"instance_type"}, nil)
	memoryBytes = prometheus.NewDesc("karpenter_cloudprovider_instance_type_memory_bytes",
		"The nominal memory of an instance type.", []string{"instance_type"}, nil)

	sizes sizeCollector
)

func init() {
	metrics.Registry.MustRegister(&sizes)
}

// sizeCollector reads the catalog when scraped, so that two thousand constant series take no memory in between.
type sizeCollector struct {
	catalog atomic.Pointer[node.Catalog]
}

func (*sizeCollector) Describe(out chan<- *prometheus.Desc) {
	out <- cpuCores
	out <- memoryBytes
}

func (c *sizeCollector) Collect(out chan<- prometheus.Metric) {
	catalog := c.catalog.Load()
	if catalog == nil {
		return
	}
	for _, m := range catalog.Machines {
		out <- prometheus.MustNewConstMetric(cpuCores, prometheus.GaugeValue, float64(m.VCPUs), m.Name)
		out <- prometheus.MustNewConstMetric(memoryBytes, prometheus.GaugeValue, float64(m.MemoryMiB<<20), m.Name)
	}
}
