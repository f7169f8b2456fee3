package family

import (
	"net/netip"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "github.com/karpenter-tenon/tenon/pkg/apis/v1"
	"github.com/karpenter-tenon/tenon/pkg/model/family/internal/userdata"
)

// declared returns a copy of spec.kubelet.
func declared(spec *v1.EC2NodeClassSpec) v1.KubeletConfiguration {
	if spec.Kubelet == nil {
		return v1.KubeletConfiguration{}
	}
	return *spec.Kubelet.DeepCopy()
}

// settings returns spec.kubelet in the form that user data has.
func settings(spec *v1.EC2NodeClassSpec) userdata.Kubelet {
	c := declared(spec)
	k := userdata.Kubelet{
		MaxPods:                     c.MaxPods,
		PodsPerCore:                 c.PodsPerCore,
		KubeReserved:                c.KubeReserved,
		SystemReserved:              c.SystemReserved,
		EvictionHard:                c.EvictionHard,
		EvictionSoft:                c.EvictionSoft,
		EvictionSoftGracePeriod:     map[string]string{},
		EvictionMaxPodGracePeriod:   c.EvictionMaxPodGracePeriod,
		ImageGCHighThresholdPercent: c.ImageGCHighThresholdPercent,
		ImageGCLowThresholdPercent:  c.ImageGCLowThresholdPercent,
		CPUCFSQuota:                 c.CPUCFSQuota,
	}
	for signal, period := range c.EvictionSoftGracePeriod {
		k.EvictionSoftGracePeriod[signal] = period.Duration.String()
	}
	return k
}

// configuration is the inverse of settings, for settings that are valid.
func configuration(spec *v1.EC2NodeClassSpec, k userdata.Kubelet) v1.KubeletConfiguration {
	c := v1.KubeletConfiguration{
		ClusterDNS:                  declared(spec).ClusterDNS,
		MaxPods:                     k.MaxPods,
		PodsPerCore:                 k.PodsPerCore,
		KubeReserved:                k.KubeReserved,
		SystemReserved:              k.SystemReserved,
		EvictionHard:                k.EvictionHard,
		EvictionSoft:                k.EvictionSoft,
		EvictionMaxPodGracePeriod:   k.EvictionMaxPodGracePeriod,
		ImageGCHighThresholdPercent: k.ImageGCHighThresholdPercent,
		ImageGCLowThresholdPercent:  k.ImageGCLowThresholdPercent,
		CPUCFSQuota:                 k.CPUCFSQuota,
	}
	for signal, text := range k.EvictionSoftGracePeriod {
		if c.EvictionSoftGracePeriod == nil {
			c.EvictionSoftGracePeriod = map[string]metav1.Duration{}
		}
		period, _ := time.ParseDuration(text)
		c.EvictionSoftGracePeriod[signal] = metav1.Duration{Duration: period}
	}
	return c
}

// checkKubelet reports what admission lets into spec.kubelet but a kubelet
// would not start with.
func checkKubelet(spec *v1.EC2NodeClassSpec) error {
	for _, server := range declared(spec).ClusterDNS {
		if addr, err := netip.ParseAddr(server); err != nil || addr.Zone() != "" {
			return v1.Problemf(ReasonInvalidBootValue, "spec.kubelet.clusterDNS has %.100q, which is not an IP address", server)
		}
	}
	if err := settings(spec).Validate(); err != nil {
		return v1.Problemf(ReasonInvalidBootValue, "spec.kubelet.%v", err)
	}
	return nil
}
