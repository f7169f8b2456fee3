package volume

import (
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"sigs.k8s.io/controller-runtime/pkg/metrics"
)

var (
	releases = promauto.With(metrics.Registry).NewCounter(prometheus.CounterOpts{
		Name: "tenon_volume_releases_total",
		Help: "Nodes marked out of service because EC2 proved their instance terminated.",
	})
	overdue = promauto.With(metrics.Registry).NewGaugeVec(prometheus.GaugeOpts{
		Name: "tenon_volume_attachments_overdue",
		Help: "EBS VolumeAttachments that should have gone, by what EC2 says of them: stale, stuck or unverified.",
	}, []string{"finding"})
)
