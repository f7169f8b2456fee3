package notice

import (
	corev1 "k8s.io/api/core/v1"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"
	core "sigs.k8s.io/karpenter/pkg/cloudprovider"
	"sigs.k8s.io/karpenter/pkg/scheduling"
	"sigs.k8s.io/karpenter/pkg/utils/resources"
)

// SaferPoolExists reports whether the claim could have been launched in a spot pool that is available and has drawn
// no rebalance recommendation. If not, its replacement would only be recommended away in turn.
func SaferPoolExists(claim *karpv1.NodeClaim, types []*core.InstanceType, flagged func(instanceType, zone string) bool) bool {
	wanted := scheduling.NewNodeSelectorRequirementsWithMinValues(claim.Spec.Requirements...)
	ownType, ownZone := claim.Labels[corev1.LabelInstanceTypeStable], claim.Labels[corev1.LabelTopologyZone]
	for _, it := range types {
		if it.Requirements.Intersects(wanted) != nil || !resources.Fits(claim.Spec.Resources.Requests, it.Allocatable()) {
			continue
		}
		for _, o := range it.Offerings {
			if !o.Available || o.CapacityType() != karpv1.CapacityTypeSpot || (it.Name == ownType && o.Zone() == ownZone) {
				continue
			}
			if !flagged(it.Name, o.Zone()) && wanted.IsCompatible(o.Requirements, scheduling.AllowUndefinedWellKnownLabels) {
				return true
			}
		}
	}
	return false
}
