package check

import (
	"maps"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/api/resource"

	v1 "github.com/karpenter-tenon/tenon/pkg/apis/v1"
)

// kubelet finds the settings that pass admission, yet keep a kubelet from starting or its pods from resolving names.
func kubelet(config *v1.KubeletConfiguration) []*v1.Problem {
	if config == nil {
		return nil
	}
	found := findings{reason: ReasonKubelet}
	values := func(field string, set map[string]string, valid func(string) bool, want string) {
		for _, key := range slices.Sorted(maps.Keys(set)) {
			if !valid(set[key]) {
				found.addf("kubelet.%s[%q] is %q, which is not %s", field, key, set[key], want)
			}
		}
	}
	const quantity, threshold = "a quantity of zero or more", "a quantity of zero or more, or a percentage"
	values("kubeReserved", config.KubeReserved, isQuantity, quantity)
	values("systemReserved", config.SystemReserved, isQuantity, quantity)
	values("evictionHard", config.EvictionHard, isThreshold, threshold)
	values("evictionSoft", config.EvictionSoft, isThreshold, threshold)

	for _, signal := range slices.Sorted(maps.Keys(config.EvictionSoftGracePeriod)) {
		if period := config.EvictionSoftGracePeriod[signal].Duration; period < 0 {
			found.addf("kubelet.evictionSoftGracePeriod[%q] is %q, which is negative", signal, period)
		}
	}
	for i, address := range config.ClusterDNS {
		if _, err := netip.ParseAddr(address); err != nil {
			found.addf("kubelet.clusterDNS[%d] is %q, which is not an IP address", i, address)
		}
	}
	return found.list
}

// isQuantity bounds the exponent before parsing, since "1e-999999999" would be worked out in full.
func isQuantity(text string) bool {
	if i := strings.LastIndexAny(text, "eE"); i >= 0 && len(text)-i > len("e-99") {
		return false
	}
	quantity, err := resource.ParseQuantity(text)
	return err == nil && quantity.Sign() >= 0
}

func isThreshold(text string) bool {
	number, isPercentage := strings.CutSuffix(text, "%")
	if !isPercentage {
		return isQuantity(text)
	}
	percent, err := strconv.ParseFloat(number, 64)
	return err == nil && percent >= 0 && percent <= 100
}
